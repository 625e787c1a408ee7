"""The one table of systems by seeds: means, deviations and tests of their differences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from semgraft.errors import unknown_name
from semgraft.io.tables import Bold, Cell, Table, to_csv, to_latex, to_markdown
from semgraft.scoring.significance import holm, p_over_sentences_and_seeds

ALPHA = 0.05
Shares = NDArray[np.float64]
"""The numerator and the denominator of each sentence's score: [seeds, sentences, 2]."""


class Score(NamedTuple):
    """One seed in one category, which has `total` sentences."""

    value: float
    total: int = 0


class Figure(Struct, frozen=True):
    """One system in one category."""

    seeds: list[float]
    mean: float
    deviation: float | None
    """The sample deviation, which needs two seeds."""
    best: bool = False
    p: dict[str, float] = {}
    """Against each other system, corrected for all the tests of the table."""

    @classmethod
    def of(cls, values: Iterable[float]) -> Figure:
        seeds = list(values)
        return cls(seeds, fmean(seeds), stdev(seeds) if len(seeds) > 1 else None)

    def __str__(self) -> str:
        return f"{self.mean:.1f}" + ("" if self.deviation is None else f" ± {self.deviation:.1f}")


class Line(Struct, frozen=True):
    category: str
    total: int
    systems: dict[str, Figure]

    @classmethod
    def of(cls, category: str, total: int, seeds: Mapping[str, Iterable[float]]) -> Line:
        figures = {name: Figure.of(values) for name, values in seeds.items()}
        least = max(figure.mean for figure in figures.values()) - 1e-7
        marked = {name: replace(own, best=own.mean > least) for name, own in figures.items()}
        return cls(category, total, marked)

    def p_against_best(self, name: str) -> float | None:
        own = self.systems[name]
        leaders = [other for other, figure in self.systems.items() if figure.best]
        return None if own.best else max(own.p[leader] for leader in leaders)


class Comparison(Struct, frozen=True):
    """What `compare` found. `lines` has each category and, last, all the sentences."""

    metric: str
    lines: list[Line]

    def to(self, format: str) -> str:
        """The table as `md`, `tex` or `csv`."""
        if format == "csv":
            return to_csv(self._numbers())
        if format not in ("md", "tex"):
            raise unknown_name("table format", format, ["md", "tex", "csv"])
        return (to_markdown if format == "md" else to_latex)(self._cells())

    @property
    def caption(self) -> str:
        seeds = (f"{name}: {len(own.seeds)}" for name, own in self.lines[-1].systems.items())
        return (
            f"{self.metric}, as the mean ± deviation over seeds ({', '.join(seeds)}). The best is "
            f"in bold, and † is below it at p < {ALPHA}, in paired tests with Holm's correction. "
            "p is the best system's largest against any other."
        )

    def _cells(self) -> Table:
        table: Table = [[self.metric, "n", *self.lines[0].systems, "p"]]
        for line in self.lines:
            row: list[Cell] = [line.category, line.total]
            for name, own in line.systems.items():
                p = line.p_against_best(name)
                row.append(Bold(own) if p is None else str(own) + "†" * (p < ALPHA))
            best = next(own for own in line.systems.values() if own.best)
            p = max(best.p.values(), default=None)
            table.append([*row, None if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"])
        return table

    def _numbers(self) -> Table:
        columns = ("mean", "deviation", "best", "p")
        names = [f"{name} {column}" for name in self.lines[0].systems for column in columns]
        table: Table = [["category", "n", *names]]
        for line in self.lines:
            row: list[Cell] = [line.category, line.total]
            for name, own in line.systems.items():
                p = line.p_against_best(name)
                row += [own.mean, own.deviation, own.best, None if p is None else f"{p:.3g}"]
            table.append(row)
        return table


def tabulate(systems: Mapping[str, Sequence[Mapping[str, Score]]]) -> list[Line]:
    """A line for each category that any seed of any system has a score in."""
    values, totals = defaultdict[str, dict[str, list[float]]](dict), dict[str, int]()
    for system, seeds in systems.items():
        for category, score in (pair for seed in seeds for pair in seed.items()):
            values[category].setdefault(system, []).append(score.value)
            totals.setdefault(category, score.total)
    return [Line.of(category, totals[category], own) for category, own in values.items()]


def tested(shares: Mapping[str, Shares], categories: Mapping[str, list[int]]) -> list[Line]:
    """The table of some categories, each with its sentences' places, and of every pair's test."""
    lines, tests = [], {}
    for at, (category, rows) in enumerate(categories.items()):
        scores = {name: _scores(own[:, rows]) for name, own in shares.items()}
        means = {n: [round(100 * float(s.mean()), 9) for s in own] for n, own in scores.items()}
        lines.append(Line.of(category, len(rows), means))
        for a, b in combinations(shares, 2):
            tests[at, a, b] = p_over_sentences_and_seeds(scores[a], scores[b])
    for (at, a, b), corrected in zip(tests, holm([*tests.values()]), strict=True):
        lines[at].systems[a].p[b] = lines[at].systems[b].p[a] = corrected
    return lines


def _scores(shares: Shares) -> NDArray[np.float64]:
    """A value for each seed and sentence, whose mean over the sentences is the seed's score.

    An F-score is a ratio of sums, so a sentence's value is its first-order effect on that ratio.
    For accuracy this is 1 or 0.
    """
    above, below = shares[..., 0], shares[..., 1]
    size = np.maximum(below.mean(1, keepdims=True), 1e-9)
    score = above.mean(1, keepdims=True) / size
    return np.asarray(score + (above - score * below) / size).round(12)
