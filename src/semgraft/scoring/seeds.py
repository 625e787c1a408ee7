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
    found = defaultdict[str, dict[str, list[Score]]](dict)
    for system, seeds in systems.items():
        for category, score in (pair for seed in seeds for pair in seed.items()):
            found[category].setdefault(system, []).append(score)
    lines = []
    for category, scores in found.items():
        figures = {name: Figure.of(score.value for score in own) for name, own in scores.items()}
        highest = max(figure.mean for figure in figures.values())
        figures = {name: replace(f, best=f.mean > highest - 1e-7) for name, f in figures.items()}
        lines.append(Line(category, next(iter(scores.values()))[0].total, figures))
    return lines


def tested(shares: Mapping[str, Shares], categories: Mapping[str, list[int]]) -> list[Line]:
    """The table of some categories, each with its sentences' places, and of every pair's test."""
    scored = {
        name: {category: _scores(own[:, rows]) for category, rows in categories.items()}
        for name, own in shares.items()
    }
    lines = tabulate({name: _by_seed(own) for name, own in scored.items()})
    tests = [(line, *pair) for line in lines for pair in combinations(shares, 2)]
    sides = ((scored[a][line.category], scored[b][line.category]) for line, a, b in tests)
    raw = [p_over_sentences_and_seeds(*pair) for pair in sides]
    for (line, a, b), corrected in zip(tests, holm(raw), strict=True):
        line.systems[a].p[b] = line.systems[b].p[a] = corrected
    return lines


def _by_seed(categories: Mapping[str, NDArray[np.float64]]) -> list[dict[str, Score]]:
    columns = (
        [Score(round(100 * float(seed.mean()), 9), len(seed)) for seed in seeds]
        for seeds in categories.values()
    )
    return [dict(zip(categories, row, strict=True)) for row in zip(*columns, strict=True)]


def _scores(shares: Shares) -> NDArray[np.float64]:
    """A value for each seed and sentence, whose mean over the sentences is the seed's score.

    An F-score is a ratio of sums, so a sentence's value is its first-order effect on that ratio.
    For accuracy this is 1 or 0.
    """
    above, below = shares[..., 0], shares[..., 1]
    size = np.maximum(below.mean(1, keepdims=True), 1e-9)
    score = above.mean(1, keepdims=True) / size
    return np.asarray(score + (above - score * below) / size).round(12)
