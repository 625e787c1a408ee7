"""The one style of chart, on matplotlib, which is imported only when something is drawn."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semgraft.errors import naming_extras
from semgraft.io.files import write_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000", "#56b4e9", "#7c3aed")
MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "*": "★", "P": "✚"}
"""With the characters that stand for them. Eight colours and seven markers make 56 pairs."""


@naming_extras()
def panels(
    width: float, height: float, rows: int = 1, columns: int = 1, **options: Any
) -> list[Axes]:
    """The axes of a new figure of so many inches, row by row."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    found: list[Axes] = [*figure.subplots(rows, columns, squeeze=False, **options).flat]
    for axes in found:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
    return found


def style(number: int) -> tuple[str, str]:
    """The colour and the marker of a series, which it keeps in every chart."""
    return COLOURS[number % len(COLOURS)], list(MARKERS)[number % len(MARKERS)]


def line(axes: Axes, number: int, points: Iterable[Sequence[float]], label: str = "") -> None:
    """Points are (x, y), or (x, y, the length of an error bar's arm)."""
    (xs, ys, *arms), (colour, marker) = zip(*points, strict=True), style(number)
    marks: dict[str, Any] = {"marker": marker, "markevery": len(xs) // 16 + 1, "markersize": 5}
    axes.errorbar(
        xs, ys, arms[0] if arms else None, color=colour, label=label, elinewidth=0.8, **marks
    )
    axes.locator_params(axis="x", nbins=4, integer=True)


def bars(axes: Axes, names: Sequence[str], values: Any, arms: Any = None, **options: Any) -> Any:
    """Horizontal bars, the first on top, with error bars of these `arms`."""
    drawn = axes.barh(range(len(names)), values, xerr=arms, **{"color": "#93b4f5", **options})
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    return drawn


def render(axes: Axes, format: str = "png") -> bytes:
    """The whole figure that `axes` is in. No name is read as mathematics."""
    from matplotlib import rc_context
    from matplotlib.text import Text

    figure: Any = axes.figure
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(stream := io.BytesIO(), format=format, dpi=120)
    return stream.getvalue()


def save(axes: Axes, path: str | Path) -> None:
    """In the format that the suffix names."""
    write_file(Path(path), render(axes, Path(path).suffix[1:].lower()))
