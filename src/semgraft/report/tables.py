"""The report's figures, as tables and charts. Each is a mean over a configuration's seeds."""

from __future__ import annotations

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from semgraft.draw import charts
from semgraft.report.collect import Groups, Run
from semgraft.results.evaluations import Result
from semgraft.scoring.accuracy import Scores
from semgraft.scoring.seeds import Figure, Line, Score, tabulate

_DEPTH_IN_NAME = re.compile(r"_\d+(-\d+)?$")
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
        for results in _by_data(runs).values():
            figure = Figure.of([result.value for result in results])
            rows.append(Row(group, _training(runs), results, figure))
        failed = (run for run in runs if run.problem)
        rows += [Row(group, run.name, [], problem=run.problem) for run in failed]
    return rows


def sections(groups: Groups) -> Iterator[Section]:
    by_task = defaultdict[tuple[str, str, int], dict[str, list[Result]]](dict)
    for group, runs in groups.items():
        for title, results in _by_data(runs).items():
            if (first := results[0]).scores or first.parts:
                by_task[title, first.metric, len(first.correct)][group] = results
    for systems in by_task.values():
        first = next(iter(systems.values()))[0]
        lines = tabulate({name: [r.by_part() for r in own] for name, own in systems.items()})
        if first.scores:
            whole = {name: Figure.of(r.value for r in own) for name, own in systems.items()}
            lines.append(Line("overall", first.scores.total, whole))
        scores = {name: [r.scores for r in own if r.scores] for name, own in systems.items()}
        yield Section(first, systems, lines, [*_depths(scores, groups)] if first.scores else [])


def curves(groups: Groups) -> list[Chart]:
    """A chart of each thing that training logged, for the first seed of each configuration."""
    panels = defaultdict[str, dict[str, list[Sequence[float]]]](dict)
    for group, runs in groups.items():
        for record in next((run.model.metrics() for run in runs if run.model), []):
            for name, value in record.items():
                if name not in _NOT_CURVES and value is not None:
                    panels[name].setdefault(group, []).append((record["examples"], value))
    return [_chart(name.replace("_", " "), series, groups) for name, series in panels.items()]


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


def _depths(systems: dict[str, list[Scores]], groups: Groups) -> Iterator[Chart]:
    """Categories are kept apart, as each depth has another mix of them.

    Only those that differ in the depths in their names, as `PP_3` and `PP_5-12`, are joined.
    """
    kinds = defaultdict[str, dict[str, list[dict[str, Score]]]](dict)
    for system, seeds in systems.items():
        for scores in seeds:
            parts = defaultdict(list)
            for name, part in (scores.categories or {"all sentences": scores}).items():
                parts[_DEPTH_IN_NAME.sub("", name)].append(part)
            for kind, own in parts.items():
                kinds[kind].setdefault(system, []).append(_by_depth(own))
    for kind, own_seeds in kinds.items():
        if len(lines := tabulate(own_seeds)) >= _FEWEST_DEPTHS:
            series = defaultdict[str, list[Sequence[float]]](list)
            for line in lines:
                for system, figure in line.systems.items():
                    series[system].append((int(line.category), figure.mean, figure.deviation or 0))
            yield _chart(kind, series, groups, lines)


def _by_depth(parts: list[Scores]) -> dict[str, Score]:
    correct, total = Counter[int](), Counter[int]()
    for depth, each in (pair for part in parts for pair in part.depths.items()):
        correct[depth] += each.correct
        total[depth] += each.total
    return {str(d): Score(100 * correct[d] / total[d], total[d]) for d in sorted(total)}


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
        axes.set(ylim=(-5, 105), ylabel="accuracy")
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
