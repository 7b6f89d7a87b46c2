"""void: the feed is as if a batch had never been sent."""

import re
import threading
import zlib
from datetime import UTC, datetime

import pytest
from harness import kafka
from harness.api import Server
from harness.changes import greatest
from harness.events import event, generated, payment
from harness.program import lines, opfeed, parse_lines, until
from harness.proxy import kill_at_each_step
from harness.servers import engine
from harness.sync import SyncClient

GOOD = [payment(name, 1, status="posted", comment="right", account_id="A") for name in "abcde"]
BAD = [
    event("a", 2, status="reversed"),
    event("b", 2, comment="wrong", account_id="B", occurred_at=GOOD[0]["occurred_at"] - 9000),
    event("c", 2, erase=True),
    event("d", 2, retract=True),
    payment("only-in-the-batch"),
]


def send_batch(feed, events):
    """To one partition, and not for `fold`. Gives the option that names them."""
    with kafka.observer(feed.topic) as (consumer, partitions):
        first = consumer.get_watermark_offsets(partitions[2], 30)[1]
    kafka.send(feed.topic, [{"value": lines([each]), "partition": 2} for each in events])
    return ["--offsets", f"2:{first}-{first + len(events) - 1}"]


def visible(documents):
    return [each for each in documents if each["visible"]]


@pytest.mark.either_engine
def test_the_feed_equals_the_fold_of_the_other_events(feed, folder):
    feed.load(GOOD + generated(30))
    first = feed.live()
    feed("replay")
    batch = send_batch(feed, BAD)
    feed.load([event("a", 3, category="afterwards")])
    feed("archive", "--drain")
    feed.forget_records()
    feed.running()
    server = Server(feed)
    copy = SyncClient("org-1").through(server)

    shown = feed("void", *batch, status=2).stdout
    assert 'org-1~a: status "reversed" -> "posted"\n' in shown
    assert (
        "org-1~only-in-the-batch: will be gone\n" in shown and 'comment "wrong" -> "right"' in shown
    )
    assert shown.endswith("The batch has 5 events of 5 operations, of which 5 would change.\n")
    assert feed("void", *batch, "--dry-run").stdout == shown and feed.documents() != feed.fold()
    assert feed("void", *batch, stdin="yes\n").stdout == shown + "Voided. 5 operations changed.\n"
    feed.converges()
    assert visible(greatest(feed)) == visible(feed.fold())
    assert copy.through(server).differences(feed.fold()) == []

    feed.publish([event(name, 4, purpose="later") for name in "abcd"])
    feed.converges()
    assert "of which 0 would change" in feed("void", *batch).stdout
    assert "That is the whole history.\nNo differences." in feed("verify").stdout
    assert "voided since" in feed("generations", "switch", first, status=3).stderr
    for source in ["index", "events"]:
        feed("replay", "--from", source)
        feed.converges()


def test_a_time_and_a_source_choose_the_batch_and_later_events_count(feed):
    feed.load(GOOD)
    batch = [event("a", 2, status="reversed", source="cards"), event("b", 2, comment="kept")]
    send_batch(feed, batch)
    feed.sent.append(lines(batch[1:]))
    feed.drain()
    server = Server(feed)
    copy = SyncClient("org-1").through(server)
    since = min(each.timestamp()[1] for each in kafka.read(feed.topic) if b"cards" in each.value())
    since = datetime.fromtimestamp(since / 1000, UTC).isoformat(timespec="milliseconds")
    assert (
        "1 operations changed" in feed("void", "--from", since, "--source", "Cards", "--yes").stdout
    )
    feed.converges()
    assert copy.through(server).news() == (["a"], []) and copy.resets == 0

    feed.load(batch[:1])  # this time it is meant
    assert "0 would change" in feed("void", "--from", since, "--source", "cards", "--yes").stdout
    feed.converges()
    assert "No differences" in feed("verify").stdout


def test_a_batch_that_the_daemons_have_not_read_is_left_out(feed):
    feed.load(GOOD)
    batch = send_batch(feed, [*BAD, payment("refused", status="lost")])
    assert "no event is in that batch" in feed("void", "--offsets", "7:0-9", status=2).stderr
    assert "0 operations changed" in feed("void", *batch, "--yes").stdout
    feed.drain()
    feed.converges()


def test_operations_that_go_on_changing_lose_the_batch_and_nothing_else(feed):
    names = [f"op-{number}" for number in range(40)]
    feed.publish([payment(name, status="posted") for name in names])
    batch = send_batch(feed, [event(name, 1, status="reversed") for name in names])
    for _ in range(2):
        feed.running()
    stopping = threading.Event()

    def keep_sending():
        with kafka.producing() as producer:
            for number in range(10**6):
                attributes = {f"k{number % 200}": str(number)}
                feed.sent.append(
                    lines([event(names[number % 40], 2, attributes=attributes, version=number + 2)])
                )
                producer.produce(feed.topic, feed.sent[-1], partition=number % 3)
                if stopping.wait(0.02):
                    return

    until(lambda: feed.lag() == 0)
    (sender := threading.Thread(target=keep_sending)).start()
    try:
        assert "40 operations changed" in feed("void", *batch, "--yes").stdout
        sent = len(feed.sent)
        until(lambda: len(feed.sent) > sent + 80)
    finally:
        stopping.set()
        sender.join()
    feed.converges()


def test_a_void_that_is_killed_at_any_step_is_finished_by_the_next(feed):
    feed.load(GOOD)
    batch = send_batch(feed, BAD)
    feed.drain()
    for kills, _ in enumerate(kill_at_each_step(feed, "void", *batch, "--yes"), 1):
        if kills == 3:
            assert "a void has not finished" in feed("replay", status=3).stderr
            assert "a void has not finished" in feed("status").stdout
    assert kills >= 7 and "void" not in feed("status").stdout
    feed.converges()
    assert visible(greatest(feed)) == visible(feed.fold())


def test_missing_history_is_refused_unless_the_documents_may_stand_in(feed):
    feed.load(GOOD)
    feed.forget_records()
    batch = send_batch(feed, BAD[:1])
    feed.drain()
    assert "history is missing" in feed("void", *batch, "--yes", status=3).stderr
    feed("void", *batch, "--yes", "--allow-missing")
    assert feed.documents() == feed.fold()


def test_redis_does_not_bring_back_what_was_taken_out_of_a_document(feed):
    feed.load([payment("a", comment="taken out"), payment("b", comment="deleted")])
    alone = parse_lines(opfeed("fold", stdin=lines([payment("b", 1)])).stdout)
    hits = {hit["_source"]["operation_id"]: hit for hit in feed.hits()}
    path = f"/{hits['a']['_index']}/_doc/org-1~%s?routing=org-1"
    source = hits["a"]["_source"]
    debit = zlib.crc32(b"debit\0")
    source["claims"] = re.sub(r"#sum=\d+", f"#sum={debit}", source["claims"]).replace(
        " comment^", ""
    )
    engine("PUT", path % "a", source)
    engine("DELETE", path % "b")
    feed.load([event("a", 1, status="posted"), payment("b", 1)])
    a, b = feed.documents()
    assert a["status"] == "posted" and "comment" not in a and [b] == alone


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "give --offsets"),
        (["--offsets", "100-200"], "PARTITION:FIRST-LAST"),
        (["--offsets", "0:9-1"], "PARTITION:FIRST-LAST"),
        (["--from", "yesterday"], "must be such as"),
        (["--from", "2026-03", "--to", "2026-02"], "must not be later"),
        (["--from", "2026", "--topic", "other"], "must be one of opfeed.events"),
        (["--from", "2026", "--source", "a b"], "--source must be"),
    ],
)
def test_a_wrong_batch_is_named(words, complaint):
    assert complaint in opfeed("void", *words, status=2).stderr
