"""What a notation declares about itself, and what it may demand of a graph."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from semgraft.errors import InputError
from semgraft.graph import Graph, Kind, Node, Span
from semgraft.io.cells import COMMENTS
from semgraft.io.text import Source

CERTAIN = 1_000_000
"""More evidence than any count of lines gives."""

Records = Iterator[Graph | InputError]
"""Each record of a file: its graph, or the error that places and explains its fault."""

_WORD = re.compile(r"\w+|\S")


class Notation(NamedTuple):
    kind: Kind
    """The kind of graph that it usually holds."""
    evidence: Callable[[list[str]], float]
    """How strongly a file's first lines suggest it. They are stripped, and none is blank."""
    scan: Callable[[Source], Records]
    write: Callable[[Graph], str]
    """The graph alone. Only a table of words has final newlines, as an empty line ends it."""
    write_record: Callable[[Graph], str]
    """The graph as it stands in a file, with its text and the newlines that end it."""
    read_form: Callable[[str, str], Graph] | None = None
    """For a notation that comes in rows: the graph of a form and its sentence."""
    header: str = ""
    """What a file has once, before its first record."""
    needs_id: bool = False
    """Whether other tools refuse a record that has no id."""


def written_only(write: Callable[[Graph], str]) -> Notation:
    """A notation for pictures, which no file is taken to be in."""

    def scan(source: Source) -> Records:
        raise InputError("this format is only written", "Leave out --from.", path=source.name)

    return Notation("graph", lambda _: 0, scan, write, lambda graph: write(graph) + "\n\n")


def uncommented(lines: list[str]) -> list[str]:
    return [line for line in lines if not line.startswith(COMMENTS)]


def usual(pattern: str, lines: list[str]) -> bool:
    """Whether over a quarter of the lines start so, as one stray line must not decide a format."""
    lines = uncommented(lines)
    return 4 * sum(map(bool, map(re.compile(pattern).match, lines))) > len(lines)


def check(graph: Graph) -> Graph:
    """Refuse repeated ids, edges and tops without a node, and anchors outside a given text."""
    ids = Counter(node.id for node in graph.nodes)
    for node in graph.nodes:
        if ids[node.id] > 1:
            raise InputError(f"{ids[node.id]} nodes have the id {node.id}", "Give each its own.")
        for start, end in node.anchors:
            if not 0 <= start <= end <= (len(graph.text) or end):
                raise InputError(
                    f"the anchor {start}:{end} of node {node.id} lies outside the text, "
                    f"which has {len(graph.text)} characters",
                    "Anchors count characters from 0 and run left to right. "
                    "Check that the text is the one that was annotated.",
                    excerpt=graph.text,
                )
    ends = [("an edge", end) for edge in graph.edges for end in (edge.source, edge.target)]
    for what, end in [*ends, *(("a top", top) for top in graph.tops)]:
        if end not in ids:
            cause = f"{what} names node {end}, which the graph lacks"
            raise InputError(cause, "Add the node, or remove what names it.")
    return graph


def name_of(graph: Graph) -> str:
    """For notations that demand an id. A graph without one is named by a checksum of its text."""
    return graph.id or str(zlib.crc32(graph.text.encode()))


def on_words(graph: Graph, notation: str) -> list[tuple[Span, Node | None]]:
    """The nodes' anchors as words, and the text between them as words without a node."""
    if not graph.text.strip():
        raise misfit(graph, notation, "there is no text")
    places: list[tuple[Span, Node | None]] = []
    for node in graph.nodes:
        if len(node.anchors) != 1:
            raise misfit(graph, notation, f"node {node.id} has {len(node.anchors) or 'no'} anchors")
        places.append((node.anchors[0], node))
    bounds = [(0, 0), *sorted(span for span, _ in places), (len(graph.text),) * 2]
    for (_, end), (start, _) in pairwise(bounds):
        if start < end:
            raise misfit(graph, notation, f"several nodes lie on '{graph.text[start:end][:40]}'")
        places += [(word.span(), None) for word in _WORD.finditer(graph.text, end, start)]
    return sorted(places, key=lambda place: place[0])


def misfit(graph: Graph, notation: str, reason: str) -> InputError:
    name = f"graph {graph.id}" if graph.id else "this graph"
    cause = f"{notation} needs each node on a word of its own, but in {name} {reason}"
    fix = "Use --to mrp or --to penman, which hold any graph."
    return InputError(cause, fix, excerpt=graph.text)
