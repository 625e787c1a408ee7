"""Whether some renaming of nodes makes two labelled graphs equal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping

from semgraft.errors import InputError
from semgraft.graph import Graph, Node

MAX_STEPS = 1_000_000

Vertex = tuple[int, int]
"""Which of the two graphs, and a node's id in it."""
Colours = Mapping[Vertex, Hashable]


def isomorphic(first: Graph, second: Graph, describe: Callable[[Node], Hashable]) -> bool:
    graphs = first, second
    colours = {(side, node.id): describe(node) for side in (0, 1) for node in graphs[side].nodes}
    return _Search(graphs).succeeds(colours)


class _Search:
    """Colour nodes by their surroundings; where colours tie, try each pairing in turn."""

    def __init__(self, graphs: tuple[Graph, Graph]) -> None:
        self.text, self.steps = graphs[0].text, 0
        self.neighbours: dict[Vertex, list[tuple[str, bool, Vertex]]] = {}
        for side, graph in enumerate(graphs):
            self.neighbours |= {(side, node.id): [] for node in graph.nodes}
            for edge in graph.edges:
                source, target = (side, edge.source), (side, edge.target)
                self.neighbours[source].append((edge.label or "", True, target))
                self.neighbours[target].append((edge.label or "", False, source))

    def succeeds(self, start: Colours) -> bool:
        colours = self._refine(start)
        counts = [Counter(c for (s, _), c in colours.items() if s == side) for side in (0, 1)]
        if counts[0] != counts[1]:
            return False
        tied = {vertex: colour for vertex, colour in colours.items() if counts[0][colour] > 1}
        ours, theirs = self._pieces(tied)
        if len(ours) == len(theirs) == 1:
            vertex, colour = next(iter(ours[0].items()))
            partners = (other for other in theirs[0] if tied[other] == colour)
            return any(self.succeeds(tied | {vertex: -1, other: -1}) for other in partners)
        # Pieces that only settled nodes join are independent, so no choice is ever undone.
        for piece in ours:
            match = next((other for other in theirs if self.succeeds(piece | other)), None)
            if match is None:
                return False
            theirs.remove(match)
        return True

    def _pieces(self, colours: dict[Vertex, int]) -> list[list[dict[Vertex, int]]]:
        """The connected pieces of each graph, among these nodes."""
        left, pieces = dict(colours), [list[dict[Vertex, int]]() for _ in range(2)]
        while left:
            piece = dict([left.popitem()])
            queue = list(piece)
            for vertex in queue:
                for *_, other in self.neighbours[vertex]:
                    if other in left:
                        piece[other] = left.pop(other)
                        queue.append(other)
            pieces[queue[0][0]].append(piece)
        return pieces

    def _refine(self, start: Colours) -> dict[Vertex, int]:
        colours = _numbered(start)
        while True:
            seen = {}
            for vertex, colour in colours.items():
                around = [(a, b, colours[v]) for a, b, v in self.neighbours[vertex] if v in colours]
                seen[vertex] = (colour, *sorted(around))
                self.steps += 1 + len(around)
            finer = _numbered(seen)
            if len(set(finer.values())) == len(set(colours.values())):
                return finer
            if self.steps > MAX_STEPS:
                cause = "two forms have too many like parts to be compared up to renaming"
                fix = "Give both in the COGS notation, whose variables are positions."
                raise InputError(cause, fix, excerpt=self.text)
            colours = finer


def _numbered(descriptions: Colours) -> dict[Vertex, int]:
    numbers: dict[Hashable, int] = {}
    return {v: numbers.setdefault(seen, len(numbers)) for v, seen in descriptions.items()}
