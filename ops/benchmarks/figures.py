"""What a part has measured: tables whose cells hold one value a round, and targets."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

T = TypeVar("T")
Table = dict[str, dict[str, list[float]]]


class WrongResult(Exception):
    """The timed work was not done, so its figure is worth nothing."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise WrongResult(f"It is not true that {what}.")


@dataclass
class Target:
    name: str
    value: float
    bound: Literal["≤", "≥"]
    limit: float
    unit: str

    @property
    def is_met(self) -> bool:
        return self.value <= self.limit if self.bound == "≤" else self.value >= self.limit


@dataclass
class Figures:
    size: str
    machine: str
    versions: list[str] = field(default_factory=list)  # of the other programs that took part
    tables: dict[str, Table] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)

    def add(self, table: str, row: str, values: dict[str, float]) -> None:
        for column, value in values.items():
            self.tables.setdefault(table, {}).setdefault(row, {}).setdefault(column, []).append(value)

    def median(self, table: str, row: str, column: str) -> float:
        return statistics.median(self.tables[table][row][column])

    def at_most(self, limit: float, name: str, value: float, unit: str = "×") -> None:
        self.targets.append(Target(name, value, "≤", limit, unit))

    def at_least(self, limit: float, name: str, value: float, unit: str = "×") -> None:
        self.targets.append(Target(name, value, "≥", limit, unit))


def in_turn(rounds: int, rivals: Sequence[T]) -> Iterator[T]:
    """Yield each rival once a round, a different one first, so that a drift of the machine favours none."""
    for number in range(rounds):
        first = number % len(rivals)
        yield from (*rivals[first:], *rivals[:first])


def percentiles(seconds: list[float]) -> dict[str, float]:
    p99 = sorted(seconds)[math.ceil(0.99 * len(seconds)) - 1]
    return {"Median, ms": 1000 * statistics.median(seconds), "p99, ms": 1000 * p99}


def number(value: float) -> str:
    """Format a figure to three digits, which is as exact as any of them is."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{round(rounded, 3):g}"
