"""A layout as lines and captions in pixels, no wider than a page. SVG and TikZ both print it.

A short sentence runs across the page, under its arcs. A longer one runs down it, a node to a row,
so that no arc is ever broken over two lines.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import accumulate
from typing import NamedTuple
from unicodedata import east_asian_width

from semgraft.draw.layout import lay_out
from semgraft.graph import Graph

PAGE_WIDTH = 760

_INK, _FAINT, _LABEL, _STRIPE = "1E293B", "5B6779", "1D4ED8", "EDF1F6"
_CROSSING, _SCOPE, _MARK, _MARKED = "B45309", "7E22CE", "BE123C", "FDE68A"
_SMALL, _LEVEL, _ROW, _GAP, _MARGIN = 11, 20, 20, 14, 6
_LONGEST = 44

Point = tuple[float, float]


class Caption(NamedTuple):
    """Its middle or its start is at `x`, and its baseline at `y`."""

    text: str
    size: int = _SMALL
    colour: str = _INK
    bold: bool = False
    x: float = 0
    y: float = 0
    centred: bool = True

    @property
    def width(self) -> float:
        """An estimate, as the reader's machine chooses the font."""
        return self.size * (1.08 if self.bold else 1) * sum(map(_letter_width, self.text))


class Arrow(NamedTuple):
    points: list[Point]
    colour: str
    dashed: bool
    thick: bool


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


class Figure(NamedTuple):
    width: float
    height: float
    shapes: list[Box | Arrow | Caption]
    """From back to front. `y` grows downwards."""


def figure(graph: Graph, names: Mapping[int, str] = {}, edges: Collection[int] = ()) -> Figure:
    """The nodes in `names` are marked with those names, and so are the `edges` of these numbers."""
    drawing = _Drawing(graph, names, edges)
    drawn = drawing.across()
    width, height, shapes = drawn if drawn.width <= PAGE_WIDTH else drawing.down()
    return Figure(width, height, [s for s in shapes if not isinstance(s, Caption) or s.text])


class _Drawing:
    def __init__(self, graph: Graph, names: Mapping[int, str], edges: Collection[int]) -> None:
        self.columns, self.arcs, column_of = lay_out(graph)
        self.marked = {column_of[id]: name for id, name in names.items()}
        self.marked_arcs, self.is_tree = edges, graph.kind == "tree"
        self.levels = max((arc.level for arc in self.arcs), default=0)
        self.roles = [Caption(_short(arc.label)) for arc in self.arcs]
        tops = {column_of[top] for top in graph.tops}
        self.words, self.labels, self.details, self.names = [], [], [], []
        for at, (word, label, detail, _) in enumerate(self.columns):
            self.words.append(Caption(_short(word), 14, bold=self.is_tree and at in tops))
            self.labels.append(Caption(_short(label), 12, _LABEL, bold=at in tops))
            self.details.append(Caption(_short(detail), colour=_FAINT))
            self.names.append(Caption(_short(self.marked.get(at, "")), 12, _MARK, bold=True))

    def across(self) -> Figure:
        widths, base = self._column_widths(), _LEVEL * self.levels + 18.0
        lefts = [*accumulate(widths, initial=float(_MARGIN))]
        centres = [left + width / 2 for left, width in zip(lefts, widths, strict=False)]
        rows = [self.labels, self.details, self.words, self.names]
        rows = [self.words, self.labels, self.names] if self.is_tree else rows
        rows = [row for row in rows if any(caption.text for caption in row)]
        shapes: list[Box | Arrow | Caption] = [
            Box(lefts[at] + 2, base + 1, widths[at] - 4, 17 * len(rows) + 3, _MARKED)
            for at in self.marked
        ]
        for line, row in enumerate(rows, 1):
            for at, caption in enumerate(row):
                span = max(1, self.columns[at].span) if row is self.words else 1
                left, right, y = lefts[at], lefts[at + span], base + 17 * line - 2
                if span > 1:
                    shapes.append(Box(left + 4, y - 13, right - left - 8, 1, _FAINT))
                shapes.append(caption._replace(x=(left + right) / 2, y=y))
        captions = []
        for number, arc in enumerate(self.arcs):
            # Lower arcs stand further from the middle, so that arcs which nest do not touch.
            inset = max(2, 13 - 3 * arc.level) * (1 if arc.target > arc.source else -1)
            start, end = centres[arc.source] + inset, centres[arc.target] - inset
            top = base - _LEVEL * arc.level
            arrow = self._arrow(number, [(start, base), (start, top), (end, top), (end, base)])
            shapes.append(arrow)
            role = self.roles[number]
            captions.append(role._replace(colour=arrow.colour, x=(start + end) / 2, y=top - 3))
        return Figure(lefts[-1] + _MARGIN, base + 17 * len(rows) + 8, [*shapes, *captions])

    def down(self) -> Figure:
        ports, edges = self._ports()
        first, second = (self.words, self.labels) if self.is_tree else (self.labels, self.words)
        table = [first, second, self.details, self.names]
        widths = [max(caption.width for caption in each) for each in table]
        widths = [width + _GAP * bool(width) for width in widths]
        roles = max((role.width for role in self.roles), default=0) + 16
        room = max(PAGE_WIDTH / 5, PAGE_WIDTH - sum(widths) - roles - 3 * _MARGIN)
        step = min(12, room / max(1, self.levels))
        inner = _MARGIN + step * self.levels
        tip = inner + roles
        *lefts, right = accumulate(widths, initial=tip + _MARGIN)
        shapes: list[Box | Arrow | Caption] = []
        for at, words in enumerate(accumulate(column.span > 0 for column in self.columns)):
            if colour := _MARKED if at in self.marked else _STRIPE * (words % 2):
                shapes.append(
                    Box(inner, edges[at], right - inner, edges[at + 1] - edges[at], colour)
                )
            y = (edges[at] + edges[at + 1]) / 2 + 4
            for left, captions in zip(lefts, table, strict=True):
                shapes.append(captions[at]._replace(x=left, y=y, centred=False))
        for number, arc in enumerate(self.arcs):
            start, end, track = ports[number, 0], ports[number, 1], inner - step * arc.level
            arrow = self._arrow(number, [(tip, start), (track, start), (track, end), (tip, end)])
            role = self.roles[number]._replace(colour=arrow.colour)
            shapes += [arrow, role._replace(x=tip - 9 - role.width / 2, y=end - 3)]
        return Figure(right + _MARGIN, edges[-1] + _MARGIN, shapes)

    def _column_widths(self) -> list[float]:
        captions = zip(self.words, self.labels, self.details, self.names, strict=True)
        widths = [
            max(word.width / max(1, column.span), *(each.width for each in others)) + _GAP
            for column, (word, *others) in zip(self.columns, captions, strict=True)
        ]
        for arc, role in zip(self.arcs, self.roles, strict=True):
            left, right = sorted(arc[:2])
            between = sum(widths[left:right]) + (widths[right] - widths[left]) / 2
            lacking = role.width + 22 - between
            for at in range(left, right + 1):
                widths[at] += max(0, lacking) / max(1, right - left)
        return widths

    def _ports(self) -> tuple[dict[tuple[int, int], float], list[float]]:
        """Where each arc leaves (0) and reaches (1) its row, and where each row begins.

        An arc that arrives has a line of its own, for its label. Those that leave in one
        direction share one. They are ordered so that arcs which nest do not cross.
        """
        slots: list[dict[object, list[tuple[int, int]]]] = [defaultdict(list) for _ in self.columns]
        ends = [
            (far > near, arc.level * (-1 if far > near else 1), near, number, end)
            for number, arc in enumerate(self.arcs)
            for end, (near, far) in enumerate((arc[:2], arc[1::-1]))
        ]
        for downwards, _, at, number, end in sorted(ends):
            key = number if end else (downwards, self.arcs[number].scope)
            slots[at][key].append((number, end))
        ports, edges = dict[tuple[int, int], float](), [float(_MARGIN)]
        for row in slots:
            heights = [14 if slot[0][1] else 5 for slot in row.values()]
            height = max(_ROW, sum(heights) + 2)
            y = edges[-1] + (height - sum(heights)) / 2 - 2
            for slot, own in zip(row.values(), heights, strict=True):
                y += own
                ports |= dict.fromkeys(slot, y)
            edges.append(edges[-1] + height)
        return ports, edges

    def _arrow(self, number: int, points: list[Point]) -> Arrow:
        arc, marked = self.arcs[number], number in self.marked_arcs
        colour = _MARK if marked else _SCOPE if arc.scope else _CROSSING if arc.crossing else _INK
        return Arrow(points, colour, arc.scope or arc.crossing, marked)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def _letter_width(letter: str) -> float:
    if letter in "mwMW" or east_asian_width(letter) in "WF":
        return 1
    return 0.34 if letter in "fijlrt.,:;'!|/() " else 0.72 if letter.isupper() else 0.61
