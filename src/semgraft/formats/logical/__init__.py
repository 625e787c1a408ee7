"""What the three logical-form notations share: how a form is held in a graph.

A node's `sort` is `entity` (it has a one-place predicate, or is a constant), `event` (it only
heads relations) or `quality` (a further one-place predicate, joined to its bearer by an `is`
edge). Entities may be `definite` or `constant`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from semgraft.errors import InputError
from semgraft.graph import Edge, Graph, Node, Pairs
from semgraft.text.tokens import token_spans

MAX_CONJUNCTS = 5000
MAX_NESTING = 300

EVENT: Pairs = (("sort", "event"),)
ENTITY: Pairs = (("sort", "entity"),)
QUALITY: Pairs = (("sort", "quality"),)
DEFINITE: Pairs = (("definite", True),)
CONSTANT: Pairs = (*ENTITY, ("constant", True))
QUALITY_LABEL = "is"


def looks_constant(label: str) -> bool:
    """For notations that do not mark constants: `Emma` and `?` are, `cat` and `TV` are not."""
    return (label[0].isupper() and not label.isupper()) or not any(map(str.isalnum, label))


def spaced(label: str | None) -> str:
    return (label or "").replace(".", " . ")


def unfit(graph: Graph, reason: str, notations: str = "mrp or penman") -> InputError:
    return InputError(f"the graph of '{graph.text[:60]}' is {reason}", f"Write it as {notations}.")


def require_logical(graph: Graph) -> None:
    if graph.nodes and graph.kind != "logical":
        raise unfit(graph, "not a logical form")


def refuse_oversize(conjuncts: int, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        cause = f"the form nests deeper than the limit of {MAX_NESTING}"
        raise InputError(cause, "Split the sentence.")
    if conjuncts > MAX_CONJUNCTS:
        cause = f"the form has {conjuncts:,} parts, past the limit of {MAX_CONJUNCTS:,}"
        raise InputError(cause, "Put one sentence in each row.")


def positions(graph: Graph) -> dict[int, int]:
    """The token index of each anchored node. With no text, a node may have it as its `position`."""
    if not graph.text:
        return {n.id: at for n in graph.nodes if isinstance(at := n.get("position"), int)}
    index = {start: number for number, (start, _) in enumerate(token_spans(graph.text))}
    return {
        node.id: index[node.anchors[0][0]]
        for node in graph.nodes
        if node.anchors and node.anchors[0][0] in index
    }


def outgoing(edges: Sequence[Edge]) -> dict[int, list[Edge]]:
    table: dict[int, list[Edge]] = {}
    for edge in edges:
        table.setdefault(edge.source, []).append(edge)
    return table


def find_tops(nodes: Sequence[Node], edges: Sequence[Edge]) -> tuple[int, ...]:
    """Nodes from which all others are reached. On a cycle, an entity is the one modified."""
    targets = {edge.target for edge in edges}
    tops = [node.id for node in nodes if node.id not in targets]
    missing = targets.copy()
    for edge in edges:  # Most forms name heads first, so that this leaves nothing to search for.
        if edge.source not in missing:
            missing.discard(edge.target)
    below = outgoing(edges) if missing else {}
    while missing and (missing := missing - distances(tops, below).keys()):
        top = max(
            (node for node in nodes if node.id in missing),
            key=lambda node: (len(distances([node.id], below)), node.get("sort") == "entity"),
        )
        tops.append(top.id)
    return tuple(tops)


def distances(starts: Iterable[int], below: dict[int, list[Edge]]) -> dict[int, int]:
    """The nodes that are reached from the starts, each with the fewest edges that lead to it."""
    found = dict.fromkeys(starts, 0)
    for node in (queue := list(found)):
        for edge in below.get(node, ()):
            if edge.target not in found:
                found[edge.target] = found[node] + 1
                queue.append(edge.target)
    return found


def height(graph: Graph, tops: Iterable[int]) -> int:
    """The most edges to a node. They count both ways, as a modifier points at what it modifies."""
    both_ways = [*graph.edges, *(Edge(edge.target, edge.source) for edge in graph.edges)]
    return max(distances(tops, outgoing(both_ways)).values(), default=0)
