"""Metrics, probes and systemd's notifications."""

import json
import re
import socket
import subprocess
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from harness import kafka
from harness.api import Server
from harness.events import event, generated, payment
from harness.monitoring import LISTEN, Watched
from harness.program import CHECKOUT, until
from harness.proxy import FAULTS
from harness.servers import OwnRedis, addresses, closed_port, stopped

MONITORING = CHECKOUT / "deploy/monitoring"


def send_every_kind(feed):
    feed.publish([payment("a", 1, status="posted"), event("a", 2, status="processing")])
    feed.publish([event("b"), event("c", comment="x", **{'odd "\\name\n': 1})])
    kafka.send(feed.topic, [b"not json"])


def test_the_records_add_up(feed):
    watched = Watched(feed.start(*LISTEN)).await_ready()
    send_every_kind(feed)
    until(lambda: watched.total("records_total") == 5)
    feed.publish([event("a", 3, source="late", status="scheduled")])
    until(lambda: watched.total("records_total") == 6 and feed.lag() == 0)
    metrics = watched.metrics()
    expected = {
        "records_read_total": 6,
        'records_total{outcome="written"}': 4,
        'records_total{outcome="refused"}': 1,
        'records_total{outcome="empty"}': 1,
        "records_pending": 0,
        "statuses_held_back_total": 2,
        "collapse_ratio": pytest.approx(4 / metrics["writes_total"]),
        "redis_up": 1,
        "partitions": 4,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert watched.total("dead_letters_total{") == watched.total("unknown_members_total{") == 1
    assert watched.total("write_seconds_count") > 0 == watched.total("lag_records")
    watched.daemon.stop()


def test_other_peoples_names_make_only_so_many_series(feed):
    watched = Watched(feed.start(*LISTEN))
    feed.publish([event("a", **{f"member{n}": 1 for n in range(300)})])
    until(lambda: watched.total("unknown_members_total") == 300)
    assert sum(name.startswith("unknown_members") for name in watched.metrics()) == 101


def test_writes_that_fail_show_in_readiness_and_not_in_health(feed, proxy):
    with OwnRedis() as redis:
        watched = Watched(feed.start(*LISTEN, "--redis-url", redis.url)).await_ready()
    proxy.choose_fault = lambda path: FAULTS["html"] if "_bulk" in path else None
    feed.publish(events := generated(100))
    watched.await_trouble("does not move")
    metrics = watched.metrics()
    assert metrics["records_pending"] == watched.total("lag_records") == len(events)
    assert metrics["oldest_unwritten_seconds"] >= 5 and watched.total("index_errors_total") > 0
    assert metrics["redis_up"] == metrics["ready"] == 0

    feed("replay", "--indices", 3, "--elastic-url", addresses()["OPFEED_ELASTIC_URL"])
    until(lambda: watched.total('records_total{outcome="abandoned"}') == len(events))
    proxy.choose_fault = lambda path: None
    feed.converges()
    metrics = watched.await_ready().metrics()
    assert metrics["records_read_total"] == watched.total("records_total") == 2 * len(events)
    watched.daemon.stop()


def test_an_idle_process_notices_that_the_engine_is_away(feed, proxy):
    both = [Watched(feed.start(*LISTEN)), Watched(Server(feed, *LISTEN).daemon)]
    for watched in both:
        watched.await_ready()
    proxy.choose_fault = lambda path: FAULTS["request_lost"]
    both.append(Watched(feed.start(*LISTEN)))
    for watched, words in zip(
        both, ["does not answer", "cannot reach", "cannot reach"], strict=True
    ):
        watched.await_trouble(words)
    proxy.choose_fault = lambda path: None
    for watched in both:
        watched.await_ready().daemon.stop()


def test_a_gap_shows_for_daemon_and_archiver(feed, tmp_path):
    feed.publish([payment("a")])
    feed("archive", "--drain", "--archive-url", tmp_path)
    feed.publish([payment("b")])
    feed.forget_records()
    for command in ["run", "archive"]:
        watched = Watched(feed.start(*LISTEN, "--archive-url", tmp_path, command=command))
        watched.await_trouble("opfeed gaps list")
        assert watched.total("gap{") == 1
        watched.daemon.stop()


@pytest.mark.disruptive
def test_kafka_away_fails_readiness_only(feed):
    watched = Watched(feed.start(*LISTEN)).await_ready()
    with stopped("kafka"):
        watched.await_trouble("Kafka does not answer")
        assert "records_read_total" in watched.metrics()
    watched.await_ready()


def test_systemd_is_told(feed, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(path := str(tmp_path / "notify"))
        systemd.settimeout(60)
        daemon = feed.start(env={"NOTIFY_SOCKET": path})
        for _ in range(2):
            assert systemd.recv(999) == b"READY=1\nWATCHDOG=1\nSTATUS=working"
        daemon.process.terminate()
        until(lambda: systemd.recv(999) == b"STOPPING=1")
    daemon.await_exit()


def test_prometheus_scrapes_all_that_the_alerts_and_the_dashboard_use(feed, tmp_path):
    server = Server(feed, *LISTEN)
    targets = [Watched(feed.start(*LISTEN)).await_ready(), Watched(server.daemon)]
    send_every_kind(feed)
    server.get("org-1/operations")
    until(lambda: targets[0].total("records_total") == 5)
    for each in targets:
        text = each.get("/metrics")[1]
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)

    job = {"job_name": "opfeed", "static_configs": [{"targets": [t.address for t in targets]}]}
    settings = {"global": {"scrape_interval": "5s"}, "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
    dashboard = (MONITORING / "dashboard.json").read_text()
    used = set(re.findall(r"opfeed_\w+", dashboard + (MONITORING / "alerts.yml").read_text()))
    with closed_port() as port:
        words = [f"--web.listen-address=127.0.0.1:{port}", "--storage.tsdb.path=data"]
        words += ["--config.file=prometheus.yml", "--log.level=warn"]
        prometheus = subprocess.Popen(["prometheus", *words], cwd=tmp_path)

    def ask(query):
        url = f"http://127.0.0.1:{port}/api/v1/query?{urlencode({'query': query})}"
        try:
            return json.load(build_opener(ProxyHandler({})).open(url))["data"]["result"]
        except OSError as error:
            raise AssertionError(query) from error

    try:
        for name in used:
            until(lambda name=name: ask(name))
        for target in (each for p in json.loads(dashboard)["panels"] for each in p["targets"]):
            query = target["expr"].replace("$job", ".*").replace("$__rate_interval", "5m")
            until(lambda query=query: ask(query))
    finally:
        prometheus.kill()
        prometheus.wait()
