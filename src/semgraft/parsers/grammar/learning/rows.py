"""Training rows with each node on its word, and the nodes with no word set aside."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from semgraft.formats import logical
from semgraft.graph import Graph, Node
from semgraft.parsers.grammar.learning import anaphors, wordless
from semgraft.parsers.grammar.rules import Addition
from semgraft.parsers.logical import Gold, place, place_all
from semgraft.parsers.logical.alignment import lacks_positions, realign

_HEADS_SENTENCES = 0.1
_MOSTLY = 0.8
_OFTEN = 0.3


class Row(Struct, gc=False):
    number: int
    graph: Graph
    """As it was given."""
    target: Graph
    """What the rules must derive: the graph less its `additions`."""
    gold: Gold
    additions: dict[int, list[Addition]]
    """By the id of the node that brings them."""
    in_doubt: int
    """How many words are repeated, where the form does not say which mention is which."""
    is_entry: bool
    """It lists a word with its meaning, and is no sentence."""


class Corpus(NamedTuple):
    rows: list[Row]
    stand_ins: dict[str, str]
    topic_roles: set[str]


def read_rows(graphs: Sequence[Graph], allow_wordless: bool) -> Corpus:
    place_all(graphs[:1])  # Refuses data that holds no logical forms.
    aligned, in_doubt = zip(*realign(graphs), strict=True)
    topics = anaphors.topic_roles(aligned)
    marked = anaphors.add_anaphors(aligned, topics)
    labels = wordless.find_wordless(marked) if allow_wordless else set()
    stripped = [wordless.take_off(g, labels) if labels else (g, {}) for g in marked]
    bare = mend_sorts([graph for graph, _ in stripped])
    golds, stand_ins = _place([wordless.contract(g, labels) for g in bare] if labels else bare)
    rows = []
    for at, (graph, gold) in enumerate(zip(graphs, golds, strict=True)):
        target = bare[at] if marked[at] is aligned[at] else anaphors.without_anaphors(bare[at])
        doubt = in_doubt[at] or (_repeats_a_constant(gold) and not lacks_positions(graph))
        additions = stripped[at][1]
        is_entry = (len(gold.words) == 1 and not additions) or bool(graph.origin.lambdas)
        rows.append(Row(at + 1, graph, target, gold, additions, doubt, is_entry))
    return Corpus(rows, stand_ins, topics)


def _place(graphs: list[Graph]) -> tuple[list[Gold], dict[str, str]]:
    """A name with an affix is a form of that name, even if it only ever opens its sentences."""
    golds, found = place_all(graphs)
    stand_ins = {word: label for word, label in found.items() if label.casefold() not in word}
    return golds if stand_ins == found else [place(g, stand_ins) for g in graphs], stand_ins


def _repeats_a_constant(gold: Gold) -> bool:
    nodes = gold.nodes.values()
    if len({*map(attrgetter("label"), nodes)}) == len(nodes):
        return False
    constants = [node.label for node in nodes if node.get("constant")]
    return len(set(constants)) < len(constants)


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
