"""What saves writes: events that Redis knows, and those of a backlog that meet in the spool."""

import json
import operator
import random
import time

import pytest
from confluent_kafka.admin import NewTopic
from harness import kafka
from harness.events import event, generated, payment
from harness.program import until
from harness.proxy import Proxy
from harness.servers import engine

SMALL_MEMORY = ["--run-pending-mib", 1]


def changes(feed):
    return len(kafka.read(f"{feed.prefix}.changes"))


def send_late(feed, events):
    """As if they had waited in Kafka for a minute."""
    feed.sent.append("".join(events))
    stamp = int(time.time() * 1000) - 60_000
    with kafka.producing() as producer:
        for place, text in enumerate(events):
            producer.produce(feed.topic, text, partition=place % 4, timestamp=stamp)


@pytest.fixture
def lagging(bare):
    """A feed whose topic keeps the timestamps that its records are given."""
    kafka.done(kafka.admin().create_topics([NewTopic(bare.topic, 4)]))
    return bare.init()


def shuffled(operations):
    events = generated(operations)
    return random.Random(1).sample(events, len(events))


def test_repeated_and_stale_events_cost_no_request_and_no_change(feed, proxy):
    events = [*generated(200), payment("a", 5, version=2)]
    feed.load(events)
    before = changes(feed)
    paths = []
    proxy.intercept = lambda method, path, body: paths.append(path)
    totals = feed.load([*events, payment("a", 6, value="7", version=1)])
    assert totals["known"] == totals["records"] > 200
    assert paths and not any("_bulk" in path or "_mget" in path for path in paths)
    assert changes(feed) == before
    assert feed.load([*events, event("a", 7, comment="New")])["writes"] == 1
    feed.converges()


def test_what_was_written_with_changes_off_is_published_when_it_comes_again(bare):
    feed = bare.init("--kafka-changes-topic", "off")
    feed.publish([payment("a")])
    feed.drain("--kafka-changes-topic", "off")
    feed.init("--kafka-changes-topic", f"{feed.prefix}.changes")
    assert feed.load([payment("a")])["known"] == 0
    assert changes(feed) == 1


@pytest.mark.either_engine
def test_events_sent_again_fill_an_index_that_was_restored_under_a_daemon(feed):
    shelf, indices = f"/_snapshot/{feed.prefix}", ",".join(feed.indices())
    engine("PUT", shelf, {"type": "fs", "settings": {"location": feed.prefix}})
    which = {"indices": indices, "include_global_state": False}
    engine("PUT", f"{shelf}/old?wait_for_completion=true", which)
    feed.load([payment("a")])
    feed.running()
    engine("POST", f"/{indices}/_close")
    restore = which | {"include_aliases": False}
    engine("POST", f"{shelf}/old/_restore?wait_for_completion=true", restore)
    feed.publish([payment("a")])
    feed.converges()
    engine("DELETE", shelf)


def test_a_repair_breaks_the_seal_of_what_redis_knows(feed):
    feed.load([payment("a"), payment("b")])
    assert feed.load([payment("a")])["known"] == 1
    engine("DELETE", f"/{feed.index_of('org-1')}/_doc/org-1~b?routing=org-1&refresh=true")
    feed("verify", "--repair", status=1)
    assert [feed.load([payment("a")])["known"] for _ in range(2)] == [0, 1]


def test_a_backlog_collapses_beyond_the_pending_memory(lagging):
    events = shuffled(5000)
    send_late(lagging, events)
    totals = lagging.drain(*SMALL_MEMORY, "--redis-url", "off")
    assert totals["records"] == len(events) and totals["writes"] < 0.7 * len(events)
    lagging.converges()


def test_a_daemon_that_is_killed_with_a_spool_loses_nothing(lagging):
    send_late(lagging, shuffled(3000))
    daemon = lagging.running(*SMALL_MEMORY, "-X", "session.timeout.ms=6000")
    until(lambda: changes(lagging) > 1500)
    daemon.kill()
    lagging.drain()
    lagging.converges()


def test_a_spooled_event_that_passes_a_limit_gets_its_dead_letter(lagging):
    crowd = [json.dumps(event("crowded", source=f"s{n}", comment="x")) + "\n" for n in range(33)]
    send_late(lagging, shuffled(1500) + crowd)
    assert "its record is read again" in lagging("run", "--drain", *SMALL_MEMORY).stderr
    assert lagging.lag() == 0
    assert {b'"crowded"' in letter.value() for letter in lagging.letters()} == {True}


def test_a_stuck_document_of_a_backlog_holds_back_only_its_own_partition(lagging):
    lagging.load([payment("a", purpose="Rent")])
    path = f"/{lagging.index_of('org-1')}/_doc/org-1~a?routing=org-1"
    engine("PUT", path, engine("GET", path)["_source"] | {"purpose": "Altered"})
    send_late(lagging, [*shuffled(1500), json.dumps(event("a", 1, comment="Waits")) + "\n"])
    lagging.running(*SMALL_MEMORY).await_log("document_stuck")
    until(lambda: lagging.lag() == 1)
    lagging("verify", "--repair", status=1)
    lagging.converges()


@pytest.mark.either_engine
def test_a_replay_loads_with_no_replica_or_refresh_and_ends_with_both(bare):
    feed = bare.init("--index-replicas", 1, "--index-codec", "default")
    del feed.env["OPFEED_INDEX_REPLICAS"]
    feed.load([payment("a")])
    created = []
    with Proxy() as proxy:
        proxy.intercept = lambda method, path, body: created.append(body)
        feed("replay", env={"OPFEED_ELASTIC_URL": proxy.url})
    loading = [json.loads(body)["settings"] for body in created if b'"mappings"' in body]
    live = [each["settings"]["index"] for each in engine("GET", f"/{feed.prefix}").values()]
    shown = operator.itemgetter("number_of_replicas", "refresh_interval", "codec")
    assert set(map(shown, loading)) == {(0, "-1", "default")}
    assert set(map(shown, live)) == {("1", "200ms", "default")}
