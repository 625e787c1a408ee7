"""The report's figures, as tables and charts. Each is a mean over a configuration's seeds."""

from __future__ import annotations

import base64
import operator
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from semgraft.draw import charts
from semgraft.errors import InputError
from semgraft.report.collect import Groups, Run, Scored
from semgraft.results.evaluations import Result
from semgraft.scoring.accuracy import recursion_depth
from semgraft.scoring.measures import Outcome, measure
from semgraft.scoring.pairing import grouped, paired
from semgraft.scoring.seeds import Figure, Line, Score, tabulate

_DEPTH_IN_NAME = re.compile(r"_\d+(-\d+)?$")
_ALL = "all sentences"
_FEWEST_DEPTHS = 3
_MOST_COUNTS = 12
_NOT_CURVES = ("epoch", "examples")


class Style(NamedTuple):
    """A run has one colour and one marker throughout the page."""

    colour: str
    glyph: str
    oracle: bool


class Chart(NamedTuple):
    """The title and the legend are left to the page, where they wrap and stay text."""

    title: str
    names: list[str]
    address: str
    lines: Sequence[Line]


class Row(NamedTuple):
    """One configuration on one data set, or the runs of it that have no score."""

    group: str
    training: str
    results: list[Result]
    figure: Figure | None = None
    problem: str = ""


class Section(NamedTuple):
    """All parsers on one data set, or all language models on one task of the bench."""

    first: Result
    systems: dict[str, list[Result]]
    lines: list[Line]
    depths: list[Chart]


def styles(groups: Groups) -> dict[str, Style]:
    found = {}
    for number, (group, runs) in enumerate(groups.items()):
        colour, marker = charts.style(number)
        oracle = any(run.model.manifest.summary.get("oracle") for run in runs if run.model)
        found[group] = Style(colour, charts.MARKERS[marker], oracle)
    return found


def overview(groups: Groups) -> list[Row]:
    rows = []
    for group, runs in groups.items():
        for seeds in _by_data(runs).values():
            results = [each.result for each in seeds]
            figure = Figure.of([result.value for result in results])
            rows.append(Row(group, _training(runs), results, figure))
        failed = (run for run in runs if run.problem)
        rows += [Row(group, run.name, [], problem=run.problem) for run in failed]
    return rows


def sections(groups: Groups) -> Iterator[Section]:
    by_task = defaultdict[tuple[str, str, int], dict[str, list[Scored]]](dict)
    for group, runs in groups.items():
        for title, seeds in _by_data(runs).items():
            by_task[title, seeds[0].result.metric, len(seeds[0].result.correct)][group] = seeds
    for scored in by_task.values():
        systems = {name: [each.result for each in seeds] for name, seeds in scored.items()}
        first = next(iter(systems.values()))[0]
        lines = tabulate({name: [r.by_part() for r in own] for name, own in systems.items()})
        if lines and first.scores:
            whole = {name: [result.value for result in own] for name, own in systems.items()}
            lines.append(Line.of("overall", first.scores.total, whole))
        if (depths := _depth_charts(scored, groups)) or lines:
            yield Section(first, systems, lines, depths)


def curves(groups: Groups) -> list[Chart]:
    """A chart of each thing that training logged, for the first seed of each configuration."""
    panels = defaultdict[str, dict[str, list[Sequence[float]]]](dict)
    for group, runs in groups.items():
        for record in next((run.model.metrics() for run in runs if run.model), []):
            for name, value in record.items():
                if name not in _NOT_CURVES and value is not None:
                    panels[name].setdefault(group, []).append((record["examples"], value))
    moving = (name for name, series in panels.items() if max(map(len, series.values())) > 1)
    return [_chart(name.replace("_", " "), panels[name], groups) for name in moving]


def _by_data(runs: list[Run]) -> dict[str, list[Scored]]:
    return grouped((each for run in runs for each in run.evaluations), lambda s: s.result.title)


def _training(runs: list[Run]) -> str:
    model = next((run.model for run in runs if run.model), None)
    if model is None:
        return "from a file of predictions"
    summary = model.manifest.summary
    facts = [model.recipe.kind]
    facts += [f"{summary['rows']:,} training rows"] if "rows" in summary else []
    facts += [f"trained in {summary['seconds']:,} s"] if "seconds" in summary else []
    return ", ".join(facts)


def _depth_charts(systems: dict[str, list[Scored]], groups: Groups) -> list[Chart]:
    """Categories with several depths are kept apart, as each depth has another mix of them."""
    kinds = defaultdict[str, dict[str, list[dict[str, Score]]]](dict)
    for system, seeds in systems.items():
        for sums in map(_by_depth, seeds):
            for kind, own in sums.items():
                scores = {
                    str(d): Score(100 * a / max(b, 1), n) for d, (a, b, n) in sorted(own.items())
                }
                kinds[kind].setdefault(system, []).append(scores)
    tables = {kind: tabulate(seeds) for kind, seeds in kinds.items()}
    deep = [kind for kind in tables if kind != _ALL and len(tables[kind]) >= _FEWEST_DEPTHS]
    found = []
    for kind in deep or [kind for kind in tables if len(tables[kind]) > 1]:
        series = defaultdict[str, list[Sequence[float]]](list)
        for line in tables[kind]:
            for system, figure in line.systems.items():
                series[system].append((int(line.category), figure.mean, figure.deviation or 0))
        found.append(_chart(kind, series, groups, tables[kind]))
    return found


def _by_depth(scored: Scored) -> dict[str, dict[int, list[int]]]:
    """For each chart and depth: a score's numerator and denominator, and the number of sentences.

    Categories that differ only in the depths in their names, as `PP_3` and `PP_5-12`, are joined.
    """
    result, sums = scored.result, defaultdict[str, dict[int, list[int]]](dict)

    def add(kind: str, depth: int, *counts: int) -> None:
        sums[kind][depth] = [*map(operator.add, sums[kind].get(depth, (0, 0, 0)), counts)]

    def add_sentence(outcome: Outcome) -> None:
        add(result.metric, depth := recursion_depth(outcome.gold), *outcome.share(), 1)
        add("sentences wholly right", depth, outcome.error is None, 1, 1)

    if result.scores:
        for name, part in {_ALL: result.scores, **result.scores.categories}.items():
            for depth, each in part.depths.items():
                add(_DEPTH_IN_NAME.sub("", name), depth, each.correct, each.total, each.total)
    elif result.correct:
        with suppress(InputError):  # The browser names damaged examples.
            pairs = ((e.gold, e.predicted) for e in scored.examples() if e.predicted)
            measure(paired(pairs), keep=add_sentence)
    return sums


def _chart(
    title: str,
    series: Mapping[str, list[Sequence[float]]],
    groups: Groups,
    depths: Sequence[Line] = (),
) -> Chart:
    """Small enough for a phone. With `depths`, the points are percentages."""
    (axes,) = charts.panels(3.6, 2.5)
    for name, points in series.items():
        charts.line(axes, list(groups).index(name), points)
    if depths:
        axes.set(ylim=(-5, 105), ylabel="%")
    if 0 < len(depths) <= _MOST_COUNTS:
        axes.set_xticks(ticks := [int(line.category) for line in depths])
        below = axes.secondary_xaxis(-0.12)
        below.set_xticks(ticks, [str(line.total) for line in depths], fontsize=8, rotation=45)
        below.tick_params(length=0)
        below.spines["bottom"].set_visible(False)
        below.set_xlabel("depth, with its number of sentences")
    else:
        axes.set_xlabel("depth" if depths else "examples seen")
    address = "data:image/svg+xml;base64," + base64.b64encode(charts.render(axes, "svg")).decode()
    return Chart(title, list(series), address, depths)
