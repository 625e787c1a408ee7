"""A sweep's results over seeds: means, deviations and paired tests."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from semgraft.experiments.sweep.jobs import Job
from semgraft.io.tables import Table, write_table
from semgraft.results.evaluations import Result, read_result
from semgraft.scoring.paired import paired_p_value


class Row(NamedTuple):
    """One configuration on one data set."""

    name: str
    data: str
    results: dict[int, Result]
    """By seed."""
    planned: int
    """How many seeds were asked for."""

    @property
    def metric(self) -> str:
        return next((result.metric for result in self.results.values()), "")

    @property
    def values(self) -> list[float]:
        return [result.value for result in self.results.values()]


def mean_and_deviation(values: Sequence[float]) -> tuple[float | None, float | None]:
    """The sample deviation needs two values."""
    mean = statistics.fmean(values) if values else None
    return mean, statistics.stdev(values) if len(values) > 1 else None


def summarise(jobs: Sequence[Job], out: Path) -> list[Row]:
    found: dict[tuple[str, str, int | None], dict[int, Path]] = {}
    for job in jobs:
        for data, path in job.result_paths(out).items():
            found.setdefault((job.name, data, job.evaluate_limit), {})[job.seed] = path
    rows = []
    for (name, data, _), paths in found.items():
        results = {seed: read_result(path) for seed, path in paths.items() if path.exists()}
        rows.append(Row(name, next((r.title for r in results.values()), data), results, len(paths)))
    return rows


def results_table(rows: Sequence[Row]) -> Table:
    table: Table = [["run", "data", "metric", "seeds", "failed", "mean", "deviation"]]
    for row in rows:
        seeds = len(row.results), row.planned - len(row.results)
        table.append([row.name, row.data, row.metric, *seeds, *mean_and_deviation(row.values)])
    return table


def categories_table(rows: Sequence[Row]) -> Table:
    table: Table = [["run", "data", "category", "mean", "deviation"]]
    for row in rows:
        seeds = [_by_category(result) for result in row.results.values()]
        for category in seeds[0] if seeds else ():
            values = [each[category] for each in seeds]
            table.append([row.name, row.data, category, *mean_and_deviation(values)])
    return table


def _by_category(result: Result) -> dict[str, float]:
    if result.scores:
        return {name: each.accuracy for name, each in result.scores.categories.items()}
    return {name: part.value for name, part in result.parts.items()}


def comparisons_table(rows: Sequence[Row]) -> Table:
    """Each two runs on the same data, by paired t-tests over their seeds and over the examples."""
    table: Table = [
        ["first", "second", "data", "metric", "difference", "p over seeds", "p over examples"]
    ]
    for first, second in combinations([row for row in rows if row.results], 2):
        metrics = sorted({first.metric, second.metric})
        if first.data != second.data or len({m.removeprefix("oracle ") for m in metrics}) > 1:
            continue
        seeds = sorted(first.results.keys() & second.results.keys())
        by_seed = ([row.results[seed].value for seed in seeds] for row in (first, second))
        tests = paired_p_value(*by_seed), paired_p_value(_by_example(first), _by_example(second))
        difference = statistics.fmean(first.values) - statistics.fmean(second.values)
        shown = [None if p is None else f"{p:.2g}" for p in tests]
        table.append(
            [first.name, second.name, first.data, " and ".join(metrics), difference, *shown]
        )
    return table


def _by_example(row: Row) -> list[float]:
    """The share of seeds that get each example right."""
    answers = zip(*(result.correct for result in row.results.values()), strict=True)
    return [marks.count("1") / len(marks) for marks in answers]


def write_tables(rows: Sequence[Row], out: Path) -> None:
    write_table(results_table(rows), out / "results")
    write_table(categories_table(rows), out / "categories")
    write_table(comparisons_table(rows), out / "comparisons")
