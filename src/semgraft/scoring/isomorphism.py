"""Whether some renaming of nodes makes two labelled graphs equal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable

from semgraft.graph import Graph, Node

Vertex = tuple[int, int]
"""Which of the two graphs, and a node's id in it."""


def isomorphic(first: Graph, second: Graph, describe: Callable[[Node], Hashable]) -> bool:
    """Colour nodes by their surroundings; where colours tie, try each pairing in turn."""
    neighbours: dict[Vertex, list[tuple[str, bool, Vertex]]] = {}
    start: dict[Vertex, Hashable] = {}
    for side, graph in enumerate((first, second)):
        for node in graph.nodes:
            start[side, node.id], neighbours[side, node.id] = describe(node), []
        for edge in graph.edges:
            source, target = (side, edge.source), (side, edge.target)
            neighbours[source].append((edge.label or "", True, target))
            neighbours[target].append((edge.label or "", False, source))
    pending: list[tuple[dict[Vertex, int], tuple[Vertex, ...]]] = [(_numbered(start), ())]
    while pending:
        colours, paired = pending.pop()
        colours = _refine(colours | dict.fromkeys(paired, -1), neighbours)
        counts = [Counter(c for (s, _), c in colours.items() if s == side) for side in (0, 1)]
        if counts[0] != counts[1]:
            continue
        tied = next((v for v, c in colours.items() if v[0] == 0 and counts[0][c] > 1), None)
        if tied is None:
            return True
        partners = [v for v, c in colours.items() if v[0] == 1 and c == colours[tied]]
        pending += [(colours, (tied, partner)) for partner in partners]
    return False


def _numbered(descriptions: dict[Vertex, Hashable]) -> dict[Vertex, int]:
    numbers: dict[Hashable, int] = {}
    return {v: numbers.setdefault(seen, len(numbers)) for v, seen in descriptions.items()}


def _refine(
    colours: dict[Vertex, int], neighbours: dict[Vertex, list[tuple[str, bool, Vertex]]]
) -> dict[Vertex, int]:
    while True:
        finer = _numbered(
            {
                vertex: (colours[vertex], *sorted((a, b, colours[v]) for a, b, v in around))
                for vertex, around in neighbours.items()
            }
        )
        if len(set(finer.values())) == len(set(colours.values())):
            return finer
        colours = finer
