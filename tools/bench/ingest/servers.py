"""The stack that `run` has started."""

import contextlib
import http.client
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

SERVERS = ["elastic", "kafka", "redis"]


def folder() -> Path:
    return Path(os.environ["STACK_FOLDER"])


def engine(method: str, path: str, body: object = None) -> Any:
    """Bytes are sent as they are, and anything else as JSON."""
    if body is not None and not isinstance(body, bytes):
        body = json.dumps(body).encode()
    address = urlsplit(os.environ["OPFEED_ELASTIC_URL"]).netloc
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        connection.request(method, path, body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        text = reply.read()
    if reply.status != 200:
        raise RuntimeError(f"{method} {path}: {reply.status} {text[:500]!r}")
    return json.loads(text)


def redis(*words: str) -> str:
    command = ["redis-cli", "-u", os.environ["OPFEED_REDIS_URL"], *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def redis_bytes() -> int:
    return int(redis("INFO", "memory").split("used_memory:")[1].split()[0])


def cpu_seconds(server: str) -> float:
    pid = int((folder() / f"{server}.pid").read_text())
    user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def await_quiet() -> None:
    """So that one run's merges and unwritten pages are not charged to the next."""
    while engine("GET", "/_cat/nodes?h=merges.current&format=json")[0]["merges.current"] != "0":
        time.sleep(0.2)
    os.sync()
