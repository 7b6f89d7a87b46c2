"""Five minutes without the engine, with a million events waiting."""

import json
import time

from harness import servers
from harness.audit import audit
from harness.events import generated
from harness.feed import Feed
from harness.program import until

OUTAGE_S = 300


def main():
    events = generated(255_000)
    with Feed(usual_settings=True) as feed:
        daemon = feed.init().running()
        with servers.stopped("elastic"):
            feed.publish(events)
            peaks = []
            for _ in range(5):
                time.sleep(OUTAGE_S / 5)
                peaks.append(round(daemon.peak_mib))
            waiting = feed.lag()
        back = time.monotonic()
        until(lambda: feed.lag() == 0, seconds=1200)
        report = {
            "events_waiting": waiting,
            "peak_mib_by_minute": peaks,
            "peak_mib": round(daemon.peak_mib),
            "rebalances_after_the_first": daemon.log.count("event=rebalance") - 1,
            "catch_up_s": round(time.monotonic() - back),
            "dead_letters": len(feed.letters()),
        } | audit(feed)
        daemon.stop()
    print(json.dumps(report, indent=2))
    assert waiting >= 1_000_000 and report["peak_mib"] < 256
    assert not any(
        report[k] for k in ["rebalances_after_the_first", "dead_letters", "lost", "wrong"]
    )


main()
