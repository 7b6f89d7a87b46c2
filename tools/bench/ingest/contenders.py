"""The ways of filling a feed. Each returns when the engine has acknowledged its last write."""

import json
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from feeds import Document, Feed, bucket_of, id_of
from servers import engine

BULK = 2000  # opfeed's default
REQUESTS = 3  # one more than the cores, so that the engine never waits


@dataclass
class Usage:
    cpu_seconds: float
    peak_mib: float


Contender = Callable[[Feed], Usage]


def run_processes(commands: list[list[str]]) -> Usage:
    # A child of this process would start with this process's memory as its peak.
    timed = [["/usr/bin/time", "-f", "%U %S %M", *command] for command in commands]
    usage = Usage(0, 0)
    for process in [subprocess.Popen(each, stderr=subprocess.PIPE, text=True) for each in timed]:
        log = process.communicate()[1]
        if process.returncode:
            raise RuntimeError(log[-3000:])
        user, system, kib = map(float, log.splitlines()[-1].split())
        usage.cpu_seconds += user + system
        usage.peak_mib += kib / 1024
    return usage


def daemons(*options: str, count: int = 1) -> Contender:
    return lambda feed: run_processes(
        [[feed.program, "run", "--drain", *feed.options, *options]] * count
    )


def rival(*main: str) -> Contender:
    script = (Path(__file__).parent / "rivals/merge.painless").read_text()
    engine("PUT", "/_scripts/merge", {"script": {"lang": "painless", "source": script}})

    def run(feed: Feed) -> Usage:
        properties = {
            "topic": feed.topic.name,
            "events": feed.topic.events,
            "group": feed.prefix,
            "indices": ",".join(feed.indices),
            "bulk": BULK,
            "requests": REQUESTS,
            "org.slf4j.simpleLogger.defaultLogLevel": "error",
        }
        defined = [f"-D{name}={value}" for name, value in properties.items()]
        return run_processes([["java", "-Xmx384m", "-XX:+UseSerialGC", *defined, *main]])

    return run


def ceiling(documents: list[Document], index_count: int) -> Contender:
    """The bulks are made beforehand, all but the generation's name."""

    def pair(document: Document) -> str:
        organization = document["organization_id"]
        index = f"\0{bucket_of(organization) % index_count:03}"
        address = f'"_index":"{index}","_id":"{id_of(document)}","routing":"{organization}"'
        text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
        return f'{{"create":{{{address}}}}}\n{text}\n'

    starts = range(0, len(documents), BULK)
    bulks = ["".join(map(pair, documents[start : start + BULK])).encode() for start in starts]

    def run(feed: Feed) -> Usage:
        def send(bulk: bytes) -> None:
            named = bulk.replace(b"\0", feed.indices[0].removesuffix("000").encode())
            if errors := engine("POST", "/_bulk?filter_path=items.*.error", named):
                raise RuntimeError(errors["items"][0])

        before = time.process_time()
        with ThreadPoolExecutor(REQUESTS) as pool:
            list(pool.map(send, bulks))
        return Usage(time.process_time() - before, 0)

    return run
