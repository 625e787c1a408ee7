"""Which equal nodes are one, where a notation does not say: those that one word says."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from itertools import count

from msgspec.structs import replace

from semgraft.graph import Graph, Node
from semgraft.scoring.equality import same_form
from semgraft.text.tokens import token_spans


def share_repeats(graph: Graph) -> Graph:
    """A variable-free form writes a shared term twice, as the subject of two conjoined verbs."""
    labels = Counter(node.label for node in graph.nodes)
    if graph.origin.notation != "varfree" or len(labels) == len(graph.nodes):
        return graph
    spans = token_spans(graph.text)
    words = [graph.text[start:end].casefold() for start, end in spans]
    kept: dict[str | None, Node] = {}
    for node in graph.nodes:
        if labels[node.label] > 1 and words.count(word := (node.label or "").casefold()) == 1:
            kept.setdefault(node.label, replace(node, anchors=(spans[words.index(word)],)))
    if not kept:
        return graph
    nodes = {node.id: kept.get(node.label, node) for node in graph.nodes}
    edges = (replace(e, source=nodes[e.source].id, target=nodes[e.target].id) for e in graph.edges)
    shared = replace(
        graph,
        nodes=tuple(node for before, node in nodes.items() if node.id == before),
        edges=tuple(dict.fromkeys(edges)),
        tops=tuple(nodes[top].id for top in graph.tops),
    )
    return shared if same_form(graph, shared) else graph


def copy_wordless(graph: Graph, placed: Container[int]) -> Graph:
    """Give each user of a name that no word says, such as a tense, a copy of its own."""
    names = {n.id: n for n in graph.nodes if n.id not in placed and n.get("constant")}
    if not names:
        return graph
    nodes, edges, used = [*graph.nodes], [], set()
    fresh = count(1 + max(node.id for node in nodes))
    leaves = names.keys() - {edge.source for edge in graph.edges}
    for edge in graph.edges:
        if edge.target in used:
            nodes.append(replace(names[edge.target], id=next(fresh)))
        edges.append(replace(edge, target=nodes[-1].id) if edge.target in used else edge)
        used |= leaves & {edge.target}
    return replace(graph, nodes=tuple(nodes), edges=tuple(edges))
