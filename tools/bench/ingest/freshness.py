"""How long a payment takes from publishing to searchable, amid steady traffic."""

import json
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import servers
from feeds import Feed, Topic

TICK_S = 0.04  # a share of the traffic, and one marked payment
POLL_S = 0.02
SETTLING_TICKS = 75  # the daemon joins its group meanwhile
PATIENCE_S = 120


def marked(number: int) -> bytes:
    payment = {
        "organization_id": "marked",
        "operation_id": str(number),
        "source": "core",
        "occurred_at": 10**12 + number,
        "status": "posted",
        "direction": "debit",
        "amount": {"value": "1", "currency": "USD"},
    }
    return json.dumps(payment).encode() + b"\n"


def publish(feed: Feed, ticks: list[bytes], start: float) -> None:
    command = ["opfeed", "publish", *feed.options]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE) as publisher:
        assert publisher.stdin
        for number, tick in enumerate(ticks):
            time.sleep(max(start + number * TICK_S - time.time(), 0))
            publisher.stdin.write(marked(number) + tick)


def searchable(feed: Feed, first: int) -> list[int]:
    """The numbers of the marked payments that a search finds, from `first` on."""
    since = {"range": {"created_at": {"gte": 10**12 + first}}}
    query = {"bool": {"filter": [{"term": {"organization_id": "marked"}}, since]}}
    body = {"query": query, "size": 1000, "_source": False}
    reply = servers.engine("POST", f"{feed.alias_of('marked')}/_search", body)
    return [int(hit["_id"].split("~")[1]) for hit in reply["hits"]["hits"]]


def watch(feed: Feed, count: int) -> dict[int, float]:
    seen: dict[int, float] = {}
    deadline = time.time() + count * TICK_S + PATIENCE_S
    while unseen := [number for number in range(count) if number not in seen]:
        if time.time() > deadline:
            raise RuntimeError(f"{len(unseen)} payments did not appear")
        for number in searchable(feed, unseen[0]):
            seen.setdefault(number, time.time())
        time.sleep(POLL_S)
    return seen


def stamps(topic: str) -> dict[int, float]:
    """When each marked payment first reached the topic."""
    brokers = os.environ["OPFEED_KAFKA_BROKERS"]
    kcat = ["kcat", "-C", "-b", brokers, "-t", topic, "-e", "-q", "-f", r"%T %s\n"]
    found = re.findall(
        rb'(?m)^(\d+) .*"marked", ?"operation_id": ?"(\d+)"', subprocess.check_output(kcat)
    )
    return {int(number): int(ms) / 1000 for ms, number in reversed(found)}


def delays_ms(events: list[bytes], per_second: float, program: str) -> dict[str, list[float]]:
    """Counted from when a payment was due to be published, so a stalled publisher hides nothing."""
    size = int(per_second * TICK_S)
    ticks = [b"".join(events[first : first + size]) for first in range(0, len(events), size)]
    ticks = [b""] * SETTLING_TICKS + ticks
    servers.redis("FLUSHALL")
    servers.await_quiet()
    with Feed(Topic([]), program=program) as feed, ThreadPoolExecutor() as pool:
        daemon = subprocess.Popen([program, "run", *feed.options], stderr=subprocess.DEVNULL)
        try:
            start = time.time()
            publishing = pool.submit(publish, feed, ticks, start)
            seen = watch(feed, len(ticks))
            publishing.result()
        finally:
            daemon.terminate()
            daemon.wait()
    numbers = range(SETTLING_TICKS, len(ticks))
    due = {number: start + number * TICK_S for number in numbers}
    in_kafka, written = stamps(feed.topic.name), stamps(f"{feed.prefix}.changes")
    legs = {
        "Until Kafka has it": (due, in_kafka),
        "Until the engine has acknowledged it": (in_kafka, written),
        "Until a search finds it": (written, seen),
        "In all": (due, seen),
    }
    return {
        name: [(to[n] - since[n]) * 1000 for n in numbers] for name, (since, to) in legs.items()
    }
