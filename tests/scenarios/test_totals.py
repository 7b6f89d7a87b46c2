"""totals: exact sums."""

import itertools
import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from harness.api import Server
from harness.events import event, generated, payment
from harness.feed import Feed
from harness.program import parse_lines
from harness.proxy import Proxy
from harness.servers import closed_port, cluster_settings, engine, engine_exchange, redis

pytestmark = pytest.mark.either_engine

ZONE = "America/Toronto"
LARGEST = "99999999999999.9999"
SNAPSHOTS = ["--all", "--timezone", ZONE, "--feed-snapshot-operations", 1]
SNAPSHOTS += ["--redis-timeout-ms", 5000]
START = datetime(2018, 1, 1, 12, tzinfo=UTC)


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


def row(day, scaled, currency="IDR", second=0, **members):
    """As much of a document as totals read."""
    amount = {"value": str(Decimal(scaled) / 10000), "scaled": scaled, "currency": currency}
    created_at = (START + timedelta(day, second)).isoformat()
    usual = {"organization_id": "org-1", "visible": True, "direction": "debit", "status": "posted"}
    return usual | {"amount": amount, "created_at": created_at} | members


def store(feed, rows, first=0):
    """Straight into the engine, which is many times quicker than through Kafka."""
    body = "".join(
        f'{{"index":{{"_id":"{n}","routing":"org-1"}}}}\n{json.dumps(each)}\n'
        for n, each in enumerate(rows, first)
    )
    path = f"/{feed.index_of('org-1')}/_bulk?refresh=true&filter_path=errors"
    assert json.loads(engine_exchange("POST", path, body)[1]) == {"errors": False}
    return rows


@pytest.fixture(scope="module")
def bank():
    """Generated payments, sums past a double and past 64 bits, and more groups than one reply."""
    night = "2026-03-01T04:{:02}:00Z"  # still February in Toronto
    huge = [payment(f"huge-{n}", value=LARGEST, created_at=night.format(n)) for n in range(25)]
    large = [
        payment(f"large-{n}", n * 500, f"{10**11 + n}.0001", "IDR", type="fee", account_id='"я')
        for n in range(20)
    ]
    payees = [row(n, 10000, "JPY", counterparty={"name": f"p{n}"}) for n in range(2100)]
    with Feed() as feed:
        feed.init().load([*generated(2000), *huge, *large, payment("x", hidden=True)])
        feed.rows = [d for d in feed.fold() if d["organization_id"] == "org-1" and d["visible"]]
        feed.rows += store(feed, payees)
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
    def sums_january():
        replies = []

        def note(forward):
            replies.append(forward())
            return replies[-1]

        proxy.intercept = lambda method, path, body: b"amount.scaled" in body and note
        check_sums(feed, visible(feed), None, *SNAPSHOTS)
        return "2024-01" in str(replies)

    feed.load([old("a", 1), old("b", 2), old("c", 3), old("d", 4)])
    assert sums_january() and not sums_january()
    for change in [old("e", 4), old("f", 2), old("g", 6)]:
        feed.load([change])
        assert not sums_january()
    (key,) = redis("KEYS", f"{feed.prefix}:totals:*").split()
    redis("SET", key, redis("GET", key).replace("1000000", "2000000"))
    assert sums_january() and not sums_january()
    with closed_port() as port:
        check_sums(
            feed, visible(feed), None, *SNAPSHOTS, "--redis-url", f"redis://127.0.0.1:{port}"
        )


def test_a_late_write_to_an_old_month_costs_one_pass_over_the_history(feed, proxy):
    rows = store(feed, [row(day, 10000) for day in [0, 40, 80, 120, 160]])
    totals(feed, *SNAPSHOTS)
    rows[0:1] = store(feed, [row(0, 9000000)])
    bodies = requests_to(proxy)
    check_sums(feed, rows, None, *SNAPSHOTS)
    assert sum('{"sum":{"field":"_seq_no"}}' in str(body) for body in bodies) == 1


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


def requests_to(proxy):
    bodies = []
    proxy.intercept = lambda method, path, body: bodies.append(body)
    return bodies


@pytest.mark.disruptive
def test_more_rows_than_the_engine_has_buckets_or_an_answer_has_room(feed):
    """The rows fill more than one page of slices, and their tree has 13,600 buckets."""
    rows = [
        row(n // 11, n, f"AA{chr(65 + n % 11)}", counterparty={"name": f"{n} {'я' * 100}"})
        for n in range(4400)
    ]
    store(feed, rows)
    with cluster_settings({"search.max_buckets": 5000}), Proxy() as proxy:
        check_sums(feed, rows, "day", "--all", "--elastic-url", proxy.url)
    assert proxy.seen.total() > proxy.seen[200], "the engine refused nothing"

    server = Server(feed, env={"OPFEED_SERVE_TOTALS_MIB": "1"})
    problem = server.get("org-1/totals", expect=400, to=2020, by="counterparty")
    assert "shorter period" in problem["detail"]


@pytest.mark.parametrize("by", ["day", "counterparty"])
def test_a_later_part_may_be_the_one_with_too_many_buckets(bank, by):
    """The limit is the whole cluster's, so a proxy refuses in its place."""
    refused = []

    def refuse_a_later_tree(method, path, body):
        if b'"after"' in body and b"depth_first" in body:
            refused.append(body)
            return lambda forward: (503, b'{"error":{"type":"too_many_buckets_exception"}}')
        return None

    with Proxy() as proxy:
        proxy.intercept = refuse_a_later_tree
        check_sums(bank, bank.rows, by, "--all", "--elastic-url", proxy.url)
    assert len(refused) == 1


def test_totals_of_a_pinned_spelling_keep_a_snapshot_too(bank):
    server = Server(bank, "--feed-snapshot-operations", 1)
    before = set(redis("KEYS", f"{bank.prefix}:totals:*").split())
    server.get("org-1/totals", all="true", spelling="exact", by="month", timezone="Asia/Tokyo")
    assert set(redis("KEYS", f"{bank.prefix}:totals:*").split()) > before
    server.daemon.stop()


def test_many_large_rows_take_few_requests(feed, proxy, dice):
    rows = [
        row(n // 2, dice.randrange(5 * 10**15, 10**18), counterparty={"name": f"p{n // 2}"})
        for n in range(3000)
    ]
    store(feed, rows)
    for by in GROUPS:
        bodies = requests_to(proxy)
        check_sums(feed, rows, by, "--all")
        assert len(bodies) <= 6


def test_large_rows_of_many_operations_are_exact(feed, proxy, dice):
    """A long run of usual payments, and at one moment a page and more that no double holds."""
    usual = [row(n // 900, dice.randrange(10**14), second=n % 900 * 40) for n in range(4500)]
    giants = [row(2, 10**18 - 1 - n) for n in range(4200)]
    rows = store(feed, usual + giants + [row(2, 1, status="processing")])
    for by in [None, "day", "account"]:
        bodies = requests_to(proxy)
        check_sums(feed, rows, by, "--all")
        assert len(bodies) <= 12


def test_a_small_organization_pays_one_request(feed, proxy):
    rows = store(feed, [row(day, 100) for day in range(0, 200, 20)])
    for by in GROUPS:
        bodies = requests_to(proxy)
        check_sums(feed, rows, by, "--all")
        assert len(bodies) == 1


def test_a_snapshot_does_not_outlive_its_index(feed):
    """The same ids get the same sequence numbers, and only the first amount differs."""
    rows = store(feed, [row(day, 10000) for day in [0, 40, 80, 120]])
    check_sums(feed, rows, None, *SNAPSHOTS)
    index = feed.index_of("org-1")
    made = engine("GET", f"/{index}")[index]
    kept = ["number_of_shards", "number_of_replicas", "analysis"]
    engine("DELETE", f"/{index}")
    engine("PUT", f"/{index}", made | {"settings": {n: made["settings"]["index"][n] for n in kept}})
    check_sums(feed, store(feed, [row(0, 90000), *rows[1:]]), None, *SNAPSHOTS)


def test_a_snapshot_does_not_outlive_a_write_that_a_failover_lost(feed, proxy):
    """One node cannot fail over, so the proxy plays the old primary, which had another write 1."""

    def as_the_old_primary(forward):
        status, body = forward()
        body = body.replace(b'"_primary_term":1', b'"_primary_term":0')
        return status, body.replace(b"9030000.0", b"1030000.0")

    rows = store(feed, [row(0, 10000), row(40, 9030000), row(80, 10000), row(120, 10000)])
    proxy.intercept = lambda method, path, body: as_the_old_primary
    assert [Decimal(each["value"]) for each in totals(feed, *SNAPSHOTS)] == [106]
    requests_to(proxy)
    check_sums(feed, rows, None, *SNAPSHOTS)


def test_what_a_copy_lacks_cannot_make_up_for_a_change_to_a_kept_month(feed, proxy):
    """January's sequence numbers grow by 5. So do the tail's, if it is asked for on its own."""
    rows = store(feed, [row(day, 10000) for day in [0, 40, 80, 120]])
    totals(feed, *SNAPSHOTS)
    rows += store(feed, [row(121, 10000)], first=4)
    rows[0:1] = store(feed, [row(0, 9000000)])

    def as_a_copy_that_is_ahead(forward):
        status, body = forward()
        return status, body.replace(b'"sequences":{"value":7.0}', b'"sequences":{"value":12.0}')

    proxy.intercept = lambda method, path, body: (
        b'"track_total_hits":false' in body and b"amount.scaled" in body and as_a_copy_that_is_ahead
    )
    check_sums(feed, rows, None, *SNAPSHOTS)


def test_an_operation_that_changes_rows_between_two_requests_counts_once(feed, proxy):
    rows = store(feed, [row(0, 10**16), row(0, 1, status="processing"), row(0, 10**16)])

    def post_after(forward):
        reply = forward()
        proxy.intercept = lambda method, path, body: None
        store(feed, [rows[0], row(0, 1)])
        return reply

    proxy.intercept = lambda method, path, body: post_after
    assert sum(each["count"] for each in totals(feed, "--all", "--by", "day")) == 3
