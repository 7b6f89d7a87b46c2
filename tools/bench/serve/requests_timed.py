"""A query through the API and straight at the engine, by turns; then beside a flooding client."""

import http.client
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median, quantiles
from urllib.parse import quote, urlsplit

API = sys.argv[1]
ROUNDS = 2000
FEED = "/v1/organizations/org-1/operations"
QUERIES = {
    "First page": ("", []),
    "Words": (f"?q={quote('аренда офиса')}", ["аренда офиса"]),
    "A page of 100": ("?limit=100", ["--limit", "100"]),
}

Timer = Callable[[], float]


def timer(url: str, path: str, body: bytes | None, headers: dict[str, str]) -> Timer:
    """Milliseconds for one request, on a connection that stays open."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def once() -> float:
        start = time.perf_counter()
        connection.request("POST" if body else "GET", path, body, headers)
        reply = connection.getresponse()
        text = reply.read()
        spent = time.perf_counter() - start
        if reply.status != 200 or b"operation_id" not in text:
            raise RuntimeError(f"{path}: {reply.status} {text[:300]!r}")
        return spent * 1000

    return once


def through_api(query: str) -> Timer:
    return timer(API, FEED + query, None, {"Authorization": "Bearer reader"})


def straight(words: list[str]) -> Timer:
    command = ["opfeed", "search", "--org", "org-1", "--print-query", *words]
    printed = subprocess.run(command, check=True, capture_output=True)
    [path] = re.findall(r"/\S+/_search\S*", printed.stderr.decode())
    headers = {"Content-Type": "application/json"}
    return timer(os.environ["OPFEED_ELASTIC_URL"], path, printed.stdout, headers)


def p99(times: list[float]) -> float:
    return quantiles(times, n=100)[98]


def overhead() -> None:
    print("| Query | Engine, p50 | API, p50 | Added | Engine, p99 | API, p99 |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (query, words) in QUERIES.items():
        engine, api = straight(words), through_api(query)
        pairs = [(engine(), api()) for _ in range(2 * ROUNDS)][ROUNDS:]  # the JVM compiles first
        own, whole = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        row = [median(own), median(whole), median(whole) - median(own), p99(own), p99(whole)]
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in row)} |")


def paced(seconds: int) -> list[float]:
    ask, times = through_api(""), []
    for _ in range(seconds * 100):
        times.append(ask())
        time.sleep(max(0.01 - times[-1] / 1000, 0))
    return times


def flooded(token: str, seconds: int) -> tuple[list[float], int, int]:
    """The reader's times, and how many of the flood's requests were sent and refused."""
    command = ["wrk", "-t1", "-c64", f"-d{seconds}", "-H", f"Authorization: Bearer {token}"]
    with subprocess.Popen([*command, API + FEED], stdout=subprocess.PIPE, text=True) as flood:
        times = paced(seconds)
        said = flood.communicate()[0]
    sent, refused = re.findall(r"(\d+) requests in", said), re.findall(r"responses: (\d+)", said)
    return times, int(sent[0]), sum(map(int, refused))


def fairness() -> None:
    quiet: list[float] = []
    floods: dict[str, list[tuple[list[float], int, int]]] = {"limited": [], "usual": []}
    for _ in range(3):
        quiet += paced(8)
        for token, runs in floods.items():
            runs.append(flooded(token, 8))
    print("\n| Beside | p50 | p99 | Its requests | Refused |\n|---|--:|--:|--:|--:|")
    print(f"| nobody | {median(quiet):.2f} | {p99(quiet):.2f} | | |")
    for token, runs in floods.items():
        times = [each for run in runs for each in run[0]]
        counts = f"{sum(run[1] for run in runs):,} | {sum(run[2] for run in runs):,}"
        print(f"| a flood, {token} | {median(times):.2f} | {p99(times):.2f} | {counts} |")


if __name__ == "__main__":
    overhead()
    fairness()
