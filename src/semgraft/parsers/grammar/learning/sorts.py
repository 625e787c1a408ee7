"""Events and entities in variable-free forms, which do not mark them.

A reader takes whatever has a plain role for an event, and so a noun with an adjective. The corpus
tells them apart: a noun also occurs bare, and seldom heads a whole sentence.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from semgraft.formats import logical
from semgraft.graph import Graph, Node

_HEADS_SENTENCES = 0.1
_MOSTLY = 0.8
_OFTEN = 0.3


def mend_sorts(graphs: Sequence[Graph]) -> list[Graph]:
    unsorted = [graph for graph in graphs if graph.origin.notation == "varfree"]
    if not unsorted:
        return list(graphs)
    evidence = _Evidence([graph for graph in unsorted if " " in graph.text])
    return [evidence.mend(g) if g.origin.notation == "varfree" else g for g in graphs]


class _Evidence:
    def __init__(self, graphs: list[Graph]) -> None:
        uses, on_top, bare = Counter[str | None](), Counter[str | None](), set[str | None]()
        heads: dict[str | None, list[str | None]] = {}
        fillers: dict[str | None, list[str | None]] = {}
        above_heads = set[str | None]()
        for graph in graphs:
            labels = {node.id: node.label for node in graph.nodes}
            sources = {edge.source for edge in graph.edges}
            uses.update(labels.values())
            on_top.update(labels[top] for top in graph.tops)
            bare.update(labels[n] for n in labels if n not in sources and n not in graph.tops)
            bare.update(node.label for node in graph.nodes if node.get("definite"))
            above_heads.update(edge.label for edge in graph.edges if edge.target in sources)
            for edge in graph.edges:
                heads.setdefault(edge.label, []).append(labels[edge.source])
                fillers.setdefault(edge.label, []).append(labels[edge.target])
        self.verbs = {x for x, count in on_top.items() if count >= _HEADS_SENTENCES * uses[x]}
        never_bare = self.verbs | (uses.keys() - bare)
        # Where an operator heads every sentence, the verbs are in a role that nothing bare fills.
        for role, labels_there in fillers.items():
            if _share(heads[role], self.verbs) >= _MOSTLY and bare.isdisjoint(labels_there):
                self.verbs.update(labels_there)
        self.roles_of_verbs = {
            role
            for role, labels in heads.items()
            if _share(labels, self.verbs) >= _OFTEN and _share(labels, never_bare) >= _MOSTLY
        }
        self.filled_by_nouns = {
            role
            for role, labels in fillers.items()
            if role not in above_heads or _share(labels, never_bare) <= 1 - _MOSTLY
        }

    def mend(self, graph: Graph) -> Graph:
        events = {edge.source for edge in graph.edges if edge.label in self.roles_of_verbs}
        nouns = {edge.target for edge in graph.edges if edge.label in self.filled_by_nouns}
        events.update(n.id for n in graph.nodes if n.label in self.verbs and n.id not in nouns)
        return replace(graph, nodes=tuple(_with_sort(n, n.id in events) for n in graph.nodes))


def _share(labels: list[str | None], among: set[str | None]) -> float:
    return sum(label in among for label in labels) / len(labels)


def _with_sort(node: Node, is_event: bool) -> Node:
    if node.properties not in (logical.EVENT, logical.ENTITY):
        return node
    is_name = logical.looks_constant(node.label or "-")
    noun = logical.CONSTANT if is_name and node.properties == logical.EVENT else logical.ENTITY
    return replace(node, properties=logical.EVENT if is_event else noun)
