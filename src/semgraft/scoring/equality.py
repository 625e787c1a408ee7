"""When two logical forms are the same, whatever the order of their conjuncts.

Two forms are compared in the weaker of their notations: by position if both have positions, up to
renaming if one is ReCOGS, and as unfolded terms if one is variable-free.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from semgraft.errors import InputError
from semgraft.formats.logical import positions, varfree
from semgraft.graph import Graph, Node
from semgraft.scoring.isomorphism import isomorphic


class Parts(NamedTuple):
    """A form's nodes and edges, with nodes named as exactly as the comparison allows."""

    nodes: Counter[tuple[Hashable, Hashable]]
    """A name, and what the form says of it."""
    edges: Counter[tuple[Hashable, Hashable, Hashable]]


def weaker_notation(gold: Graph, predicted: Graph) -> str:
    notations = gold.origin.notation, predicted.origin.notation
    return next((name for name in ("varfree", "recogs") if name in notations), "cogs")


def same_form(gold: Graph, predicted: Graph) -> bool:
    if not predicted.nodes:
        return False
    notation = weaker_notation(gold, predicted)
    if notation == "cogs":
        return parts(gold, notation) == parts(predicted, notation)
    if notation == "recogs":
        return isomorphic(gold, predicted, lambda node: (node.label, bool(node.get("definite"))))
    try:
        spelled = [
            sorted(varfree.spell(term, sort=True) for term in varfree.unfold(graph))
            for graph in (gold, predicted)
        ]
    except InputError:
        return False
    return spelled[0] == spelled[1]


def parts(graph: Graph, notation: str) -> Parts:
    if notation != "cogs":
        labels = {node.id: node.label for node in graph.nodes}
        return Parts(
            Counter({(node.label, bool(node.get("definite"))) for node in graph.nodes}),
            Counter((labels[edge.source], labels[edge.target], edge.label) for edge in graph.edges),
        )
    places = positions(graph)
    names = {node.id: _name(node, places) for node in graph.nodes}
    said = {
        (names[node.id], (node.label, node.get("sort"), bool(node.get("definite"))))
        for node in graph.nodes
    }
    edges = ((names[e.source], names[e.target], (e.label, e.get("head"))) for e in graph.edges)
    return Parts(Counter(said), Counter(edges))


def _name(node: Node, places: dict[int, int]) -> Hashable:
    if node.get("constant") or node.get("sort") == "quality":
        return node.label
    if variable := node.get("variable"):
        return "bound", variable
    return places.get(node.id)
