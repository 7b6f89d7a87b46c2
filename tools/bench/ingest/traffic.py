"""The orders in which generated events reach Kafka."""

import os
import random
import re
import subprocess

from feeds import Topic

NEAREST = 1000  # operations that begin between two events of one
REPEATED = 0.2  # of all events


def published(events: list[bytes]) -> Topic:
    return Topic(events).publish(events)


def shuffled(events: list[bytes]) -> Topic:
    return published(random.Random(1).sample(events, len(events)))


def member(name: bytes, event: bytes) -> bytes:
    return event.partition(b'"' + name + b'":"')[2].partition(b'"')[0]


def far_apart(events: list[bytes]) -> list[bytes]:
    """After an operation's first event, each is late by a thousand to all of the operations, evenly
    on a logarithmic scale. So many are stale when they come. The repeats are as late again."""
    chance = random.Random(1)
    distinct = list(dict.fromkeys(events))
    ids = dict.fromkeys(member(b"operation_id", event) for event in distinct)
    starts = {operation: place for place, operation in enumerate(ids)}

    def delay() -> float:
        return float(NEAREST * (len(starts) / NEAREST) ** chance.random())

    placed = [
        (
            starts[member(b"operation_id", event)] + (0 if b'"direction"' in event else delay()),
            event,
        )
        for event in distinct
    ]
    repeats = chance.sample(placed, round(len(placed) * REPEATED / (1 - REPEATED)))
    placed += [(place + delay(), event) for place, event in repeats]
    return [event for _, event in sorted(placed)]


def of_a_bank(events: list[bytes]) -> Topic:
    """The core's topic is keyed by organization, and that of all other sources by operation."""
    events = far_apart(events)
    topics = Topic(events, count=2)
    for name, key, of_core in zip(
        topics.name.split(","), [b"organization_id", b"operation_id"], [True, False], strict=True
    ):
        lines = (
            member(key, event) + b"\t" + event
            for event in events
            if (member(b"source", event) == b"core") == of_core
        )
        kcat = ["kcat", "-P", "-b", os.environ["OPFEED_KAFKA_BROKERS"], "-K", "\t", "-z", "lz4"]
        subprocess.run([*kcat, "-t", name], input=b"".join(lines), check=True)
    return topics


def on_payroll_day(events: list[bytes]) -> Topic:
    """Nine operations in ten move to one organization."""
    pattern = re.compile(rb'org-\d+(","operation_id":"[^"]*[1-9]")')
    return published([pattern.sub(rb"org-1\1", event) for event in events])
