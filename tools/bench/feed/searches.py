"""searches.py ROUNDS [EARLIER PREFIX]: times each kind of text in searches.txt through `serve`.

EARLIER is another build, and PREFIX is that of its feed.
"""

import json
import re
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from urllib.parse import quote

from serving import LARGEST, Server, cells, serving, with_warm_up


@dataclass
class Kind:
    name: str
    parameters: str
    compared: bool
    queries: list[tuple[str, str]]
    times: list[float] = field(default_factory=list)
    earlier_times: list[float] = field(default_factory=list)


def read_kinds() -> list[Kind]:
    text = Path(__file__).with_suffix(".txt").read_text("utf-8")
    text = text.replace("{year}", str(date.today().year - 1))
    sections = re.findall(r"^## (.*) \| (\S+)( earlier)?\n((?:.+\n)+)", text, re.MULTILINE)
    return [
        Kind(name, parameters, bool(compared), re.findall("(.*) => (.*)", lines))
        for name, parameters, compared, lines in sections
    ]


def holds(body: bytes, pattern: str) -> bool:
    rows = json.dumps(json.loads(body)["operations"], ensure_ascii=False, separators=(",", ":"))
    return bool(re.search(pattern, rows, re.IGNORECASE))


def measure(kinds: list[Kind], rounds: int, server: Server, earlier: Server | None) -> set[str]:
    """Returns the queries that missed."""
    missed = set()
    for number in with_warm_up(rounds):
        for kind in kinds:
            lap, place = divmod(number, len(kind.queries))
            typed, pattern = kind.queries[place]
            turns = [(server, kind.times)]
            if earlier and kind.compared:
                turns.insert(lap % 2, (earlier, kind.earlier_times))
            for asked, times in turns:
                ms, body = asked.timed(f"{LARGEST}/operations?{kind.parameters}&q={quote(typed)}")
                if number >= 0:
                    times.append(ms)
                if not holds(body, pattern):
                    missed.add(typed)
    return missed


def main() -> None:
    kinds = read_kinds()
    with ExitStack() as stack:
        server = stack.enter_context(serving())
        earlier = None
        if sys.argv[2:]:
            earlier = stack.enter_context(serving(sys.argv[2], OPFEED_PREFIX=sys.argv[3]))
        missed = measure(kinds, int(sys.argv[1]), server, earlier)
    print("| Typed | p50, ms | p99, ms | Earlier, p50 | Earlier, p99 |\n|---|--:|--:|--:|--:|")
    for kind in kinds:
        print(f"| {kind.name} | {cells(kind.times)} | {cells(kind.earlier_times)} |")
    if missed:
        print(f"\nThese found no right row, so their times mean nothing: {sorted(missed)}")


if __name__ == "__main__":
    main()
