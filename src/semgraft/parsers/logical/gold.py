"""A gold logical form in terms of token positions, which is how parsers learn from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from semgraft.graph import Edge, Graph, Node
from semgraft.text.tokens import token_spans


class Gold(Struct, frozen=True, gc=False):
    graph: Graph
    words: list[str]
    """Case-folded tokens."""
    nodes: dict[int, Node]
    """By token position."""
    edges: list[tuple[int, int, str]]
    """Source position, target position and role."""
    top: int
    fault: str = ""
    """Why the form does not fit on the sentence's tokens, if it does not."""


def role_of(edge: Edge) -> str:
    """An edge's label, with the head that the notation wrote for it if that is unusual."""
    head = edge.get("head") if edge.attributes else None
    return (edge.label or "") if head is None else f"{head}={edge.label}"


def edge_for(source: int, target: int, role: str) -> Edge:
    """The inverse of `role_of`."""
    if "=" not in role:
        return Edge(source, target, role)
    head, _, label = role.partition("=")
    return Edge(source, target, label, (("head", head),))


def place(graph: Graph, stand_ins: dict[str, str]) -> Gold:
    text = graph.text
    spans = token_spans(text)
    words = [text[start:end].casefold() for start, end in spans]
    index = {span: at for at, span in enumerate(spans)}
    # Of two stand-ins, as in "Who saw the cat who ran?", the outer one says the constant.
    said = [at for at, word in enumerate(words) if word in stand_ins] if stand_ins else []
    spoken = {
        stand_ins[words[at]]: at for at in sorted(said, key=lambda n: -min(n, len(words) - n))
    }
    nodes: dict[int, Node] = {}
    places: dict[int, int] = {}
    fault = ""
    for node in graph.nodes:
        at = index.get(node.anchors[0]) if node.anchors else None
        if node.label in spoken and node.get("constant"):
            at = spoken[node.label]
        if node.label is None:
            fault = fault if node.get("variable") else "a variable has no predicate"
        elif at is None:
            fault = f"'{node.label}' matches no word"
        elif at in nodes:
            fault = f"'{node.label}' and '{nodes[at].label}' are on one word"
        else:
            nodes[at], places[node.id] = node, at
    edges = [
        (places[edge.source], places[edge.target], role_of(edge))
        for edge in graph.edges
        if edge.source in places and edge.target in places
    ]
    top = places.get(graph.tops[0], -1) if graph.tops else -1
    return Gold(graph, words, nodes, edges, top, fault if top >= 0 else fault or "it has no top")


def find_control(golds: Sequence[Gold]) -> list[tuple[str, str, str]]:
    """Roles whose clause mostly shares an argument with its head, as `xcomp` shares `agent`."""
    links, shares = Counter[str](), Counter[tuple[str, str, str]]()
    for gold in golds:
        links.update([role for _, _, role in gold.edges])
        if len(gold.edges) >= len(gold.nodes):
            shares.update(
                (link, inner, outer)
                for head, clause, link in gold.edges
                for source, shared, inner in gold.edges
                if source == clause
                for other, target, outer in gold.edges
                if (other, target) == (head, shared)
            )
    return sorted(share for share, count in shares.items() if 2 * count > links[share[0]])
