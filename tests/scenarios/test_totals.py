"""totals: exact sums."""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from harness.events import event, generated, payment
from harness.feed import Feed
from harness.program import parse_lines

pytestmark = pytest.mark.either_engine

ZONE = "America/Toronto"
LARGEST = "99999999999999.9999"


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


def test_a_late_correction_of_a_closed_month_shows(feed):
    feed.load([payment(name, created_at="2024-01-15T00:00:00Z", status="posted") for name in "ab"])
    row = {"currency": "RUB", "direction": "debit", "status": "posted", "count": 2}
    assert totals(feed, "--all") == [row | {"value": "200.00"}]
    feed.load([event("a", 1, amount={"value": "0.5", "currency": "RUB"})])
    assert feed("totals", "--org", "org-1", "--all", "--by", "month", "--csv").stdout.split() == [
        "month,currency,direction,status,count,value",
        "2024-01,RUB,debit,posted,2,100.50",
    ]
