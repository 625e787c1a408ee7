"""The report's figures. Each is a mean over a configuration's seeds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from statistics import fmean, stdev
from typing import NamedTuple

from semgraft.report.charts import Chart, Style, line_chart
from semgraft.report.collect import Groups, Run
from semgraft.results.evaluations import Result
from semgraft.scoring.accuracy import Scores

_DEPTH_IN_NAME = re.compile(r"_\d+(-\d+)?$")
_FEWEST_DEPTHS = 3


class Figure(NamedTuple):
    mean: float
    deviation: float | None

    @classmethod
    def of(cls, values: list[float]) -> Figure:
        return cls(fmean(values), stdev(values) if len(values) > 1 else None)


class Row(NamedTuple):
    """One configuration on one data set, or the runs of it that have no score."""

    group: str
    training: str
    results: list[Result]
    figure: Figure | None = None
    problem: str = ""


class Depths(NamedTuple):
    """One kind of recursion."""

    chart: Chart
    counts: dict[int, int]
    accuracies: dict[str, dict[int, float]]


class Section(NamedTuple):
    """All parsers on one data set."""

    title: str
    systems: list[str]
    categories: dict[str, list[Figure]]
    counts: dict[str, int]
    overall: list[Figure]
    total: int
    depths: list[Depths]


class Bench(NamedTuple):
    """All language models on one task of `lm judge` or `lm reading`."""

    title: str
    percent: bool
    systems: list[str]
    parts: dict[str, list[tuple[Figure, tuple[float, float] | None]]]
    """Each phenomenon or predictor. A lone seed has an interval in place of a deviation."""


def overview(groups: Groups) -> list[Row]:
    rows = []
    for group, runs in groups.items():
        for results in _by_data(runs).values():
            figure = Figure.of([result.value for result in results])
            rows.append(Row(group, _training(runs), results, figure))
        failed = (run for run in runs if run.problem)
        rows += [Row(group, run.name, [], problem=run.problem) for run in failed]
    return rows


def sections(groups: Groups, styles: dict[str, Style]) -> Iterator[Section]:
    by_data: dict[tuple[str, int], dict[str, list[Scores]]] = {}
    for group, runs in groups.items():
        for title, results in _by_data(runs).items():
            if seeds := [result.scores for result in results if result.scores]:
                by_data.setdefault((title, seeds[0].total), {})[group] = seeds
    for (title, total), systems in by_data.items():
        everyone = [scores for seeds in systems.values() for scores in seeds]
        shared = [n for n in everyone[0].categories if all(n in s.categories for s in everyone)]
        categories = {
            name: [
                Figure.of([s.categories[name].accuracy for s in seeds])
                for seeds in systems.values()
            ]
            for name in shared
        }
        counts = {name: everyone[0].categories[name].total for name in shared}
        overall = [Figure.of([s.accuracy for s in seeds]) for seeds in systems.values()]
        depths = list(_depths(systems, shared, styles))
        yield Section(title, list(systems), categories, counts, overall, total, depths)


def benches(groups: Groups) -> Iterator[Bench]:
    by_task: dict[str, dict[str, list[Result]]] = {}
    for group, runs in groups.items():
        for title, results in _by_data(runs).items():
            if results[0].parts:
                by_task.setdefault(f"{results[0].metric.capitalize()} on {title}", {})[group] = (
                    results
                )
    for title, systems in by_task.items():
        everyone = [result for seeds in systems.values() for result in seeds]
        shared = [n for n in everyone[0].parts if all(n in result.parts for result in everyone)]
        parts = {name: [_part(seeds, name) for seeds in systems.values()] for name in shared}
        yield Bench(title, everyone[0].metric == "accuracy", list(systems), parts)


def _part(seeds: list[Result], name: str) -> tuple[Figure, tuple[float, float] | None]:
    first, *others = parts = [result.parts[name] for result in seeds]
    return Figure.of([part.value for part in parts]), None if others else (first.low, first.high)


def _by_data(runs: list[Run]) -> dict[str, list[Result]]:
    results: dict[str, list[Result]] = {}
    for run in runs:
        for each in run.evaluations:
            results.setdefault(each.result.title, []).append(each.result)
    return results


def _training(runs: list[Run]) -> str:
    model = next((run.model for run in runs if run.model), None)
    if model is None:
        return "from a file of predictions"
    summary = model.manifest.summary
    facts = [model.recipe.kind]
    facts += [f"{summary['rows']:,} training rows"] if "rows" in summary else []
    facts += [f"trained in {summary['seconds']:,} s"] if "seconds" in summary else []
    return ", ".join(facts)


def _depths(
    systems: dict[str, list[Scores]], categories: list[str], styles: dict[str, Style]
) -> Iterator[Depths]:
    """Categories are kept apart, as each depth has another mix of them.

    Only those that differ in the depths in their names, as `PP_3` and `PP_5-12`, are joined.
    """
    kinds: dict[str, list[str]] = {} if categories else {"all sentences": []}
    for name in categories:
        kinds.setdefault(_DEPTH_IN_NAME.sub("", name), []).append(name)
    for kind, names in kinds.items():
        _, totals = _by_depth(next(iter(systems.values())), names)
        if len(totals) < _FEWEST_DEPTHS:
            continue
        accuracies = {}
        for system, seeds in systems.items():
            correct, tried = _by_depth(seeds, names)
            accuracies[system] = {d: 100 * correct[d] / tried[d] for d in sorted(tried)}
        seeds = next(iter(systems.values()))
        counts = {depth: totals[depth] // len(seeds) for depth in sorted(totals)}
        series = {system: list(points.items()) for system, points in accuracies.items()}
        yield Depths(line_chart(kind, series, styles, "depth", counts), counts, accuracies)


def _by_depth(seeds: list[Scores], categories: list[str]) -> tuple[Counter[int], Counter[int]]:
    """How many answers are right at each depth, and how many there are."""
    correct, total = Counter[int](), Counter[int]()
    for scores in seeds:
        for part in [scores.categories[name] for name in categories] or [scores]:
            correct.update({depth: each.correct for depth, each in part.depths.items()})
            total.update({depth: each.total for depth, each in part.depths.items()})
    return correct, total
