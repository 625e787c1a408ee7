"""The one graph type. Logical forms, dependency trees and EDS are notations of it."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

Span = tuple[int, int]
"""Character offsets into a graph's text; the end is exclusive."""

Pairs = tuple[tuple[str, Any], ...]
"""Named JSON values, in order."""


def lookup(pairs: Pairs, name: str, default: Any = None) -> Any:
    for key, value in pairs:
        if key == name:
            return value
    return default


class Node(Struct, frozen=True, gc=False):
    """A concept or a word. Ids are unique within a graph and may have holes."""

    id: int
    label: str | None = None
    anchors: tuple[Span, ...] = ()
    properties: Pairs = ()

    def get(self, name: str, default: Any = None) -> Any:
        return lookup(self.properties, name, default)


class Edge(Struct, frozen=True, gc=False):
    source: int
    target: int
    label: str | None = None
    attributes: Pairs = ()

    def get(self, name: str, default: Any = None) -> Any:
        return lookup(self.attributes, name, default)


class Graph(Struct, frozen=True, gc=False):
    """A text with its nodes, labelled edges and tops.

    `meta` holds what is said about the graph rather than in it: a benchmark category, the
    notation it was read from, a parser's remarks. A graph with no nodes means "no parse".
    """

    text: str
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    tops: tuple[int, ...] = ()
    id: str = ""
    meta: Pairs = ()

    def get(self, name: str, default: Any = None) -> Any:
        return lookup(self.meta, name, default)

    def with_meta(self, **values: Any) -> Graph:
        kept = tuple(pair for pair in self.meta if pair[0] not in values)
        return replace(self, meta=kept + tuple(values.items()))

    def to(self, format: str) -> str:
        """Write the graph in a notation: cogs, varfree, recogs, mrp, conllu or penman."""
        from semgraft.formats import write

        return write(self, format)

    def svg(self) -> str:
        """Draw the graph as arcs over its sentence."""
        from semgraft.draw.svg import to_svg

        return to_svg(self)

    _repr_svg_ = svg
