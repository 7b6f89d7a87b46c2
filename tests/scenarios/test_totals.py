"""totals: exact sums."""

import itertools
from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from harness.events import event, generated, payment
from harness.feed import Feed
from harness.program import parse_lines
from harness.servers import closed_port, redis

pytestmark = pytest.mark.either_engine

ZONE = "America/Toronto"
LARGEST = "99999999999999.9999"
SNAPSHOTS = ["--all", "--feed-snapshot-operations", 1]


def local(document):
    return datetime.fromisoformat(document["created_at"]).astimezone(ZoneInfo(ZONE)).isoformat()


GROUPS = {
    None: lambda d: None,
    "day": lambda d: local(d)[:10],
    "month": lambda d: local(d)[:7],
    "account": lambda d: d.get("account_id"),
    "type": lambda d: d.get("type"),
    "counterparty": lambda d: d.get("counterparty", {}).get("name"),
}


def totals(feed, *words):
    return parse_lines(feed("totals", "--org", "org-1", "--json", *words).stdout)


def check_sums(feed, documents, by, *words):
    expected = defaultdict(lambda: [0, 0])
    for d in documents:
        row = expected[GROUPS[by](d), d["amount"]["currency"], d["direction"], d["status"]]
        row[0] += 1
        row[1] += Decimal(d["amount"]["value"])
    rows = totals(feed, "--timezone", ZONE, *(["--by", by] if by else []), *words)
    keys = [(row.get(by), row["currency"], row["direction"], row["status"]) for row in rows]
    found = {k: [row["count"], Decimal(row["value"])] for k, row in zip(keys, rows, strict=True)}
    assert found == expected and len(found) == len(rows) > 0


@pytest.fixture(scope="module")
def bank():
    """Generated payments, sums past a double and past 64 bits, and more payees than one reply."""
    night = "2026-03-01T04:{:02}:00Z"  # still February in Toronto
    huge = [payment(f"huge-{n}", value=LARGEST, created_at=night.format(n)) for n in range(25)]
    large = [
        payment(f"large-{n}", n * 500, f"{10**11 + n}.0001", "IDR", type="fee", account_id='"я')
        for n in range(20)
    ]
    payees = [payment(f"p{n}", currency="JPY", counterparty={"name": f"p{n}"}) for n in range(2100)]
    with Feed() as feed:
        feed.init().load([*generated(2000), *huge, *large, *payees, payment("x", hidden=True)])
        feed.rows = [d for d in feed.fold() if d["organization_id"] == "org-1" and d["visible"]]
        yield feed


@pytest.mark.parametrize("by", GROUPS)
def test_sums_are_exact_at_any_size(bank, by):
    check_sums(bank, bank.rows, by, "--all")


@pytest.mark.parametrize(
    "words", ["", "--all --preset incoming", "--from 2025 --type card", "--all аредна"]
)
def test_totals_count_what_search_shows(bank, words):
    shown = bank.search("org-1", "--limit", 0, "--timezone", ZONE, *words.split())
    check_sums(bank, shown, None, *words.split())


@pytest.mark.parametrize("by", [None, "month"])
def test_snapshots_give_the_same_sums(bank, by):
    for _ in range(2):
        check_sums(bank, bank.rows, by, *SNAPSHOTS)


def old(name, month, **members):
    return payment(name, created_at=f"2024-{month:02}-15T00:00:00Z", status="posted", **members)


def visible(feed):
    return [document for document in feed.fold() if document["visible"]]


def test_a_late_change_to_an_old_month_shows_through_a_snapshot(feed):
    feed.load([old("a", 1), old("b", 1), old("c", 2), old("d", 3), old("e", 4)])
    for changes in [
        [],
        [event("a", 1, amount={"value": "0.5", "currency": "RUB"})],
        [event("b", 1, status="cancelled", correction=True)],
        [event("c", 1, created_at="2024-03-01T12:00:00Z")],
        [event("e", 1, erase=True), old("f", 4, value="7")],
        [event("f", 1, hidden=True)],
    ]:
        feed.load(changes)
        check_sums(feed, visible(feed), "month", *SNAPSHOTS)


def test_unchanged_months_are_not_summed_again_and_redis_is_not_trusted(feed, proxy):
    def names_january(*words):
        bodies = []
        proxy.intercept = lambda method, path, body: bodies.append(body)
        check_sums(feed, visible(feed), None, *SNAPSHOTS, *words)
        return any(b"2024-01" in body for body in bodies)

    feed.load([old("a", 1), old("b", 2), old("c", 3), old("d", 4)])
    assert names_january() and not names_january()
    for change in [old("e", 4), old("f", 2)]:
        feed.load([change])
        assert not names_january()
    (key,) = redis("KEYS", f"{feed.prefix}-*:totals:*").split()
    redis("SET", key, redis("GET", key).replace("1000000", "2000000"))
    assert names_january() and not names_january()
    with closed_port() as port:
        check_sums(
            feed, visible(feed), None, *SNAPSHOTS, "--redis-url", f"redis://127.0.0.1:{port}"
        )


def test_an_operation_that_changes_month_between_two_requests_counts_once(feed, proxy):
    versions = itertools.count(1)

    def move_after_each(forward):
        reply = forward()
        version = next(versions)
        feed.load([event("a", version, created_at=f"2024-0{[1, 4][version % 2]}-01T12:00:00Z")])
        return reply

    feed.load([old("a", 1), old("b", 1), old("c", 3), old("d", 4)])
    totals(feed, *SNAPSHOTS)
    proxy.intercept = lambda method, path, body: b"aggs" in body and move_after_each
    for _ in range(2):
        assert [row["count"] for row in totals(feed, *SNAPSHOTS)] == [4]
