"""The results as Markdown tables and an SVG chart."""

from collections.abc import Callable
from html import escape
from statistics import median

from trial import Result

Race = dict[str, list[Result]]
Figure = Callable[[Result], float]


def table(head: list[str], rows: list[list[str]]) -> str:
    rule = "|---|" + "--:|" * (len(head) - 1)
    return "\n".join([f"| {' | '.join(head)} |", rule, *(f"| {' | '.join(row)} |" for row in rows)])


def spread(figures: list[float], form: str) -> str:
    """The median, and the least and greatest if they differ from it as written."""
    values = sorted(figures)
    middle, least, most = (format(each, form) for each in (median(values), values[0], values[-1]))
    return middle if least == most else f"{middle} ({least}–{most})"


def figures(title: str, race: Race, columns: dict[str, tuple[Figure, str]]) -> str:
    rows = [
        [name, *(spread(list(map(figure, results)), form) for figure, form in columns.values())]
        for name, results in race.items()
    ]
    return table([title, *columns], rows)


def leads(race: Race) -> str:
    """opfeed's rate over each other's, round by round."""
    rows = [
        [
            name,
            spread(
                [own.rate / other.rate for own, other in zip(race["opfeed"], results, strict=True)],
                ".2f",
            ),
        ]
        for name, results in race.items()
        if name != "opfeed"
    ]
    return table(["opfeed's rate, over that of", "Ratio"], rows)


def race_tables(race: Race) -> list[str]:
    outcome: dict[str, tuple[Figure, str]] = {
        "Operations a second": (lambda r: r.rate, ",.0f"),
        "Writes an event": (lambda r: r.writes / r.events, ".2f"),
        "Peak MiB": (lambda r: r.peak_mib, ",.0f"),
        "With Redis": (lambda r: r.peak_mib + r.redis_bytes / 2**20, ",.0f"),
        "Wrong documents": (lambda r: r.wrong_documents, ",.0f"),
        "Wrong statuses": (lambda r: r.wrong_statuses, ",.0f"),
    }
    cpu: dict[str, tuple[Figure, str]] = {
        "Its own": (lambda r: r.micros_per_event("own"), ".1f"),
        "Engine": (lambda r: r.micros_per_event("elastic"), ".1f"),
        "Kafka": (lambda r: r.micros_per_event("kafka"), ".1f"),
        "Redis": (lambda r: r.micros_per_event("redis"), ".1f"),
    }
    return [
        figures("Contender", race, outcome),
        figures("CPU, µs an event", race, cpu),
        leads(race),
    ]


def situations_table(situations: dict[str, Result]) -> str:
    columns: dict[str, tuple[Figure, str]] = {
        "Seconds": (lambda r: r.seconds, ".1f"),
        "Events a second": (lambda r: r.events / r.seconds, ",.0f"),
        "Writes an event": (lambda r: r.writes / r.events, ".3f"),
        "Peak MiB": (lambda r: r.peak_mib, ".0f"),
        "Wrong documents": (lambda r: r.wrong_documents, ","),
    }
    return figures("Situation", {name: [each] for name, each in situations.items()}, columns)


def chart(race: Race) -> str:
    """A bar for each contender's median, with a whisker from its slowest run to its fastest."""
    left, row = 150, 32
    scale = 400 / max(result.rate for results in race.values() for result in results)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{52 + row * len(race)}" '
        'font-family="sans-serif" font-size="14" fill="#1f2933">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{left}" y="24" font-weight="bold">Operations a second</text>',
    ]
    for place, (name, results) in enumerate(race.items()):
        rates, y = sorted(result.rate for result in results), 54 + row * place
        wrong = median(result.wrong_documents / result.operations for result in results)
        label = f"{median(rates):,.0f}" + (f", with {wrong:.0%} wrong" if wrong else "")
        colour = "#1769aa" if name.startswith("opfeed") else "#a9b4bf"
        parts += [
            f'<text x="{left - 10}" y="{y + 5}" text-anchor="end">{escape(name)}</text>',
            f'<path d="M{left} {y}h{median(rates) * scale:.0f}" '
            f'stroke="{colour}" stroke-width="22"/>',
            f'<path d="M{left + rates[0] * scale:.0f} {y}H{left + rates[-1] * scale:.0f}" '
            'stroke="#1f2933" stroke-width="2"/>',
            f'<text x="{left + rates[-1] * scale + 8:.0f}" y="{y + 5}">{label}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
