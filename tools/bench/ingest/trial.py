"""One timed and checked run of a contender."""

import sys
import time
from dataclasses import dataclass

import servers
from contenders import Contender
from feeds import Feed, Topic


@dataclass
class Result:
    operations: int
    events: int
    seconds: float
    writes: int
    cpu_seconds: dict[str, float]  # by server, and "own"
    peak_mib: float
    redis_bytes: int
    wrong_documents: int
    wrong_statuses: int

    @property
    def rate(self) -> float:
        return self.operations / self.seconds

    def micros_per_event(self, process: str) -> float:
        return self.cpu_seconds[process] / self.events * 1e6


def measure(name: str, feed: Feed, contender: Contender, events: int) -> Result:
    """From the contender's start until everything is searchable."""
    servers.await_quiet()
    writes, redis_bytes = feed.statistic("indexing", "index_total"), servers.redis_bytes()
    before = {server: servers.cpu_seconds(server) for server in servers.SERVERS}
    start = time.monotonic()
    usage = contender(feed)
    servers.engine("POST", f"{feed.path}/_refresh")
    seconds = time.monotonic() - start
    spent = {server: servers.cpu_seconds(server) - before[server] for server in before}
    result = Result(
        len(feed.topic.expected),
        events,
        seconds,
        feed.statistic("indexing", "index_total") - writes,
        spent | {"own": usage.cpu_seconds},
        usage.peak_mib,
        max(servers.redis_bytes() - redis_bytes, 0),
        *feed.count_wrong(),
    )
    print(f"{name}: {result}", file=sys.stderr, flush=True)
    return result


def from_scratch(
    name: str, topic: Topic, contender: Contender, *options: str, program: str = "opfeed"
) -> Result:
    servers.redis("FLUSHALL")
    with Feed(topic, *options, program=program) as feed:
        return measure(name, feed, contender, topic.events)
