"""inspect: which claim won, and why the others lost."""

import json

from harness.events import event, payment
from harness.program import lines, opfeed

EVENTS = [
    payment("op", 1, source="cards", status="on_hold", comment="First", attributes={"k": "1"}),
    event("op", 2, status="posted", amount={"value": "101", "currency": "RUB"}, category="Core"),
    event("op", 3, source="cards", amount={"value": "100", "currency": "RUB"}, category="Cards"),
    event("op", 4, source="notes", clear=["comment"], retract=True),
    event("op", 4, source="other", purpose="\x1b[2J"),
    event("op", 4, source="another", purpose="Tie"),
]
PRIORITY = {"OPFEED_PRIORITY_CATEGORY": "core"}


def inspect(events, *words, **options):
    words = ["inspect", "--org", "org-1", "op", "-", *words]
    return opfeed(*words, stdin=lines(events), env=PRIORITY, **options)


def outcomes(events):
    fields = json.loads(inspect(events, "--json").stdout)["fields"]
    return {
        each["field"]: [each["winner"]["source"], *(loser["rule"] for loser in each["losers"])]
        for each in fields
    }


def test_each_loser_names_the_rule_that_decided():
    assert outcomes(EVENTS) == {
        "status": ["core", "tier"],
        "direction": ["cards"],
        "amount": ["core", "settled"],
        "purpose": ["other", "source_name"],
        "comment": ["notes", "time"],
        "category": ["core", "priority"],
        "attributes.k": ["cards"],
        "retract": ["notes"],
    }
    corrected = [*EVENTS, event("op", 5, status="cancelled", correction=True)]
    assert outcomes(corrected)["status"] == ["core", "correction", "correction"]
    renamed = [event("op", 1, status="on_hold"), event("op", 2, status="processing")]
    assert outcomes(renamed)["status"] == ["core", "version"]


def test_the_table_says_it_in_words():
    table = inspect(EVENTS).stdout
    for words in ["In the feed: yes", "101.00 RUB", "(cleared)", "lost: its status is of a lower"]:
        assert words in table
    assert "\x1b" not in table
    assert "no, it was erased" in inspect([event("op", erase=True)]).stdout
    assert "no, it lacks" in inspect([event("op", comment="a")]).stdout
    assert "no operation op" in inspect([payment("OP")], status=1).stderr


def test_the_live_feed_gives_the_same_and_where_it_lives(bare):
    bare("init", env=PRIORITY)
    bare.load(EVENTS)
    live = json.loads(bare("inspect", "--org", "org-1", "op", "--json").stdout)
    (hit,) = bare.hits()
    assert live.pop("location").items() >= {"index": hit["_index"], "id": hit["_id"]}.items()
    assert live.items() < json.loads(inspect(EVENTS, "--json").stdout).items()
    assert "no operation" in bare("inspect", "--org", "org-2", "op", status=1).stderr
