"""How long a change takes to reach each of 1,000 open streams."""

import asyncio
import json
import os
import subprocess
import sys
import time
from statistics import quantiles
from urllib.parse import urlsplit

STREAMS, ORGANIZATIONS = 1000, 200
PER_SECOND, PAYMENTS = 200, 6000

Arrivals = list[tuple[int, float]]  # a payment's number, and when a stream had it


async def listen(number: int, ready: asyncio.Barrier, arrivals: Arrivals) -> None:
    api = urlsplit(sys.argv[1])
    reader, writer = await asyncio.open_connection(api.hostname, api.port)
    path = f"/v1/organizations/live-{number % ORGANIZATIONS}/changes"
    writer.write(f"GET {path} HTTP/1.0\r\nAuthorization: Bearer reader\r\n\r\n".encode())
    await reader.readuntil(b"event: ready")
    await ready.wait()
    for _ in range(PAYMENTS // ORGANIZATIONS):
        await reader.readuntil(b"event: operation\ndata: ")
        arrivals.append((int(json.loads(await reader.readline())["operation_id"]), time.time()))
    writer.close()


def payment(number: int) -> bytes:
    event = {
        "organization_id": f"live-{number % ORGANIZATIONS}",
        "operation_id": str(number),
        "source": "core",
        "occurred_at": int(time.time() * 1000),
        "status": "posted",
        "direction": "debit",
        "amount": {"value": "1", "currency": "USD"},
    }
    return json.dumps(event).encode() + b"\n"


async def publish(ready: asyncio.Barrier) -> float:
    """Returns when the first payment was due."""
    with subprocess.Popen(["opfeed", "publish"], bufsize=0, stdin=subprocess.PIPE) as publisher:
        assert publisher.stdin
        await ready.wait()
        start = time.time()
        for number in range(PAYMENTS):
            await asyncio.sleep(start + number / PER_SECOND - time.time())
            publisher.stdin.write(payment(number))
    return start


def times_of_changes() -> dict[int, float]:
    topic = os.environ["OPFEED_PREFIX"] + ".changes"
    command = ["kcat", "-Cqe", "-b", os.environ["OPFEED_KAFKA_BROKERS"], "-t", topic]
    listed = subprocess.check_output([*command, "-f", "%k~%T\n"], text=True).splitlines()
    parts = [line.split("~") for line in listed if line.startswith("live-")]
    return {int(number): int(ms) / 1000 for _, number, ms in parts}


def tell(name: str, delays: list[float]) -> None:
    ms = quantiles([each * 1000 for each in delays], n=100)
    print(f"{name}: p50 {ms[49]:.0f} ms, p99 {ms[98]:.0f} ms, of {len(delays):,} deliveries")


async def main() -> None:
    arrivals: Arrivals = []
    ready = asyncio.Barrier(STREAMS + 1)
    async with asyncio.timeout(120), asyncio.TaskGroup() as tasks:
        for number in range(STREAMS):
            tasks.create_task(listen(number, ready, arrivals))
        start = await publish(ready)
    changed = times_of_changes()
    tell("From the change", [at - changed[number] for number, at in arrivals])
    tell("From the event", [at - start - number / PER_SECOND for number, at in arrivals])


if __name__ == "__main__":
    asyncio.run(main())
