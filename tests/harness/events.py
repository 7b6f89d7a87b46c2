"""Events for tests to send."""

import time

from harness.program import opfeed

# Within the feed's default window.
START_MS = (int(time.time()) // 86400 - 7) * 86400_000


def event(operation, minute=0, **members):
    envelope = {"organization_id": "org-1", "operation_id": operation, "source": "core"}
    return envelope | {"version": minute, "occurred_at": START_MS + minute * 60_000} | members


def payment(operation, minute=0, value="100", currency="RUB", **members):
    """An event that is enough to make its operation visible."""
    amount = {"value": value, "currency": currency}
    visible = {"status": "processing", "direction": "debit", "amount": amount}
    return event(operation, minute, **visible | members)


def generated(operations, seed=1, *options):
    """Lines of `opfeed generate`."""
    text = opfeed("generate", "--operations", operations, "--seed", seed, *options).stdout
    return [line + "\n" for line in text.split("\n")[:-1]]


def in_turn(events, parts):
    """Deals the events out, so that every part has some of most operations."""
    return [events[part::parts] for part in range(parts)]
