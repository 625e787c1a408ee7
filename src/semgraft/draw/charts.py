"""Line and bar charts, as PNG or SVG bytes."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Points = Sequence[tuple[float, float]]
Picture = Literal["png", "svg"]


def lines(
    panels: Mapping[str, Mapping[str, Points]], x_label: str, picture: Picture, columns: int = 3
) -> bytes:
    """A panel for each title, with a line for each name. A name keeps its colour throughout."""
    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    figure = _figure(max(6.0, 3.8 * columns), 0.6 + 2.7 * rows)
    names = list(dict.fromkeys(name for series in panels.values() for name in series))
    drawn = {}
    for number, (title, series) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number, xlabel=x_label)
        axes.set_title(_literal(title), fontsize=10)
        for name, points in series.items():
            marker = "o" if len(points) < 20 else ""
            style = {"color": f"C{names.index(name)}", "marker": marker, "markersize": 3}
            (drawn[name],) = axes.plot([x for x, _ in points], [y for _, y in points], **style)  # type: ignore[arg-type]
        axes.locator_params(axis="x", nbins=6, integer=True)
        _plain(axes)
    labels = [_literal(name) for name in drawn]
    figure.legend(list(drawn.values()), labels, loc="outside lower center", ncols=3, frameon=False)
    return _render(figure, picture)


def bars(
    groups: Mapping[str, Mapping[str, tuple[float, float | None]]], x_label: str, picture: Picture
) -> bytes:
    """Horizontal bars from 0 to 100 with error bars, in a colour for each group."""
    figure = _figure(7.5, 1.1 + 0.32 * sum(map(len, groups.values())))
    axes = figure.add_subplot(xlabel=x_label, xlim=(0, 108))
    names: list[str] = []
    for (title, values), colour in zip(groups.items(), ("#2563eb", "#9ca3af"), strict=False):
        places = range(len(names), len(names) + len(values))
        means, errors = [mean for mean, _ in values.values()], [e or 0 for _, e in values.values()]
        drawn = axes.barh(places, means, xerr=errors, color=colour, label=title)
        axes.bar_label(drawn, fmt="%.1f", padding=3, fontsize=9)
        names += map(_literal, values)
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.legend(frameon=False, loc="lower right")
    _plain(axes)
    return _render(figure, picture)


def _figure(width: float, height: float) -> Figure:
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def _literal(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def _plain(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


def _render(figure: Figure, picture: Picture) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=picture, dpi=120)
    return stream.getvalue()
