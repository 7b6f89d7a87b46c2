"""The switch of generations, under load, and with a replay that dies or has a rival."""

import threading

import pytest
from harness.events import generated
from harness.program import until
from harness.proxy import Proxy
from harness.servers import engine
from harness.traffic import Traffic

PATIENCE = {"OPFEED_RUN_SWITCH_MS": "3000"}


@pytest.fixture
def bare(bare):
    """Under steady traffic, a short linger and refresh would only keep the engine busy."""
    del bare.env["OPFEED_RUN_LINGER_MS"], bare.env["OPFEED_INDEX_REFRESH_MS"]
    return bare


def live_generations(feed):
    aliases = engine("GET", f"/{feed.prefix}-g*/_alias")
    readers = (f"{feed.prefix}-b", f"{feed.prefix}-live")
    return {
        index[:-4]
        for index, each in aliases.items()
        if any(alias == feed.prefix or alias.startswith(readers) for alias in each["aliases"])
    }


def test_a_reshard_and_its_rollback_under_load(bare):
    feed = bare.init("--indices", 8)
    first = feed.group
    feed.load(generated(500))
    daemons = [feed.running(), feed.running()]
    with Traffic(feed) as traffic:
        traffic.flows()
        feed("replay", "--indices", 13)
        traffic.flows()
        assert len(engine("GET", f"/{feed.prefix}")) == 13
    feed.converges()
    with Traffic(feed) as traffic:
        traffic.flows()
        feed("generations", "switch", first)
        traffic.flows()
    feed.converges()
    assert live_generations(feed) == {first}
    for daemon in daemons:
        daemon.stop()


def changes_aliases(path, body, removed):
    return path == "/_aliases" and removed in body


def is_freeze(path, body):
    return changes_aliases(path, body, b"-switch-") and b"-b000" not in body


class Ambush:
    """Holds the replay at a request that `chosen` picks, before it is applied or after."""

    def __init__(self, proxy, chosen, applied):
        self.chosen, self.applied = chosen, applied
        self.frozen = False
        self.sprung, self.released = threading.Event(), threading.Event()
        proxy.intercept = self.intercept

    def intercept(self, method, path, body):
        was_frozen, self.frozen = self.frozen, self.frozen or is_freeze(path, body)
        if not self.sprung.is_set() and self.chosen(method, path, body or b"", was_frozen):
            return self.hold
        return None

    def hold(self, forward):
        reply = forward() if self.applied else None
        self.sprung.set()
        self.released.wait(180)
        return reply or forward()


# Each picks a request from its method, path and body, and whether writes are stopped.
PHASES = {
    "creating": lambda method, path, body, frozen: method == "PUT" and path.endswith("-001"),
    "copying": lambda method, path, body, frozen: path.startswith("/_bulk"),
    "complete": lambda method, path, body, frozen: b'"complete":true' in body,
    "freezing": lambda method, path, body, frozen: is_freeze(path, body),
    "frozen": lambda method, path, body, frozen: frozen and path.endswith("/_refresh"),
    "going_live": lambda method, path, body, frozen: changes_aliases(path, body, b"-b000"),
}


def ambushed_replay(feed, proxy, phase, applied, *words):
    ambush = Ambush(proxy, PHASES[phase], applied)
    env = {"OPFEED_ELASTIC_URL": proxy.url, "OPFEED_ELASTIC_TIMEOUT_MS": "180000"}
    replay = feed.start(*words, env=env, command="replay")
    assert ambush.sprung.wait(90), replay.log
    return ambush, replay


def test_a_replay_is_killed_at_each_phase(feed):
    feed.load(generated(100))
    daemon = feed.running(env=PATIENCE)
    with Traffic(feed, 20) as traffic, Proxy() as proxy:
        for phase in PHASES:
            if phase == "going_live":  # this switch must end, however slow the engine is
                daemon.stop()
                feed.running()
            ambush, replay = ambushed_replay(feed, proxy, phase, True, "--indices", 3)
            replay.kill()
            ambush.released.set()
            traffic.flows()
            assert len(live_generations(feed)) == 1
            assert (feed.live() == feed.group) == (phase != "going_live"), phase
    assert daemon.log.count("event=switch_undone") == 2
    assert len(feed.generations()) == 2  # each went on with what the one before had left
    feed.converges()


@pytest.mark.either_engine
def test_a_switch_that_a_daemon_undid_cannot_end(feed):
    feed.load(generated(50))
    daemon = feed.running(env=PATIENCE)
    with Traffic(feed, 20) as traffic, Proxy() as proxy:
        ambush, replay = ambushed_replay(feed, proxy, "going_live", False)
        daemon.await_log("event=switch_undone")
        traffic.flows()
        ambush.released.set()
        replay.await_exit(3)
        traffic.flows()
    assert "a daemon undid" in replay.log and live_generations(feed) == {feed.group}
    feed.converges()


def test_an_undo_that_fails_is_not_logged_as_done_and_is_tried_again(feed):
    def refuse_aliases(method, path, body):
        return (lambda forward: (503, b"")) if path == "/_aliases" else None

    with Proxy() as of_daemon, Proxy() as of_replay:
        of_daemon.intercept = refuse_aliases
        daemon = feed.running(env=PATIENCE | {"OPFEED_ELASTIC_URL": of_daemon.url})
        ambush, replay = ambushed_replay(feed, of_replay, "freezing", True)
        replay.kill()
        ambush.released.set()
        assert "switch_undone" not in daemon.await_log("event=switch_slow").log
        of_daemon.intercept = lambda *_: None
        daemon.await_log("event=switch_undone")


@pytest.mark.parametrize("phase", ["freezing", "going_live"])
def test_of_two_replays_at_once_only_one_goes_live(feed, phase):
    feed.load(generated(50))
    feed.running()
    with Traffic(feed, 20) as traffic, Proxy() as proxy:
        ambush, slower = ambushed_replay(feed, proxy, phase, False, "--indices", 3)
        winner = feed("replay", "--indices", 5).stdout.split()[0]
        ambush.released.set()
        slower.await_exit(3)
        traffic.flows()
    assert "another switch" in slower.log and live_generations(feed) == {winner}
    feed.converges()


def test_the_same_replay_twice_at_once(feed):
    feed.load(generated(300))
    feed.running()
    with Traffic(feed, 20) as traffic:
        replays = [feed.start("--indices", 3, command="replay") for _ in range(2)]
        statuses = {replay.process.wait(120) for replay in replays}
        traffic.flows()
    assert 0 in statuses <= {0, 3} and len(live_generations(feed)) == 1
    feed.converges()


def test_a_switch_that_fails_gives_the_writes_back_at_once(feed):
    def refuse_when_frozen(method, path, body):
        nonlocal frozen
        frozen |= is_freeze(path, body)
        return (lambda forward: (503, b"")) if frozen and path.endswith("/_refresh") else None

    frozen = False
    feed.load(generated(50))
    with Proxy() as proxy:
        proxy.intercept = refuse_when_frozen
        feed("replay", env={"OPFEED_ELASTIC_URL": proxy.url}, status=3)
    assert frozen and feed("generations", "list").stderr == ""
    feed.load(generated(10, 2))
    feed.converges()


def test_a_replay_whose_generation_is_dropped_ends(feed):
    feed.load(generated(300))
    replay = feed.start("--rate", 30, command="replay").await_log("event=progress")
    (name,) = set(feed.generations()) - {feed.group}
    feed("generations", "drop", name)
    replay.await_exit(3)
    until(lambda: feed.generations() == {feed.group: "live"})
