"""The main job: from Kafka, through Redis, into the indices."""

import json
import subprocess
import time

import pytest
from harness import kafka
from harness.events import event, generated, in_turn, payment
from harness.program import CHECKOUT, until
from harness.servers import redis

pytestmark = pytest.mark.either_engine


def test_the_feed_equals_fold(feed):
    feed.sent += [(CHECKOUT / "tests/cases/merge.events.jsonl").read_text(), *generated(2000)]
    kcat = ["kcat", "-P", "-b", feed.env["OPFEED_KAFKA_BROKERS"], "-t", feed.topic]
    subprocess.run(kcat, input="".join(feed.sent), encoding="utf-8", check=True)
    feed.drain()
    assert feed.lag() == 0
    feed.converges()


def test_a_burst_of_events_is_one_write(feed):
    feed.publish([payment("a", minute) for minute in range(50)])
    assert feed.drain("--run-linger-ms", 2000)["writes"] == 1


def test_a_trickle_is_at_most_ten_requests_a_second(feed, proxy):
    def trickle():
        for number in range(300):
            time.sleep(0.005)
            yield json.dumps(payment(f"op-{number}"))

    writes = []
    proxy.intercept = lambda method, path, body: writes.append(path.startswith("/_bulk"))
    feed.running("--run-linger-ms", 200)
    begun = time.monotonic()
    kafka.send(feed.topic, trickle(), {"linger.ms": 0})
    until(lambda: len(list(feed.hits())) == 300)
    assert sum(writes) <= 10 * (time.monotonic() - begun) + 1


def test_a_late_event_needs_no_read_while_redis_remembers(feed):
    feed.load([payment("a")])
    assert feed.load([event("a", 1, status="posted")])["reads"] == 0
    feed.converges()


def test_a_late_event_for_an_operation_that_redis_has_forgotten(feed):
    feed.load([payment("a", 1, status="posted", purpose="Rent")])
    (key,) = redis("KEYS", f"{feed.prefix}-*").split()
    assert 0 < int(redis("TTL", key)) <= 3600
    redis("DEL", key)
    counts = feed.load([event("a", 9, source="echo", status="processing", comment="Late")])
    assert counts["conflicts"] == counts["reads"] == 1
    (document,) = feed.search("org-1")
    assert [document[name] for name in ["status", "purpose", "comment"]] == [
        "posted",
        "Rent",
        "Late",
    ]


def test_operations_arrive_on_two_topics_at_two_daemons(bare):
    topics = [f"{bare.prefix}.core", f"{bare.prefix}.cards"]
    bare.env["OPFEED_KAFKA_TOPICS"] = ",".join(topics)
    feed = bare.init()
    daemons = [feed.start("--kafka-topics", topic) for topic in topics]
    until(lambda: [daemon.partitions for daemon in daemons] == [4, 4])
    parts = in_turn(generated(1000), 8)
    for number, part in enumerate(parts):
        feed.publish(part, "--kafka-topics", topics[number % 2])
    feed.converges()
    read = [daemon.stop()["records"] for daemon in daemons]
    assert read == [sum(map(len, parts[0::2])), sum(map(len, parts[1::2]))]


def test_daemons_take_their_priorities_from_the_generation(bare):
    bare.env["OPFEED_PRIORITY_DEFAULT"] = "core"
    feed = bare.init()
    feed.publish([payment("a", comment="core"), event("a", 1, source="notes", comment="notes")])
    log = feed("run", "--drain", env={"OPFEED_PRIORITY_DEFAULT": "notes"}).stderr
    assert feed.search("org-1")[0]["comment"] == "core"
    assert "[priority] is ignored" in log


def test_awkward_ids_and_text_survive_a_conflict(feed):
    ids = ['a"b\\c/d?e#f%20~', "я" * 127, "\U0002d800😀", "_search", ".."]
    odd = {".": "1", "a..b": "2", "a": "3", "a.b": "4", ".a.": "5"}
    members = {"organization_id": "+=@:" * 32, "purpose": "\U0002d800\n" * 2000, "attributes": odd}
    feed.env["OPFEED_REDIS_URL"] = "off"
    feed.load([payment(each, value="99999999999999.9999", **members) for each in ids])
    late = [event(each, 1, organization_id="+=@:" * 32, status="posted") for each in ids]
    assert feed.load(late)["reads"] == len(ids)
    feed.converges()
    assert feed.search("+=@:" * 32)[::-1] == feed.fold()


def test_sigterm_finishes_what_was_read_and_commits_it(feed):
    daemon = feed.running("--run-linger-ms", 60000, "--kafka-topics", feed.topic)
    feed.publish([payment("a"), payment("a", 1, last_of_all=True)])
    daemon.await_log("ignoring the member last_of_all")
    assert feed.documents() == [] and feed.lag() == 2
    daemon.stop()
    assert feed.lag() == 0
    feed.converges()


def test_a_drain_waits_for_the_other_daemons_share(feed):
    feed.running("--run-linger-ms", 1500)
    feed.load(generated(300))
    assert feed.lag() == 0
    feed.converges()


def test_publish_sends_only_valid_events_keyed_by_operation(feed):
    text = (CHECKOUT / "tests/cases/refused.events.jsonl").read_text() + generated(1)[0]
    assert feed("publish", stdin=text, status=1).stdout.startswith("1 published")
    assert [record.key() for record in kafka.read(feed.topic)] == [b"op-1-0000001"]
