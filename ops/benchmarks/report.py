"""Figures as Markdown, for the terminal and for docs/performance.md."""

import statistics
from collections.abc import Iterable

from benchmarks.figures import Table, Target, number


def table(title: str, rows: Table) -> str:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    return _markdown([title, *columns], ([name, *(_cell(row.get(c)) for c in columns)] for name, row in rows.items()))


def targets(every: list[Target]) -> str:
    rows = (
        [t.name, number(t.value) + t.unit, f"{t.bound} {t.limit:g}{t.unit}", "met" if t.is_met else "**missed**"]
        for t in every
    )
    return _markdown(["Target", "Measured", "Limit", "Result"], rows)


def _cell(rounds: list[float] | None) -> str:
    if not rounds:
        return ""
    median, least, most = (number(pick(rounds)) for pick in (statistics.median, min, max))
    return median if least == most else f"{median} ({least} to {most})"


def _markdown(head: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
