"""opfeed alone, on other traffic than the race's."""

import servers
import traffic
from contenders import daemons
from feeds import Feed, Topic, generate
from trial import Result, from_scratch, measure


def afterwards(name: str, first: list[bytes], then: list[bytes], forgotten: bool) -> Result:
    """Times only the events that come when the first have been written."""
    with Feed(Topic(first + then).publish(first)) as feed:
        daemons()(feed)
        if forgotten:
            servers.redis("FLUSHALL")
        feed.topic.publish(then)
        return measure(name, feed, daemons(), len(then))


def run_all(operations: int) -> dict[str, Result]:
    events = generate(operations)
    scattered = traffic.shuffled(events)
    trials = [
        ("Payroll day", traffic.on_payroll_day(events), daemons()),
        ("A shuffled backlog", scattered, daemons()),
        ("The same, with no spool", scattered, daemons("--run-spool-mib", "0")),
    ]
    results = {trial[0]: from_scratch(*trial) for trial in trials}
    mark = b'"source":"enricher"'
    early, late = ([each for each in events if (mark in each) == last] for last in (False, True))
    for trial in [
        ("A topic sent again", events, events, False),
        ("Late events, remembered", early, late, False),
        ("Late events, forgotten", early, late, True),
    ]:
        results[trial[0]] = afterwards(*trial)
    return results
