"""Scores for real text: UAS and LAS for trees, and EDM for anchored graphs.

Both count the items that two graphs share: a word with its head, or one of EDM's triples.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from msgspec import Struct

from semgraft.errors import InputError
from semgraft.graph import Graph, Span
from semgraft.scoring.attachment import aligned_words, heads_of, is_treebank

MAX_SIZE = 5000

_ARC_LENGTHS = {0: "0", 1: "1", 2: "2", 3: "3-6", 7: "7+"}
_SENTENCE_LENGTHS = {0: "1-10", 11: "11-20", 21: "21-40", 41: "41+"}
_KINDS = ("words", "unlabelled", "names", "arguments", "properties", "tops")
_ORDER = [
    *_KINDS,
    "non-crossing arcs",
    "crossing arcs",
    *(f"arcs of length {name}" for name in _ARC_LENGTHS.values()),
    *(f"sentences of length {name}" for name in _SENTENCE_LENGTHS.values()),
]
_ALL = "all"

Item = tuple[Hashable, tuple[str, ...]]
"""What must match, and the parts of the breakdown that it counts in."""


class Part(Struct, frozen=True):
    """Recall is over the gold items of this kind, and precision over the predicted ones."""

    gold: int
    predicted: int
    precision: float
    recall: float
    f1: float


class GraphScores(Struct, frozen=True):
    """Percentages. A sentence is `correct` if all its items are."""

    total: int
    correct: int
    accuracy: float
    precision: float
    recall: float
    f1: float
    breakdown: dict[str, Part]
    categories: dict[str, GraphScores]


class TreeScores(GraphScores, frozen=True):
    uas: float
    las: float


def score_graphs(pairs: Iterable[tuple[Graph, Graph]]) -> GraphScores:
    """Score (gold, predicted) pairs. A missing prediction loses all of its gold items."""
    whole, categories, anchored = _Tally(), dict[str, _Tally](), False
    for gold, predicted in pairs:
        items = _items(gold, predicted)
        whole.add(*items)
        if gold.category:
            categories.setdefault(gold.category, _Tally()).add(*items)
        anchored = anchored or any(node.anchors for node in gold.nodes)
    if not anchored:
        fix = "Give logical forms, trees, or graphs whose nodes are anchored in the text."
        raise InputError("the gold graphs have no anchors, so they cannot be scored", fix)
    return whole.scores({name: categories[name].scores({}) for name in sorted(categories)})


def same_items(gold: Graph, predicted: Graph) -> bool:
    tally = _Tally()
    tally.add(*_items(gold, predicted))
    return bool(tally.correct)


class _Tally:
    def __init__(self) -> None:
        self.total = self.correct = 0
        self.counts = Counter[str](), Counter[str]()
        self.matched = Counter[str](), Counter[str]()

    def add(self, gold: list[Item], predicted: list[Item]) -> None:
        right = bool(predicted)
        for side, (own, other) in enumerate(((gold, predicted), (predicted, gold))):
            left = Counter(key for key, _ in other)
            for key, parts in own:
                self.counts[side].update(parts)
                left[key] -= 1
                if left[key] >= 0:
                    self.matched[side].update(parts)
                else:
                    right = False
        self.total, self.correct = self.total + 1, self.correct + right

    def scores(self, categories: dict[str, GraphScores]) -> GraphScores:
        parts = {name: self._part(name) for name in _ORDER if any(c[name] for c in self.counts)}
        whole, accuracy = self._part(_ALL), 100 * self.correct / self.total
        shared = self.total, self.correct, accuracy, whole.precision, whole.recall, whole.f1
        if "unlabelled" in parts:
            return TreeScores(*shared, parts, categories, parts["unlabelled"].f1, whole.f1)
        return GraphScores(*shared, parts, categories)

    def _part(self, name: str) -> Part:
        gold, predicted = (counts[name] for counts in self.counts)
        recall = 100 * self.matched[0][name] / max(gold, 1)
        precision = 100 * self.matched[1][name] / max(predicted, 1)
        f1 = 2 * precision * recall / (precision + recall) if precision else 0.0
        return Part(gold, predicted, precision, recall, f1)


def _items(gold: Graph, predicted: Graph) -> tuple[list[Item], list[Item]]:
    if _too_large(gold):
        cause = f"a gold graph passes the limit of {MAX_SIZE:,} nodes or edges"
        raise InputError(cause, "Give one graph for each sentence.", excerpt=gold.text)
    if _too_large(predicted):
        predicted = Graph(gold.text)
    if not is_treebank(gold):
        whole = _sentence_parts(len(gold.text.split()))
        return [*_triples(gold, whole)], [*_triples(predicted, whole)]
    whole = _sentence_parts(len(gold.nodes))
    if any(len(node.anchors) != 1 for node in predicted.nodes):
        predicted = Graph(gold.text)
    same = {at: at for at in range(len(gold.nodes))}
    return [*_words(gold, same, whole)], [*_words(predicted, aligned_words(gold, predicted), whole)]


def _too_large(graph: Graph) -> bool:
    return max(len(graph.nodes), len(graph.edges)) > MAX_SIZE


def _words(tree: Graph, gold_place: Mapping[int, int], whole: tuple[str, ...]) -> Iterator[Item]:
    """Relations count without their subtypes."""
    heads = heads_of(tree)
    labels = {edge.target: edge.label or "_" for edge in reversed(tree.edges)}
    ends = [(-1 if head == at else at if head < 0 else head, at) for at, head in enumerate(heads)]
    for at, (node, parts) in enumerate(zip(tree.nodes, _arc_parts(ends), strict=True)):
        word, head = (gold_place.get(p, ("unaligned", p)) for p in (at, heads[at]))
        relation = labels.get(node.id) or node.get("deprel", "root")
        yield ("word", word), ("words",)
        yield ("head", word, head), ("unlabelled",)
        yield (word, head, relation.partition(":")[0]), (*whole, *parts)


def _triples(graph: Graph, whole: tuple[str, ...]) -> Iterator[Item]:
    """EDM names each node by its anchors (Dridan and Oepen 2011)."""
    anchors = {node.id: node.anchors for node in graph.nodes}
    for node in graph.nodes:
        yield ("name", node.anchors, node.label), (*whole, "names")
        for name, value in node.properties:
            yield ("property", node.anchors, name, str(value)), (*whole, "properties")
    for top in graph.tops:
        yield ("top", anchors[top]), (*whole, "tops")
    # An arc runs between the first words of its nodes' anchors.
    word = {
        node: len(graph.text[: spans[0][0] + 1].split()) if spans else 0
        for node, spans in anchors.items()
    }
    ends = [(word[edge.source], word[edge.target]) for edge in graph.edges]
    for edge, parts in zip(graph.edges, _arc_parts(ends), strict=True):
        key = "argument", anchors[edge.source], edge.label, anchors[edge.target]
        yield key, (*whole, "arguments", *parts)


def _arc_parts(ends: Sequence[Span]) -> Iterator[tuple[str, ...]]:
    """An end of -1 is the left margin, from which a tree's root hangs."""
    left, right = np.sort(np.array(ends, int).reshape(-1, 2), 1).T
    before = (left[:, None] < left) & (left < right[:, None]) & (right[:, None] < right)
    for a, b, crosses in zip(left, right, before.any(0) | before.any(1), strict=True):
        length = () if a < 0 else (f"arcs of length {_band(_ARC_LENGTHS, b - a)}",)
        yield "crossing arcs" if crosses else "non-crossing arcs", *length


def _sentence_parts(words: int) -> tuple[str, ...]:
    return _ALL, f"sentences of length {_band(_SENTENCE_LENGTHS, words)}"


def _band(bands: dict[int, str], value: int) -> str:
    starts = list(bands)
    return bands[starts[bisect_right(starts, value) - 1]]
