"""Several nodes in elastic.url. Each is a proxy to the one real engine; test_replicas.py and the
soak have real ones. Amazon's service cannot be had, so a proxy gives its documented answers."""

import contextlib
import json
import threading
import time

import pytest
from harness.api import Server
from harness.events import generated, payment
from harness.monitoring import LISTEN, Watched
from harness.program import opfeed, until
from harness.proxy import FAULTS, Proxy
from harness.servers import closed_port, engine

# So long that a test which waits it out fails.
NO_TIMEOUT = {"OPFEED_ELASTIC_TIMEOUT_MS": "600000"}


@pytest.fixture
def nodes(feed):
    with Proxy() as first, Proxy() as second, Proxy() as third:
        feed.env["OPFEED_ELASTIC_URL"] = f"{first.url}, {second.url}/,{third.url}"
        yield [first, second, third]


def intercept(nodes, choose):
    for node in nodes:
        node.intercept = choose


@contextlib.contextmanager
def frozen_first(nodes, needs_it):
    """The first node says nothing, and the others wait for it if the request `needs_it`."""
    thawed = threading.Event()

    def hang(forward):
        thawed.wait()
        return forward()

    intercept(nodes, lambda *request: needs_it(*request) and hang)
    nodes[0].intercept = lambda *_: hang
    try:
        yield hang
    finally:
        thawed.set()


def shown(feed, organization):
    query = {"query": {"match_all": {}}}
    return engine("POST", f"/{feed.index_of(organization)}/_count", query)["count"]


def test_requests_are_spread_and_a_node_is_left_and_taken_back(feed, nodes):
    def write_until(condition):
        def step():
            feed.publish([payment(f"p{len(feed.sent)}")])
            return condition()

        until(step, pause=0.2)

    writers = set()
    for node in nodes:
        node.intercept = lambda _, path, __, n=node: "_bulk" in path and writers.add(n)
    server, daemon = Server(feed), feed.running()
    write_until(lambda: len(writers) == 3)
    until(lambda: server.get("org-1/operations")["operations"])

    nodes[0].choose_fault = lambda _: FAULTS["reply_lost"]
    nodes[1].choose_fault = lambda _: FAULTS["bad_gateway"]
    for route in ["operations", "operations/p0", "totals"] * 2:
        server.get(f"org-1/{route}")
    write_until(lambda: all(f'node_left msg="{node.url}' in daemon.log for node in nodes[:2]))

    nodes[0].choose_fault = nodes[1].choose_fault = lambda _: None
    daemon.await_log("event=node_back", 2)
    writers.clear()
    write_until(lambda: len(writers) == 3)
    feed.converges()


def test_a_change_goes_to_another_node_only_if_it_was_never_sent(bare):
    changes = []

    def lose_reply(method, path, body):
        return path == "/_aliases" and not changes.append(body) and FAULTS["bad_gateway"]

    with Proxy() as first, Proxy() as second, closed_port() as port:
        bare.env["OPFEED_ELASTIC_URL"] = f"http://127.0.0.1:{port},{first.url},{second.url}"
        intercept([first, second], lose_reply)
        bare("init")  # which finds that it was applied
        assert len(changes) == 1
        intercept([first, second], lambda *_: None)
        bare.load([payment("a")])
    bare.converges()


def test_a_frozen_node_holds_up_only_its_own_indices(feed, nodes):
    held = "org-1"
    free = next(o for n in range(99) if feed.index_of(o := f"org-{n}") != feed.index_of(held))
    daemon = feed.running("--run-linger-ms", 300, env=NO_TIMEOUT)
    with frozen_first(nodes, lambda _, __, body: f'"{held}~'.encode() in body):
        feed.publish([payment(f"p{n}", organization_id=o) for n in range(9) for o in [held, free]])
        until(lambda: shown(feed, free) == 9)
        assert shown(feed, held) == 0
        assert f'node_left msg="{nodes[0].url}: it is silent' in daemon.log
    feed.converges()


def test_readers_do_not_wait_for_a_frozen_node(feed, nodes):
    """It is the master, and has the copy that a node picks unless it is told to use its own."""

    def needs_it(method, path, body):
        return method != "OPTIONS" and "local" not in path and b"_local" not in body

    feed.load([payment("a", status="posted")])
    server = Server(feed, *LISTEN, env=NO_TIMEOUT)
    watched = Watched(server.daemon).await_ready()
    with frozen_first(nodes, needs_it):
        assert len(server.get("org-1/operations")["operations"]) == 1
        assert server.get("org-1/operations/a")["status"] == "posted"
        assert len(server.get("org-1/operations", date="booking")["operations"]) == 1  # _msearch
        assert len(server.get("org-1/totals")["totals"]) == 1
        server.daemon.await_log("event=node_left")
        watched.await_ready()
        intercept(nodes, nodes[0].intercept)
        watched.await_trouble("cannot reach")


def test_readers_go_past_a_node_that_is_short_of_memory(feed, nodes):
    """Proxies refuse as a circuit breaker does, because one real node cannot be told to alone."""

    def refuse_for(what):
        reason = f"[parent] Data too large, data for [<{what}>] would be [493018744/470.1mb]"
        error = {"type": "circuit_breaking_exception", "reason": reason}
        return lambda forward: (429, json.dumps({"error": error}).encode())

    feed.load([payment("a")])
    server = Server(feed)
    nodes[0].intercept = lambda *_: refuse_for("http_request")
    for route in ["operations", "operations/a", "totals", "sync"] * len(nodes):
        server.get(f"org-1/{route}")
    assert nodes[0].seen["fault"] > 0

    asked = []  # a query that is itself too large would be so on every node
    too_large = refuse_for("reused_arrays")
    intercept(nodes, lambda _, path, body: "_search" in path and (asked.append(path) or too_large))
    server.get("org-1/totals", expect=503)
    assert len(asked) == 1


def test_a_read_by_id_reaches_the_one_node_that_has_a_copy(feed, nodes):
    def needs_it(node, path):
        if "_mget" not in path:
            return False
        asked.append(node)
        return node is asked[0] or "_local" not in path

    asked = []
    feed.load([payment("a")])
    server = Server(feed, env=NO_TIMEOUT)
    with frozen_first(nodes, lambda *_: True) as hang:
        for node in nodes[1:]:
            node.intercept = lambda _, path, __, n=node: needs_it(n, path) and hang
        assert server.get("org-1/operations/a")["operation_id"] == "a"


def test_waiting_for_a_frozen_node_is_not_the_clients_engine_time(feed, nodes):
    """At this rate, each millisecond that counts is a second to wait."""
    feed.load([payment("a")])
    server = Server(feed, "--serve-engine-ms-per-s", 1, env=NO_TIMEOUT)
    with frozen_first(nodes, lambda _, path, __: "_search" in path and "local" not in path):
        began = time.monotonic()
        server.get("org-1/operations")
        took_ms = 1000 * (time.monotonic() - began)
    answer = server.send("/v1/organizations/org-1/operations")
    assert int(answer.headers.get("Retry-After", 0)) <= took_ms - 1000


def test_a_reader_keeps_its_copy_unless_that_is_lost(feed, nodes):
    def lose_primary(forward):
        return 200, b'{"docs":[{"error":{"type":"no_shard_available_action_exception"}}]}'

    def choose(method, path, body):
        if "_search" in path:
            searches.append(path)
            return len(searches) == 1 and FAULTS["bad_gateway"]
        if "replication.type" in path and segments:
            return lambda forward: (200, b'{"index":{"replication":{"type":"SEGMENT"}}}')
        return "_mget" in path and not gets.append(path) and len(gets) % 2 and lose_primary

    searches, gets, segments = [], [], False
    feed.load([payment("a")])
    server = Server(feed)
    intercept(nodes, choose)
    assert len(server.get("org-1/operations")["operations"]) == 1
    assert len(searches) > 1 and all("preference=opfeed-org-1" in path for path in searches)
    assert server.get("org-1/operations/a")["operation_id"] == "a"
    assert gets[-1].endswith("preference=_local")
    segments = True  # so a replica may be stale
    assert server.get("org-1/operations/a")["operation_id"] == "a"
    assert "preference" not in gets[-1]


def test_a_lost_scroll_starts_again(feed, nodes):
    def forget_scroll(forward):
        engine("DELETE", "/_search/scroll", {"scroll_id": scrolls[-1]})
        return forward()

    def choose(method, path, body):
        if (method, path) != ("POST", "/_search/scroll"):
            return None
        scrolls.append(json.loads(body)["scroll_id"])
        return {1: forget_scroll, 3: FAULTS["reply_lost"]}.get(len(scrolls))

    feed.load(generated(200))
    feed.env["OPFEED_RUN_BULK_DOCUMENTS"] = "20"
    report = feed("verify").stdout
    intercept(nodes, choose)
    scrolls = []
    verified = feed("verify")
    assert verified.stdout == report and verified.stderr.count("event=step_retry") == 2

    scrolls = []
    feed.forget_records()
    assert feed("replay").stderr.count("event=step_retry") == 2
    assert len(feed.generations()) == 2 and feed.live() != feed.group
    assert feed.documents() == feed.fold()


def test_a_switch_and_a_repair_go_on_after_a_node_fails(feed, nodes):
    def fail_once(mark):
        left = [lambda forward: (503, b"")]
        intercept(nodes, lambda _, path, body: mark(path, body) and left and left.pop())

    feed.load([payment("a")])
    fail_once(lambda path, body: path == "/_aliases" and b"-b000" in body)
    assert "event=step_retry" in feed("replay").stderr
    assert len(feed.generations()) == 2 and feed.live() != feed.group

    engine("DELETE", f"/{feed.index_of('org-1')}/_doc/org-1~a?routing=org-1")
    fail_once(lambda path, body: "_bulk" in path)
    assert "event=step_retry" in feed("verify", "--repair", status=1).stderr
    assert feed.documents() == feed.fold()


def test_a_replay_goes_on_when_a_node_dies_while_it_creates_an_index(feed, nodes):
    feed.load([payment("a")])
    left = [FAULTS["bad_gateway"]]
    intercept(nodes, lambda _, __, body: b'"mappings"' in body and left and left.pop())
    assert "cannot create an index" in feed("replay").stderr
    assert len(feed.generations()) == 2 and feed.live() != feed.group
    assert feed.documents() == feed.fold()


def test_a_replay_keeps_the_layout_unless_another_is_given(bare):
    def layout():
        index = next(iter(engine("GET", f"/{bare.prefix}/_settings").values()))["settings"]["index"]
        return index["number_of_shards"], index["number_of_replicas"], index["refresh_interval"]

    del bare.env["OPFEED_INDEX_REPLICAS"], bare.env["OPFEED_INDEX_REFRESH_MS"]
    bare.env["OPFEED_INDEX_COUNT"] = "1"
    bare.init("--index-shards", 2, "--index-replicas", 0, "--index-refresh-ms", 10000)
    bare("replay")
    assert layout() == ("2", "0", "10000ms")
    bare("replay", "--index-shards", 1)
    assert layout() == ("1", "0", "10000ms")


def test_the_refusals_of_amazons_service_are_explained(feed, proxy):
    def answer(status, body, where=""):
        proxy.choose_fault = lambda path: where in path and (lambda _: (status, body.encode()))

    cause = "The request signature we calculated does not match"
    refusal = json.dumps({"message": f"{cause}\n\nx-amz-security-token:SECRET"})
    answer(403, refusal)
    error = feed("search", "--org", "org-1", status=3).stderr
    assert cause in error and "SECRET" not in error
    answer(429, "429 Too Many Requests /_search")
    error = feed("search", "--org", "org-1", status=3).stderr
    assert "too many requests" in error and "elastic.url" not in error

    answer(403, refusal, "_bulk")
    feed.publish([payment("a")])
    assert "SECRET" not in feed.start().await_log(f"index_retry.*{cause}").log


def test_a_list_of_nodes_is_checked_and_shown_without_passwords():
    urls = "http://me:one,two@a:9200, http://b:9200,http://me:three@c:9200"
    printed = opfeed("config", env={"OPFEED_ELASTIC_URL": urls}).stdout
    assert "http://***@a:9200,http://b:9200,http://***@c:9200" in printed
    for wrong in ["http://a:9200,b:9200", "https://a:9200,http://b:9200", "http://a:9200,"]:
        error = opfeed("config", env={"OPFEED_ELASTIC_URL": wrong}, status=2).stderr
        assert "several with the same scheme" in error
