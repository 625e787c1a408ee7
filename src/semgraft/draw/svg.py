"""A graph as a stand-alone SVG picture."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from html import escape
from math import ceil

from semgraft.draw.figure import PAGE_WIDTH, Arrow, Box, Caption, figure
from semgraft.graph import Graph

_BEND = 5
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_svg(graph: Graph, names: Mapping[int, str] = {}, edges: Collection[int] = ()) -> str:
    """Arcs run from head to dependent, and tops are bold. `names` and `edges` mark a match."""
    drawn = figure(graph, names, edges)
    width, height = ceil(drawn.width), ceil(drawn.height)
    scale = min(1, PAGE_WIDTH / width)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * scale:.0f}" '
            f'height="{height * scale:.0f}" viewBox="0 0 {width} {height}" '
            'font-family="Helvetica, Arial, sans-serif" role="img">',
            f"<title>{_text(graph.text)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *map(_element, drawn.shapes),
            "</svg>",
        ]
    )


def _element(shape: Box | Arrow | Caption) -> str:
    if isinstance(shape, Arrow):
        return _arrow(shape)
    place = f'x="{shape.x:.1f}" y="{shape.y:.1f}" fill="#{shape.colour}"'
    if isinstance(shape, Box):
        return f'<rect {place} width="{shape.width:.1f}" height="{shape.height:.1f}"/>'
    style = ' text-anchor="middle"' * shape.centred + ' font-weight="bold"' * shape.bold
    return f'<text {place} font-size="{shape.size}"{style}>{_text(shape.text)}</text>'


def _arrow(arrow: Arrow) -> str:
    points = [complex(*point) for point in arrow.points]
    path = f"M{_at(points[0])}"
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path += f"L{_at(_towards(corner, before))}Q{_at(corner)} {_at(_towards(corner, after))}"
    tip, back = points[-1], _towards(points[-1], points[-2]) - points[-1]
    head = f"M{_at(tip)}L{_at(tip + back * (1.3 + 0.6j))}L{_at(tip + back * (1.3 - 0.6j))}z"
    style = ' stroke-dasharray="4 2"' * arrow.dashed + ' stroke-width="2"' * arrow.thick
    return (
        f'<path d="{path}L{_at(tip + back)}" fill="none" stroke="#{arrow.colour}"{style}/>'
        f'<path d="{head}" fill="#{arrow.colour}"/>'
    )


def _towards(start: complex, end: complex) -> complex:
    return start + (end - start) * _BEND / max(2 * _BEND, abs(end - start))


def _at(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))
