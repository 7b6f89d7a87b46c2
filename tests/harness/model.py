"""docs/consolidation.md once more, written naively over whole sets of events.

It shares no code and no merge with opfeed, and knows a field of each kind.
"""

from datetime import UTC, datetime

TIERS = {"scheduled": 0, "processing": 1, "on_hold": 1, "declined": 2, "cancelled": 2}
TIERS |= {"expired": 2, "posted": 3, "returned": 4, "reversed": 4}
FIELDS = ["direction", "amount", "comment", "hidden", "posted_at", "created_at"]


def stamp(event):
    return event["version"], event["occurred_at"]


def greatest_each(events, group, order):
    groups = {group(event) for event in events}
    return [max((e for e in events if group(e) == each), key=order) for each in groups]


def by_source(event):
    return event["source"]


def value_order(event, field):
    value = event.get(field)
    if value is None:
        return (0,)
    return (1, value["currency"], value["value"]) if field == "amount" else (1, value)


def status_order(event):
    return *stamp(event), event["status"], event.get("status_reason", "")


def decide_status(ordinary, corrections, rank):
    candidates = ordinary
    if corrections:
        top = max(corrections, key=lambda e: (e["occurred_at"], e["source"]))
        candidates = [top] + [
            e
            for e in ordinary
            if (
                stamp(e) > stamp(top)
                if e["source"] == top["source"]
                else e["occurred_at"] > top["occurred_at"] or rank(e) > rank(top)
            )
        ]
    if not candidates:
        return {}
    tier = max(TIERS[e["status"]] for e in candidates)
    highest = [e for e in candidates if TIERS[e["status"]] == tier]
    finalists = greatest_each(highest, by_source, status_order)
    finalists.sort(key=lambda e: (rank(e), e["occurred_at"], e["source"]))
    verdict = {"status": finalists[-1]["status"]}
    for each in finalists:
        if each["status"] == verdict["status"] and "status_reason" in each:
            verdict["status_reason"] = each["status_reason"]
    return verdict


def shown(field, value):
    if field.endswith("_at"):
        return datetime.fromtimestamp(value / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    if field == "amount":
        return value | {"value": f"{value['value']}.00", "scaled": value["value"] * 10000}
    return value


def fold(events, priorities):
    """One operation's document, less its ids; None if it has none."""

    def rank(event, field="status"):
        sources = priorities.get(field, priorities.get("default", []))
        return -sources.index(event["source"]) if event["source"] in sources else -99

    if any(e.get("erase") for e in events):
        return {"erased": True, "visible": False}
    events = [e for e in events if e.keys() & {"status", "clear", "retract", *FIELDS}]
    if not events:
        return None
    retractions = greatest_each([e for e in events if e.get("retract")], by_source, stamp)
    kept = [
        e
        for e in events
        if not any(r["source"] == e["source"] and stamp(e) < stamp(r) for r in retractions)
    ]
    ordinary = [e for e in kept if "status" in e and not e.get("correction")]
    ordinary = greatest_each(ordinary, lambda e: (e["source"], e["status"]), status_order)
    corrections = greatest_each([e for e in kept if e.get("correction")], by_source, status_order)
    settled = {e["source"] for e in ordinary + corrections if TIERS[e["status"]] >= 3}

    document = decide_status(ordinary, corrections, rank)
    standing = retractions + ordinary + corrections
    for field in FIELDS:
        claims = [e for e in kept if field in e or field in e.get("clear", [])]
        claims = greatest_each(claims, by_source, lambda e, f=field: (stamp(e), value_order(e, f)))
        standing += claims
        claims.sort(
            key=lambda e, f=field: (
                rank(e, f),
                f == "amount" and e["source"] in settled,
                e["occurred_at"],
                e["source"],
            )
        )
        if claims and field in claims[-1]:
            document[field] = claims[-1][field]
    earliest = min(e["occurred_at"] for e in events)
    document.setdefault("created_at", min(earliest, document.get("posted_at", earliest)))
    document["updated_at"] = max(e["occurred_at"] for e in standing)
    whole = {"status", "amount", "direction"} <= document.keys()
    document["visible"] = whole and not document.get("hidden")
    return {field: shown(field, value) for field, value in document.items()}
