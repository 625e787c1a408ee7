"""A sweep's results over seeds: means, deviations and paired tests."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from semgraft.experiments.sweep.jobs import Job
from semgraft.io.tables import Table, write_table
from semgraft.results.evaluations import Result, is_stored, read_result
from semgraft.scoring.seeds import Figure, tabulate
from semgraft.scoring.significance import holm, paired_p_value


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


def read_rows(jobs: Sequence[Job], out: Path) -> list[Row]:
    found: dict[tuple[str, str, int | None], dict[int, Path]] = {}
    for job in jobs:
        for data, path in job.result_paths(out).items():
            found.setdefault((job.name, data, job.evaluate_limit), {})[job.seed] = path
    rows = []
    for (name, data, _), paths in found.items():
        results = {seed: read_result(path) for seed, path in paths.items() if is_stored(path)}
        rows.append(Row(name, next((r.title for r in results.values()), data), results, len(paths)))
    return rows


def write_tables(rows: Sequence[Row], out: Path) -> None:
    write_table(results_table(rows), out / "results")
    write_table(_categories_table(rows), out / "categories")
    write_table(_comparisons_table(rows), out / "comparisons")


def results_table(rows: Sequence[Row]) -> Table:
    table: Table = [["run", "data", "metric", "seeds", "failed", "mean", "deviation"]]
    for row in rows:
        seeds = len(row.results), row.planned - len(row.results)
        figure = Figure.of(row.values) if row.results else None
        spread = (figure.mean, figure.deviation) if figure else (None, None)
        table.append([row.name, row.data, row.metric, *seeds, *spread])
    return table


def _categories_table(rows: Sequence[Row]) -> Table:
    table: Table = [["run", "data", "category", "mean", "deviation"]]
    for name, data, results, _ in rows:
        for line in tabulate({name: [result.by_part() for result in results.values()]}):
            figure = line.systems[name]
            table.append([name, data, line.category, figure.mean, figure.deviation])
    return table


def _comparisons_table(rows: Sequence[Row]) -> Table:
    """Each two runs on the same data, by paired t-tests over their seeds and over the examples.

    Perplexities over different tokens are left out.
    """
    table: Table = []
    tests = []
    for first, second in combinations([row for row in rows if row.results], 2):
        metrics = sorted({first.metric, second.metric})
        if first.data != second.data or len({m.removeprefix("oracle ") for m in metrics}) > 1:
            continue
        if len({r.tokens for row in (first, second) for r in row.results.values()} - {0}) > 1:
            continue
        seeds = sorted(first.results.keys() & second.results.keys())
        by_seed = ([row.results[seed].value for seed in seeds] for row in (first, second))
        tests.append((paired_p_value(*by_seed), paired_p_value(*map(_by_example, (first, second)))))
        difference = fmean(first.values) - fmean(second.values)
        table.append([first.name, second.name, first.data, " and ".join(metrics), difference])
    for column in zip(*tests, strict=True):
        corrected = iter(holm([p for p in column if p is not None]))
        for cells, p in zip(table, column, strict=True):
            cells.append(None if p is None else f"{next(corrected):.2g}")
    header = "first", "second", "data", "metric", "difference", "p over seeds", "p over examples"
    return [[*header], *table]


def _by_example(row: Row) -> list[float]:
    """The share of seeds that get each example right."""
    answers = zip(*(result.correct for result in row.results.values()), strict=True)
    return [marks.count("1") / len(marks) for marks in answers]
