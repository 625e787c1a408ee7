"""TikZ, written only: the same picture as `graph.svg()`. It needs no library but `tikz`."""

from __future__ import annotations

from semgraft.draw.figure import PAGE_WIDTH, Arrow, Box, Caption, figure
from semgraft.formats.traits import written_only
from semgraft.graph import Graph
from semgraft.io.tables import latex_text

_POINTS_PER_PIXEL = 0.6
"""So the widest picture fits a text 16 cm wide."""
_TALLEST = 960


def write(graph: Graph) -> str:
    width, height, shapes = figure(graph)
    unit = _POINTS_PER_PIXEL * min(1, PAGE_WIDTH / width, _TALLEST / height)
    colours = sorted({shape.colour for shape in shapes})
    return "\n".join(
        [
            f"\\begin{{tikzpicture}}[x={unit:.4f}pt, y=-{unit:.4f}pt, inner sep=0pt, >=latex]",
            *(f"\\definecolor{{c{colour}}}{{HTML}}{{{colour}}}" for colour in colours),
            *(_command(shape, unit) for shape in shapes),
            "\\end{tikzpicture}",
        ]
    )


def _command(shape: Box | Arrow | Caption, unit: float) -> str:
    if isinstance(shape, Arrow):
        style = ", densely dashed" * shape.dashed + ", thick" * shape.thick
        path = " -- ".join(f"({x:.1f},{y:.1f})" for x, y in shape.points)
        return f"\\draw[->, c{shape.colour}, rounded corners={2 * unit:.1f}pt{style}] {path};"
    at = f"({shape.x:.1f},{shape.y:.1f})"
    if isinstance(shape, Box):
        return f"\\fill[c{shape.colour}] {at} rectangle +({shape.width:.1f},{shape.height:.1f});"
    size, anchor = f"{shape.size * unit:.1f}", "base" if shape.centred else "base west"
    font = f"\\fontsize{{{size}}}{{{size}}}\\sffamily" + "\\bfseries" * shape.bold
    text = latex_text(" ".join(shape.text.split()))
    return f"\\node[anchor={anchor}, c{shape.colour}, font={font}] at {at} {{{text}}};"


NOTATION = written_only(write)
