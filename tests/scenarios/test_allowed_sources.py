"""Which sources may publish, correct and erase, topic by topic."""

from harness.events import event, payment
from harness.program import parse_lines

LISTS = """
[allow.publish]
{core} = Core, privacy
default = cards
[allow.correct]
{core} = core
[allow.erase]
{core} = privacy
"""


def test_the_daemon_replay_and_verify_agree_on_what_is_allowed(bare, tmp_path):
    core, cards = bare.topic, f"{bare.prefix}.cards"
    (path := tmp_path / "opfeed.ini").write_text(LISTS.format(core=core))
    bare.env |= {"OPFEED_CONFIG": str(path), "OPFEED_KAFKA_TOPICS": f"{core},{cards}"}
    feed = bare.init()
    down = {"status": "declined", "correction": True}
    feed.publish([payment(each, status="posted") for each in "abc"])
    feed.publish([event("a", 1, **down), event("b", 1, source="privacy", erase=True)])
    feed.publish([payment("d", source="cards", erase=False)], "--kafka-topics", cards)
    allowed = len(feed.sent)
    feed.publish([event("c", 2, erase=True), event("c", 3, source="privacy", **down)])
    feed.publish(
        [payment("forged"), event("c", 4, source="cards", **down)], "--kafka-topics", cards
    )
    del feed.sent[allowed:]
    feed.drain()
    feed.converges(letters=4)
    letters = parse_lines(feed("dead", "list", "--json").stdout)
    assert sorted(each["member"] for each in letters) == [
        "correction",
        "correction",
        "erase",
        "source",
    ]
    assert feed("dead", "retry").stdout.startswith("0 sent again")

    feed("verify")
    feed("replay", "--from", "events")
    assert feed.documents() == feed.fold()
    for command in ["run", "verify"]:
        assert "allow." in feed(command, env={"OPFEED_CONFIG": ""}, status=2).stderr


def test_a_list_may_be_empty_and_may_grow(bare):
    bare.env["OPFEED_ALLOW_ERASE_DEFAULT"] = ""
    feed = bare.init()
    assert feed.load([payment("a"), event("a", 1, erase=True)])["refused"] == 1
    feed.env["OPFEED_ALLOW_ERASE_DEFAULT"] = "core"
    feed("init")
    assert feed("dead", "retry").stdout.startswith("1 sent again")
    feed.drain()
    assert "whole history" in feed("verify").stdout
    assert feed.documents() == feed.fold()


def test_a_list_that_comes_late_is_applied_only_when_that_is_meant(feed):
    feed.load([payment("a"), payment("b", source="stranger")])
    feed.env["OPFEED_ALLOW_PUBLISH_DEFAULT"] = "core"
    assert "allowed sources" in feed("init").stdout
    assert "--allow-" in feed("replay", "--from", "events", status=3).stderr
    assert len(feed.documents()) == 2
