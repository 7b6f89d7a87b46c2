"""Topics of events, and the indices that a contender fills from one."""

import contextlib
import json
import secrets
import subprocess
import zlib
from collections.abc import Iterator
from typing import Any

from servers import engine

Document = dict[str, Any]


def opfeed(*words: object, stdin: bytes = b"", program: str = "opfeed") -> bytes:
    done = subprocess.run([program, *map(str, words)], input=stdin, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"opfeed {words[0]}: {done.stderr.decode()[-2000:]}")
    return done.stdout


def generate(operations: int) -> list[bytes]:
    return opfeed("generate", "--operations", operations).splitlines(keepends=True)


def id_of(document: Document) -> str:
    return f"{document['organization_id']}~{document['operation_id']}"


def bucket_of(organization: str) -> int:
    return zlib.crc32(organization.encode()) % 256


class Topic:
    """One topic or several. It knows the documents that its events give, published or not."""

    def __init__(self, events: list[bytes], count: int = 1) -> None:
        self.name = ",".join(f"events-{secrets.token_hex(4)}" for _ in range(count))
        self.events = len(events)
        folded = opfeed("fold", stdin=b"".join(events)).splitlines()
        self.expected = {id_of(json.loads(line)): line for line in folded}
        with Feed(self):  # `init` makes the topic
            pass

    def publish(self, events: list[bytes]) -> "Topic":
        opfeed("publish", "--kafka-topics", self.name, stdin=b"".join(events))
        return self


class Feed(contextlib.AbstractContextManager["Feed"]):
    """New indices from `opfeed init`, so every contender has the same mapping and durability."""

    def __init__(self, topic: Topic, *options: str, program: str = "opfeed") -> None:
        self.topic = topic
        self.program = program
        self.prefix = f"bench{secrets.token_hex(4)}"
        self.options = ["--prefix", self.prefix, "--kafka-topics", topic.name, *options]
        opfeed("init", *self.options, program=program)
        self.indices = sorted(engine("GET", f"/{self.prefix}/_alias"))
        self.path = "/" + ",".join(self.indices)

    def __exit__(self, *_: object) -> None:
        engine("DELETE", self.path)

    def alias_of(self, organization: str) -> str:
        return f"/{self.prefix}-b{bucket_of(organization):03}"

    def statistic(self, group: str, name: str) -> int:
        return int(engine("GET", f"{self.path}/_stats/{group}")["_all"]["primaries"][group][name])

    def bytes_on_disk(self) -> int:
        """Once every index is one segment."""
        for step in ["_forcemerge?max_num_segments=1", "_flush", "_refresh"]:
            engine("POST", f"{self.path}/{step}")
        segments = engine("GET", f"/_cat/segments{self.path}?format=json&bytes=b")
        return sum(int(each["size"]) for each in segments)

    def documents(self) -> Iterator[Document]:
        reply = engine("POST", f"{self.path}/_search?scroll=1m", {"size": 5000, "sort": "_doc"})
        while reply["hits"]["hits"]:
            yield from (hit["_source"] for hit in reply["hits"]["hits"])
            more = {"scroll": "1m", "scroll_id": reply["_scroll_id"]}
            reply = engine("POST", "/_search/scroll", more)
        engine("DELETE", "/_search/scroll", {"scroll_id": reply["_scroll_id"]})

    def count_wrong(self) -> tuple[int, int]:
        """Documents that are missing, extra or unlike `fold`'s; and those with a wrong status."""
        unseen = dict(self.topic.expected)
        documents = statuses = 0
        for found in self.documents():
            found.pop("claims", None)
            found.pop("other_accounts", None)
            expected = json.loads(unseen.pop(id_of(found), b"{}"))
            documents += found != expected
            statuses += found.get("status") != expected.get("status")
        return documents + len(unseen), statuses + len(unseen)
