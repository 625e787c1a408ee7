"""Charts small enough for a phone. A run has one colour and one marker throughout the page."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping
from itertools import cycle
from typing import NamedTuple

from semgraft.draw.charts import Points
from semgraft.report.collect import Groups

_NOT_CURVES = ("epoch", "examples")
# Eight colours and seven markers give 56 different pairs.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000", "#56b4e9", "#7c3aed")
_MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "*": "★", "P": "✚"}
_MOST_COUNTS = 12


class Style(NamedTuple):
    colour: str
    marker: str
    glyph: str
    """The marker as a character."""
    oracle: bool


class Chart(NamedTuple):
    """The title and the legend are left to the page, where they wrap and stay text."""

    title: str
    names: list[str]
    address: str


def styles(groups: Groups) -> dict[str, Style]:
    found = {}
    for group, colour, marker in zip(groups, cycle(_COLOURS), cycle(_MARKERS)):
        oracle = any(r.model.manifest.summary.get("oracle") for r in groups[group] if r.model)
        found[group] = Style(colour, marker, _MARKERS[marker], oracle)
    return found


def curves(groups: Groups, styles: dict[str, Style]) -> list[Chart]:
    """A chart of each thing that training logged, for the first seed of each configuration."""
    panels: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for group, runs in groups.items():
        for record in next((run.model.metrics() for run in runs if run.model), []):
            for name, value in record.items():
                if name not in _NOT_CURVES and value is not None:
                    series = panels.setdefault(name.replace("_", " "), {})
                    series.setdefault(group, []).append((record["examples"], value))
    return [line_chart(title, series, styles, "examples seen") for title, series in panels.items()]


def line_chart(
    title: str,
    series: Mapping[str, Points],
    styles: dict[str, Style],
    x_label: str,
    counts: dict[int, int] | None = None,
) -> Chart:
    """With `counts`, the points are accuracies, each over so many sentences."""
    from matplotlib.figure import Figure

    figure = Figure((3.6, 2.5), layout="constrained")
    axes = figure.add_subplot()
    for name, points in series.items():
        colour, marker, *_ = styles[name]
        xs, ys = zip(*points, strict=True)
        axes.plot(xs, ys, color=colour, marker=marker, markevery=len(xs) // 16 + 1, markersize=5)
    axes.locator_params(axis="x", nbins=4, integer=True)
    if counts:
        axes.set(ylim=(-5, 105), ylabel="accuracy")
    if counts and len(counts) <= _MOST_COUNTS:
        axes.set_xticks(list(counts))
        below = axes.secondary_xaxis(-0.12)
        below.set_xticks(list(counts), list(map(str, counts.values())), fontsize=8, rotation=45)
        below.tick_params(length=0)
        below.spines["bottom"].set_visible(False)
        below.set_xlabel(f"{x_label}, with its number of sentences")
    else:
        axes.set_xlabel(x_label)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(svg := io.BytesIO(), format="svg")
    address = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return Chart(title, list(series), address)
