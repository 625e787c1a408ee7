"""Training graphs as AM trees. Which word owns what is learned from the corpus."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.algebra import NoTree, Tree, decompose
from semgraft.graph import Edge, Graph
from semgraft.parsers.am.signature import MAX_SOURCES
from semgraft.parsers.logical import Gold, place_all
from semgraft.parsers.logical.alignment import mend_sorts, realign

_NEARLY_ALL = 0.9
_MOST = 0.6
_LEAST_USES = 5
_NO_MARKER = "sort", "constant", "variable"
"""The properties that say what a node is. No other word adds them."""


class Treebank(NamedTuple):
    golds: list[Gold]
    trees: list[Tree]
    """One for each of `golds`."""
    failures: list[tuple[Graph, str]]
    """The graphs that have no tree, with the reason."""
    stand_ins: dict[str, str]


class Marker(NamedTuple):
    """A function word that gives a property to a node on one side, as `the` does."""

    word: str
    side: int
    property: str


def decompose_all(graphs: Sequence[Graph]) -> Treebank:
    golds, stand_ins = place_all(mend_sorts([graph for graph, _ in realign(graphs)]))
    adjuncts, markers = _learn_adjuncts(golds), _learn_markers(golds)
    bank = Treebank([], [], [], stand_ins)
    for gold in golds:
        try:
            tree = _decompose(gold, adjuncts, markers)
            if any(step.constant and len(step.constant.type.below) > MAX_SOURCES for step in tree):
                raise NoTree(f"a word has more than {MAX_SOURCES} sources")
        except NoTree as error:
            bank.failures.append((gold.graph, error.cause))
        else:
            bank.trees.append(tree)
            bank.golds.append(replace(gold, fault=""))
    return bank


def _decompose(gold: Gold, adjuncts: set[str | None], markers: list[Marker]) -> Tree:
    places = {node.id: at for at, node in gold.nodes.items()}
    graph = copy_wordless(gold.graph, places)
    if any(node.label is None and not node.get("variable") for node in graph.nodes):
        raise NoTree("a variable has no predicate")
    events = {node.id for node in graph.nodes if node.get("sort") == "event"}
    marked = {
        at: (gold.nodes[host].id, marker.property)
        for marker in markers
        for at, host in _marked(gold, marker, {}).items()
    }
    # Of two markers that claim one node, the likelier has it.
    marked = {at: claim for claim, at in {c: at for at, c in reversed(marked.items())}.items()}

    def modifies(edge: Edge) -> bool:
        return edge.source not in events or edge.label in adjuncts

    try:
        return decompose(graph, places, len(gold.words), modifies, marked)
    except NoTree:
        return decompose(graph, places, len(gold.words), lambda e: e.source not in events, marked)


def _learn_adjuncts(golds: list[Gold]) -> set[str | None]:
    """The roles that most events lack, and whose fillers are words that do nothing else."""
    fillings, uses, events = Counter[tuple[str, str | None]](), Counter[str | None](), 0
    for gold in golds:
        fillings.update((role, gold.nodes[target].label) for _, target, role in gold.edges)
        uses.update(gold.nodes[word].label for edge in gold.edges for word in edge[:2])
        events += sum(node.get("sort") == "event" for node in gold.nodes.values())
    totals, devoted = Counter[str](), Counter[str]()
    for (role, label), count in fillings.items():
        totals[role] += count
        devoted[role] += count * (count >= max(_LEAST_USES, _NEARLY_ALL * uses[label]))
    return {
        role
        for role, total in totals.items()
        if _NEARLY_ALL * total <= devoted[role] and total < _MOST * events
    }


def _learn_markers(golds: list[Gold]) -> list[Marker]:
    """Greedily, the words that nearly always have a node with the property close by."""
    pairs = {pair for gold in golds for node in gold.nodes.values() for pair in node.properties}
    golds, markers = golds[:: 1 + len(golds) // 3000], list[Marker]()
    spare = Counter(w for gold in golds for at, w in enumerate(gold.words) if at not in gold.nodes)
    for name in sorted({name for name, _ in pairs}.difference(_NO_MARKER)):
        taken: list[dict[int, int]] = [{} for _ in golds]
        while True:
            gaps: dict[Marker, list[int]] = {}
            for gold, done in zip(golds, taken, strict=True):
                for word in {w for at, w in enumerate(gold.words) if at not in gold.nodes}:
                    for marker in (Marker(word, 1, name), Marker(word, -1, name)):
                        found = _marked(gold, marker, done).items()
                        gaps.setdefault(marker, []).extend(abs(a - b) for a, b in found)
            sure = [m for m, own in gaps.items() if len(own) >= _NEARLY_ALL * spare[m.word]]
            if not sure:
                break
            markers.append(max(sure, key=lambda m: (sum(gap**-2 for gap in gaps[m]), m)))
            for gold, done in zip(golds, taken, strict=True):
                done |= _marked(gold, markers[-1], done)
    return markers


def _marked(gold: Gold, marker: Marker, taken: dict[int, int]) -> dict[int, int]:
    """For each use of the word: the nearest node on its side that has the property to explain."""
    found, waiting = {}, None
    for at in range(len(gold.words))[:: marker.side] if marker.word in gold.words else ():
        node = gold.nodes.get(at)
        if node is None and gold.words[at] == marker.word and at not in taken:
            waiting = at
        elif node and waiting is not None and node.get(marker.property):
            if at not in taken.values():
                found[waiting] = at
            waiting = None
    return found


def copy_wordless(graph: Graph, placed: Container[int]) -> Graph:
    """Give each user of a name that no word says, such as a tense, a copy of its own."""
    names = {n.id: n for n in graph.nodes if n.id not in placed and n.get("constant")}
    if not names:
        return graph
    nodes, edges, used = [*graph.nodes], [], set()
    fresh = itertools.count(1 + max(node.id for node in nodes))
    leaves = names.keys() - {edge.source for edge in graph.edges}
    for edge in graph.edges:
        if edge.target in used:
            nodes.append(replace(names[edge.target], id=next(fresh)))
        edges.append(replace(edge, target=nodes[-1].id) if edge.target in used else edge)
        used |= leaves & {edge.target}
    return replace(graph, nodes=tuple(nodes), edges=tuple(edges))
