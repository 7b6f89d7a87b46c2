"""Compares a large feed with `fold`, without holding its documents."""

import json

from harness.feed import key_of


def digest(document):
    document.pop("claims", None)
    return hash(json.dumps(document, sort_keys=True))


def audit(feed):
    folded = feed("fold", stdin="".join(feed.sent)).stdout.split("\n")[:-1]
    expected = {key_of(each): digest(each) for each in map(json.loads, folded)}
    wrong = 0
    for hit in feed.hits():
        wrong += expected.pop(key_of(hit["_source"]), None) != digest(hit["_source"])
    return {"documents": len(folded), "lost": len(expected), "wrong": wrong}
