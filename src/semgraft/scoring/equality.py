"""When two logical forms are the same, whatever the order of their conjuncts.

Two forms are compared in the weaker of their notations: by position if both have positions, up to
renaming if one is ReCOGS, and as unfolded terms if one is variable-free. Terms and strings
must be the same symbol for symbol.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from semgraft.errors import InputError
from semgraft.formats.logical import cogs, positions, varfree
from semgraft.graph import Graph, Node
from semgraft.graph.isomorphism import isomorphic

FORM_KINDS = ("logical", "term", "string")
"""The kinds of graph that are right or wrong as a whole."""

_VARIABLE = re.compile(r"\bx\s*_\s*(?=\d)")
_TOKEN = re.compile(r"[().,*]|[^\s().,*]+")


class Parts(NamedTuple):
    """A form's nodes and edges, with nodes named as exactly as the comparison allows."""

    nodes: Counter[tuple[Hashable, Hashable]]
    """A name, and what the form says of it."""
    edges: Counter[tuple[Hashable, Hashable, Hashable]]


def weaker_notation(gold: Graph, predicted: Graph) -> str:
    if gold.kind != "logical":
        return gold.kind
    notations = gold.origin.notation, predicted.origin.notation
    return next((name for name in ("varfree", "recogs") if name in notations), "cogs")


def same_form(gold: Graph, predicted: Graph) -> bool:
    if not predicted.nodes:
        return False
    notation = weaker_notation(gold, predicted)
    same_graph = (gold.nodes, gold.edges) == (predicted.nodes, predicted.edges)
    if notation == "cogs":
        identical = same_graph and gold.text == predicted.text
        return identical or parts(gold, notation) == parts(predicted, notation)
    if notation in ("term", "string"):
        return same_graph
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


def same_renumbered(gold: Graph, predicted: Graph) -> bool:
    """Whether two COGS forms are equal by SLOG's own script: with their conjuncts sorted as
    text, and their variables then numbered in order of first use. A form may be equal so even if
    it could not be read, as when its indices pass the end of its sentence."""
    if weaker_notation(gold, predicted) != "cogs" or (
        predicted.kind != "logical" and predicted.nodes
    ):
        return False
    found = cogs.write(predicted) if predicted.nodes else predicted.remarks.written
    return _renumbered(cogs.write(gold)) == _renumbered(found)


def _renumbered(form: str) -> list[list[str | int]]:
    pieces = re.split(r";|\b(?:AND|and)\b(?!\s*[.(])", _VARIABLE.sub("", form))
    numbers: dict[str, int] = {}
    return [
        [numbers.setdefault(token, len(numbers)) if token.isnumeric() else token for token in part]
        for part in sorted(map(_TOKEN.findall, pieces), key=" ".join)
    ]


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
