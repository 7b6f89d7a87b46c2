"""Races opfeed against its last release, the engine's ceiling and three rivals."""

import argparse
import os
from pathlib import Path
from statistics import median, quantiles

import freshness
import report
import situations
import traffic
from contenders import Contender, ceiling, daemons, rival
from feeds import Document, Feed, Topic, generate
from trial import from_scratch

OUTPUT = Path("build/ingest")
RELEASE = "opfeed 0.1.0"


def program_of(name: str) -> str:
    return os.environ["RELEASED"] if name == RELEASE else "opfeed"


def load(topic: Topic, name: str, *options: str) -> tuple[list[Document], int, float]:
    """The documents as stored, in the order of arrival; the number of indices; bytes for each."""
    with Feed(topic, *options, program=program_of(name)) as feed:
        daemons()(feed)
        documents = sorted(feed.documents(), key=lambda each: each["operation_id"])
        return documents, len(feed.indices), feed.bytes_on_disk() / len(documents)


def run_race(topic: Topic, contenders: dict[str, Contender], rounds: int) -> report.Race:
    race: report.Race = {name: [] for name in contenders}
    for turn in range(rounds):  # there and back, so that a drifting machine favours nobody
        for name in reversed(contenders) if turn % 2 else contenders:
            race[name].append(from_scratch(name, topic, contenders[name], program=program_of(name)))
    return race


def with_daemons(count: int) -> dict[str, Contender]:
    return {
        "opfeed": daemons(count=count),
        RELEASE: daemons(count=count),
        "opfeed, Redis off": daemons("--redis-url", "off", count=count),
        "Kafka Streams": rival("Aggregate"),
    }


def at_half_capacity(events: list[bytes], race: report.Race, name: str) -> str:
    per_second = median(result.events / result.seconds for result in race[name]) / 2
    delays = freshness.delays_ms(events, per_second, program_of(name))
    cuts = {leg: quantiles(delays[leg], n=100, method="inclusive") for leg in delays}
    rows = [[leg, f"{cuts[leg][49]:,.0f}", f"{cuts[leg][98]:,.0f}"] for leg in cuts]
    return report.table([f"{name}, at {per_second:,.0f} events a second", "p50, ms", "p99"], rows)


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench/ingest/run", description=__doc__)
    parser.add_argument("--operations", type=int, default=100_000, help="in a race (100000)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender (3)")
    options = parser.parse_args()
    OUTPUT.mkdir(exist_ok=True)

    with (OUTPUT / "report.md").open("w") as file:

        def tell(*parts: str) -> None:
            for stream in [None, file]:
                print(*parts, sep="\n\n", end="\n\n", file=stream, flush=True)

        def race(
            title: str, topic: Topic, contenders: dict[str, Contender], rounds: int = options.rounds
        ) -> report.Race:
            results = run_race(topic, contenders, rounds)
            tell(f"{title}: {len(topic.expected):,} operations in {topic.events:,} events.")
            tell(*report.race_tables(results))
            return results

        events = generate(options.operations)
        burst = traffic.published(events)
        # These loads also warm the engine up.
        tell(f"{RELEASE}: {load(burst, RELEASE)[2]:.0f} bytes a document.")
        tell(f"Default codec: {load(burst, 'opfeed', '--index-codec', 'default')[2]:.0f} bytes.")
        documents, index_count, size = load(burst, "opfeed")
        tell(f"opfeed: {size:.0f} bytes a document.")

        banks = race("A bank's traffic", traffic.of_a_bank(events), with_daemons(2))
        (OUTPUT / "chart.svg").write_text(report.chart(banks))
        bursts = race(
            "The burst", burst, {"The ceiling": ceiling(documents, index_count)} | with_daemons(1)
        )
        for name in ["opfeed", RELEASE]:
            tell(at_half_capacity(events, bursts, name))
        upserts = {
            f"{kind.title()} upsert": rival("Upserts", kind) for kind in ["painless", "plain"]
        }
        small = traffic.published(generate(options.operations // 5))
        race("Upserts", small, {"opfeed": daemons()} | upserts)
        tell(report.situations_table(situations.run_all(options.operations)))
        backlog = traffic.of_a_bank(generate(options.operations * 3))
        race("A longer backlog", backlog, dict.fromkeys(["opfeed", RELEASE], daemons(count=2)), 1)


if __name__ == "__main__":
    main()
