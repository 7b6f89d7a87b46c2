"""Who may read what through the API, and how much."""

import hashlib
import http.client
import re
import select
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.api import Server, admitted, client
from harness.certificates import Authority
from harness.events import payment
from harness.feed import Feed
from harness.monitoring import LISTEN, Watched
from harness.program import opfeed, until
from harness.proxy import searches_held
from harness.servers import OwnRedis, closed_port

ROUTES = ["operations", "operations/a", "operations/a/explanation", "totals", "changes"]
OTHERS = ["org-2", "ORG-1", "org-10", "org-"]
CLIENTS = (
    client("own", "organizations=org-1 explain=yes")
    | client("plain", "organizations=org-1,org-2")
    | client("every", "organizations=*")
)


def secrets(*operations, minute=0):
    return [
        payment(each, minute, "777", organization_id=other, purpose="secret")
        for each in operations
        for other in OTHERS
    ]


@pytest.fixture(scope="module")
def bank():
    with Feed() as feed:
        feed.init("--indices", 1).load([payment("a"), payment("b"), *secrets("a", "theirs")])
        feed.server = Server(feed, env=CLIENTS)
        yield feed
        feed.server.daemon.stop()


def test_every_route_needs_a_token_for_its_organization(bank):
    for route in ROUTES:
        for token in [None, "ow", "OWN", CLIENTS["OPFEED_CLIENTS_OWN"][7:71]]:
            bank.server.get(f"org-1/{route}", token, expect=401)
        for other in OTHERS:
            bank.server.get(f"{other}/{route}", "own", expect=403)
    assert bank.server.send("/v1/organizations/org-1/totals").headers["WWW-Authenticate"]
    for token in ["plain", "every"]:
        assert bank.server.get("org-2/operations/a", token)["purpose"] == "secret"
        bank.server.get("org-1/operations/a/explanation", token, expect=403)
    bank.server.get("org-1/operations/a/explanation", "own")


def test_no_spelling_reaches_another_organization(bank):
    organizations = ["org-1,org-2", "org-1%2Corg-2", "*", "_all", "org-1/../org-2", "org-%32"]
    organizations += ["org-1%2F..%2Forg-2", "org-2%00org-1", "org-1%00org-2", "org-1~", "org-2%20"]
    paths = [f"{each}/{route}" for each in organizations for route in ROUTES]
    ids = ["theirs", "org-2~a", "~a", "..%2F..%2Forg-2%2Foperations%2Fa", "theirs%3Frouting=org-2"]
    ids += ["../../org-2/operations/a", "*", "_search", "a%22%2C%22_id%22%3A%22org-2~a"]
    paths += [f"org-1/operations/{each}{end}" for each in ids for end in ["", "/explanation"]]
    queries = ["q=secret", "q=777", "q=%22%7D%5D%7D%7D", "q=organization_id:org-2", "org=org-2"]
    queries += ["organization_id=org-2", "routing=org-2", "counterparty=*", "account=*&all"]
    paths += [f"org-1/{route}?{each}" for each in queries for route in ["operations", "totals"]]
    for path in paths:
        answer = bank.server.send(f"/v1/organizations/{path}", "own")
        assert answer.status in (200, 400, 403, 404), path
        assert not re.search(rb"secret|777", answer.body), path
        assert answer.status != 200 or re.match(rb'{"\w+":\[\]', answer.body), path


def test_another_organizations_cursor_is_refused(bank):
    cursor = bank.server.get("org-2/operations", "every", limit=1)["next_cursor"]
    bank.server.get("org-1/operations", "own", expect=400, cursor=cursor)


def test_a_stream_has_one_organization_whatever_its_place(bank):
    theirs = bank.server.follow("org-2", "every")
    from_the_start = re.sub(r"\.\d+", ".0", theirs.place)
    followers = [bank.server.follow("org-1", "own", each) for each in [None, from_the_start]]
    bank.load(secrets("theirs", minute=1))
    theirs.await_operation("theirs")
    bank.load([payment("last")])
    for follower in followers:
        follower.await_operation("last")
        assert {data.get("organization_id") for _, data in follower.events} == {"org-1", None}
    assert sorted(followers[1].ids()) == ["a", "b", "last"]


def test_without_tokens_it_keeps_to_loopback_and_checks_the_host(feed):
    assert "[clients]" in feed("serve", "--listen", "0.0.0.0:0", status=2).stderr
    server = Server(feed)
    hosts = {"localhost:80": 200, "[::1]": 200, "bank.test": 403, "127.0.0.1.bank.test": 403}
    for host, status in hosts.items():
        for path in ["/", "/v1/organizations/org-1/operations"]:
            assert server.send(path, headers={"Host": host}).status == status


def test_a_new_token_works_over_tls_and_is_never_shown(feed, tmp_path):
    made = opfeed("serve", "--new-token")
    token, digest = made.stdout.strip(), re.search(r"sha256=\w+", made.stderr)[0]
    (tmp_path / "ini").write_text(f"[clients]\nweb = {digest} organizations=org-1, org-2\n")
    authority = Authority(tmp_path)
    certificate, key = authority.issue("server")
    words = ["--config", tmp_path / "ini", "--serve-certificate-file", certificate]
    server = Server(feed, *words, "--serve-key-file", key, ca=authority.certificate)
    server.get("org-2/operations", token)
    assert server.follow("org-1", token).of("ready")
    server.ca = Authority(tmp_path, "other").certificate
    with pytest.raises(ssl.SSLCertVerificationError):
        server.send("/")
    server.ca = None
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        server.send("/")
    server.daemon.stop()
    assert token not in server.daemon.log
    wrong = [*words, "--listen", "127.0.0.1:0", "--serve-key-file", authority.key]
    assert "its unencrypted key" in feed("serve", *wrong, status=2).stderr


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ("sha256=opfeed_pasted organizations=*", "digest"),
        ("opfeed_pasted", "its terms are"),
        (f"sha256={'0' * 64}", "organizations="),
        (f"sha256={'0' * 64} organizations=org-1,*", "organizations must"),
        (f"sha256={'0' * 64} organizations=* requests_per_s=0", "requests_per_s"),
        (f"sha256={'0' * 64} organizations=org-1 organizations=org-2", "only sha256"),
    ],
)
def test_a_wrong_client_is_named_and_not_repeated(terms, cause):
    for command in ["serve", "config"]:
        message = opfeed(command, env={"OPFEED_CLIENTS_WEB": terms}, status=2).stderr
        assert "web" in message and cause in message and "pasted" not in message


def test_terms_after_a_comma_are_terms_and_a_client_may_have_two_tokens(bank, tmp_path):
    old, new = (hashlib.sha256(token).hexdigest() for token in [b"old", b"new"])
    (ini := tmp_path / "ini").write_text(
        f"[clients]\na = sha256={old} sha256={new} organizations=org-1, explain=yes\n"
    )
    server = Server(bank, "--config", ini)
    for token in ["old", "new"]:
        server.get("org-1/operations/a/explanation", token)
        server.get("explain=yes/operations", token, expect=403)
    server.daemon.stop()
    ini.write_text(f"[clients]\n\na = sha256={old} organizations=org-1, explain=maybe\n")
    assert f"{ini}:3" in opfeed("config", "--config", ini, status=2).stderr


def test_loopback_is_never_reached_through_a_proxy(bank):
    with closed_port() as port:
        for variable in ["http_proxy", "ALL_PROXY"]:
            env = {variable: f"http://127.0.0.1:{port}"}
            assert bank("search", "--org", "org-1", "--json", env=env).stdout


def test_a_proxy_is_named_without_its_password(bank):
    """The engine's name is only ever given to the proxy, on whose port nothing listens."""
    with closed_port() as port:
        env = {"OPFEED_ELASTIC_URL": "http://engine.invalid:9200"}
        env["http_proxy"] = f"http://user:hunter2@127.0.0.1:{port}"
        server = Server(bank, env=env)
        server.get("org-1/operations", expect=503)
        server.daemon.stop()
    for event in ["proxy", "query_failed"]:
        assert re.search(f"event={event} .*127.0.0.1:{port}, from http_proxy", server.daemon.log)
    assert "hunter2" not in server.daemon.log


def test_instances_share_a_limit_and_keep_their_own_without_redis(feed):
    env = client("few", "organizations=* requests_per_s=5") | client("other", "organizations=*")
    with OwnRedis() as redis:
        env |= {"OPFEED_REDIS_URL": redis.url, "OPFEED_REDIS_TIMEOUT_MS": "5000"}
        servers = [Server(feed, env=env) for _ in range(2)]
        count, seconds = admitted(servers, "few", 30)
        assert 5 <= count <= 5 * (seconds + 1) + 1
        assert admitted(servers, "other", 10)[0] == 20

        redis.kill()
        count, seconds = admitted(servers[:1], "few", 40)
        assert 5 <= count <= 5 * (seconds + 1) + 1
        redis.start()
        until(lambda: admitted(servers[:1], "other", 1) and "redis_back" in servers[0].daemon.log)


def test_engine_time_is_limited(feed, proxy):
    server = Server(feed, env=client("slow", "organizations=* engine_ms_per_s=1"))
    proxy.choose_fault = lambda path: lambda forward: time.sleep(0.1) or forward()
    server.get("org-1/operations", "slow")
    answer = server.send("/v1/organizations/org-1/operations", "slow")
    assert answer.status == 429 and int(answer.headers["Retry-After"]) > 30


def test_a_query_that_times_out_counts_in_full(feed, proxy):
    env = client("some", "organizations=* engine_ms_per_s=10")
    server = Server(feed, "--elastic-timeout-ms", 2000, env=env)
    with searches_held(proxy):
        server.get("org-1/operations", "some", expect=503)
    answer = server.send("/v1/organizations/org-1/operations", "some")
    assert answer.status == 429 and int(answer.headers["Retry-After"]) > 100


@pytest.mark.parametrize("redis", [{}, {"OPFEED_REDIS_URL": "off"}], ids=["shared", "alone"])
def test_slow_answers_do_not_refuse_a_client_that_kept_within_its_limit(feed, proxy, redis):
    """Three requests at once use 3,000 ms a second, however long they take."""
    server = Server(feed, env=client("some", "organizations=* engine_ms_per_s=4000") | redis)
    proxy.choose_fault = lambda path: (
        (lambda forward: time.sleep(4) or forward()) if "_search" in path else None
    )
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: server.get("org-1/operations", "some"), range(3)))
    server.get("org-1/operations/a", "some", expect=404)


def test_an_outage_leaves_no_debt(feed, proxy):
    env = client("some", "organizations=* engine_ms_per_s=200")
    server = Server(feed, "--elastic-timeout-ms", 3000, *LISTEN, env=env)
    with searches_held(proxy, mark="/"):
        Watched(server.daemon).await_trouble("cannot reach")
        server.get("org-1/operations", "some", expect=503)
    server.get("org-1/operations/a", "some", expect=404)


def test_a_stream_that_resumes_takes_a_slot_and_counts_in_full(feed, proxy):
    env = CLIENTS | client("some", "organizations=* engine_ms_per_s=1")
    server = Server(feed, "--serve-queries", 2, env=env)
    witness = server.follow("org-1", "every")
    start = witness.place
    feed.load([payment("a")])
    witness.await_operation("a")
    with ThreadPoolExecutor() as pool, searches_held(proxy) as waiting:
        pool.submit(server.get, "org-1/operations", "own")
        until(lambda: waiting)
        with pytest.raises(AssertionError, match="too busy"):
            server.open_changes("org-1", "own", start)
        server.open_changes("org-1", "own", until(lambda: witness.place != start and witness.place))
    proxy.choose_fault = lambda path: lambda forward: time.sleep(0.1) or forward()
    assert server.follow("org-1", "some", start).ids() == ["a"]
    answer = server.send("/v1/organizations/org-1/operations", "some")
    assert answer.status == 429 and int(answer.headers["Retry-After"]) > 30


def test_work_ends_with_its_caller(feed, proxy):
    server = Server(feed, "--serve-queries", 2, "--elastic-timeout-ms", 600000, *LISTEN)
    sockets = []  # the engine's ends
    proxy.admit = lambda request, _: (
        "_search" not in request.path or sockets.append(request.connection) or True
    )
    with searches_held(proxy) as waiting:
        callers = [server.connect(), server.connect()]
        for caller, route in zip(callers, ["operations", "totals?by=counterparty"], strict=True):
            caller.request("GET", f"/v1/organizations/org-1/{route}")
        until(lambda: len(waiting) == 2)
        for caller in callers:
            caller.close()
        until(lambda: len(select.select(sockets, [], [], 0)[0]) == 2, seconds=30)
        server.get("org-2/operations/a", expect=404)
    watched = Watched(server.daemon)
    until(lambda: watched.total('api_requests_total{client="anyone",status="499"}') == 2)
    assert "query_failed" not in server.daemon.log
    server.daemon.stop()


def test_sums_leave_slots_for_pages_and_for_other_organizations(feed, proxy):
    server = Server(feed, "--serve-queries", 4, "--serve-engine-ms-per-s", 10**6)
    with ThreadPoolExecutor(8) as pool, searches_held(proxy) as waiting:

        def sums(organization):
            return pool.submit(server.send, f"/v1/organizations/{organization}/totals")

        held = [sums("org-1")]
        until(lambda: len(waiting) == 1)
        assert sums("org-1").result().status == 429
        held.append(sums("org-2"))
        until(lambda: len(waiting) == 2)
        assert sums("org-3").result().status == 429
        server.get("org-3/operations/a", expect=404)
    assert [each.result().status for each in held] == [200, 200]


def test_low_priority_is_shed_first_and_nobody_takes_every_place(feed, proxy):
    env = CLIENTS | client("batch", "organizations=* priority=low")
    server = Server(feed, "--serve-queries", 4, "--serve-engine-ms-per-s", 10**6, env=env)
    server.get("org-1/operations", "batch")
    with ThreadPoolExecutor() as pool, searches_held(proxy) as waiting:
        held = [pool.submit(server.get, "org-1/operations", "every") for _ in range(3)]
        until(lambda: len(waiting) == 3)
        for token, status in [("batch", 429), ("every", 429), ("own", 404)]:
            server.get("org-1/operations/a", token, expect=status)
    assert all(each.result() for each in held)
