"""Reshards from 8 to 13 indices and rolls back, under load, and times what a customer notices."""

import re
import time

from harness.audit import audit
from harness.events import generated
from harness.feed import Feed
from harness.program import until
from harness.traffic import Traffic


def watched(feed, name, *words):
    with Traffic(feed, 100) as traffic:
        traffic.flows()
        traffic.longest_still = 0
        log = feed(*words, seconds=600).stderr if words else time.sleep(10)
        traffic.flows()
    frozen = f", of which the switch took {re.search(r'took (.* ms)', log)[1]}" if log else ""
    print(f"{name}: nothing new for {traffic.longest_still:.1f} s{frozen}; {traffic.looks} queries")


with Feed(usual_settings=True) as feed:
    feed.init("--indices", 8, "--index-replicas", 0)
    feed.load(generated(20_000))
    daemons = [feed.running(), feed.running()]
    watched(feed, "No switch")
    for _ in range(3):
        watched(feed, "Reshard", "replay", "--indices", 13)
        watched(feed, "Rollback", "generations", "switch", feed.group)
    until(lambda: feed.lag() == 0)
    for daemon in daemons:
        daemon.stop()
    result = audit(feed)
    print(result)
    assert result["lost"] == result["wrong"] == 0
