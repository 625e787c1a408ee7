"""A graph as a stand-alone SVG picture."""

from __future__ import annotations

import re
from html import escape
from itertools import accumulate

from semgraft.draw.layout import Arc, lay_out
from semgraft.graph import Graph

_LETTER, _GAP, _LEVEL = 8, 30, 26
_INK, _CROSSING, _LABEL = "#334155", "#b45309", "#1d4ed8"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_svg(graph: Graph) -> str:
    """Arcs run from head to dependent. Those that cross are dashed, and tops are underlined."""
    columns, arcs, column_of = lay_out(graph)
    widths = [_LETTER * max(map(len, column)) + _GAP for column in columns]
    for arc in arcs:
        if abs(arc.source - arc.target) == 1:
            for end in arc[:2]:
                widths[end] = max(widths[end], 7 * len(arc.label) + _GAP)
    centres = [right - width // 2 for right, width in zip(accumulate(widths), widths, strict=True)]
    base = _LEVEL * max((arc.level for arc in arcs), default=0) + 16
    width, height = sum(widths) or _GAP, base + 48
    tops = {column_of[top] for top in graph.tops}
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" text-anchor="middle" role="img">',
        f"<title>{_text(graph.text)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        *(_line(arc, centres, base) for arc in arcs),
        *(_caption(arc, centres, base) for arc in arcs),
    ]
    for at, (x, column) in enumerate(zip(centres, columns, strict=True)):
        line = ' text-decoration="underline"' if at in tops else ""
        parts.append(f'<text x="{x}" y="{base + 18}" font-size="15">{_text(column.word)}</text>')
        style = f'font-size="12" fill="{_LABEL}"{line}'
        parts.append(f'<text x="{x}" y="{base + 37}" {style}>{_text(column.label)}</text>')
    return "\n".join([*parts, "</svg>"])


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))


def _ends(arc: Arc, centres: list[int]) -> tuple[int, int]:
    """Lower arcs stand further from a word's centre, so that arcs which nest do not touch."""
    inset = max(2, 14 - 3 * arc.level) * (1 if arc.target > arc.source else -1)
    return centres[arc.source] + inset, centres[arc.target] - inset


def _line(arc: Arc, centres: list[int], base: int) -> str:
    (start, end), top = _ends(arc, centres), base - _LEVEL * arc.level
    colour, bend = _CROSSING if arc.crossing else _INK, 8 if end > start else -8
    dashes = ' stroke-dasharray="5 3"' if arc.crossing else ""
    return (
        f'<path d="M{start} {base}V{top + 8}q0 -8 {bend} -8H{end - bend}q{bend} 0 {bend} 8V{base}" '
        f'fill="none" stroke="{colour}"{dashes}/><path d="M{end} {base}l-4 -8h8z" fill="{colour}"/>'
    )


def _caption(arc: Arc, centres: list[int], base: int) -> str:
    x, y = sum(_ends(arc, centres)) // 2, base - _LEVEL * arc.level - 4
    colour = _CROSSING if arc.crossing else _INK
    return f'<text x="{x}" y="{y}" font-size="11" fill="{colour}">{_text(arc.label)}</text>'
