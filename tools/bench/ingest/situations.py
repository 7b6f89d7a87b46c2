"""opfeed alone, on other traffic than the race's."""

import random
import re

import servers
from contenders import ceiling, daemons
from feeds import Document, Feed, Topic, generate
from trial import Result, from_scratch, measure


def published(events: list[bytes]) -> Topic:
    return Topic(events).publish(events)


def on_payroll_day(event: bytes) -> bytes:
    """Nine operations in ten move to one organization."""
    return re.sub(rb'org-\d+(","operation_id":"[^"]*[1-9]")', rb"org-1\1", event)


def late(name: str, events: list[bytes], forgotten: bool) -> Result:
    """Times only the enricher's events, which come when all the others have been written."""
    mark = b'"source":"enricher"'
    last = [event for event in events if mark in event]
    with Feed(Topic(events).publish([event for event in events if mark not in event])) as feed:
        daemons()(feed)
        if forgotten:
            servers.redis("FLUSHALL")
        feed.topic.publish(last)
        return measure(name, feed, daemons(), len(last))


def run_all(operations: int) -> dict[str, Result]:
    events = generate(operations)
    usual = published(events)
    scattered = published(random.Random(1).sample(events, len(events)))
    trials = [
        ("The usual traffic", usual, daemons()),
        ("Two daemons", usual, daemons(count=2)),
        ("Payroll day", published([on_payroll_day(event) for event in events]), daemons()),
        ("Events far apart", scattered, daemons()),
        ("Events far apart, Redis off", scattered, daemons("--redis-url", "off")),
        ("Ten times the usual traffic", published(generate(10 * operations)), daemons()),
    ]
    results = {trial[0]: from_scratch(*trial) for trial in trials}
    for name, forgotten in [("Late events, remembered", False), ("Late events, forgotten", True)]:
        results[name] = late(name, events, forgotten)
    return results


def bytes_on_disk(topic: Topic, documents: list[Document]) -> float:
    """For each document, once every index is one segment."""
    with Feed(topic) as feed:
        ceiling(documents, len(feed.indices))(feed)
        for step in ["_refresh", "_forcemerge?max_num_segments=1", "_flush", "_refresh"]:
            servers.engine("POST", f"{feed.path}/{step}")
        segments = servers.engine("GET", f"/_cat/segments{feed.path}?format=json&bytes=b")
        return sum(int(each["size"]) for each in segments) / len(documents)
