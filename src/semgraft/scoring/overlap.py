"""Scores that count shared items: UAS and LAS for trees, and EDM or Smatch for graphs."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, compress
from operator import not_
from typing import NamedTuple

from msgspec import Struct

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.scoring import smatch
from semgraft.scoring.items import (
    ALL,
    ARC_LENGTHS,
    FEATURES,
    Counting,
    Items,
    band,
    edm_items,
    shared,
)
from semgraft.scoring.pairing import Passage, characters, grouped, is_anchored, paired
from semgraft.scoring.trees import is_treebank, tree_items

MAX_SIZE = 5000

_SENTENCE_LENGTHS = {0: "1-10", 11: "11-20", 21: "21-40", 41: "41+"}
_OF_WORDS = ("tokens", "sentences", "words", "upos", "xpos", "features", "lemmas")
_ORDER = [
    *_OF_WORDS,
    *("unlabelled", "names", "arguments", "properties", "tops", *FEATURES),
    *("non-crossing arcs", "crossing arcs"),
    *(f"arcs of length {name}" for name in ARC_LENGTHS.values()),
    *(f"sentences of length {name}" for name in _SENTENCE_LENGTHS.values()),
]
_GOLD, _PREDICTED = 0, 1

Counts = dict[tuple[int, bool, tuple[str, ...]], int]
"""How many items there are of one side, matched or not, in the same parts of the breakdown."""


class Part(Struct, frozen=True):
    """Recall is over the gold items of this kind, and precision over the predicted ones."""

    gold: int
    predicted: int
    precision: float
    recall: float
    f1: float


class GraphScores(Struct, frozen=True):
    """Percentages. A sentence is `correct` if all its arcs or triples are."""

    total: int
    correct: int
    accuracy: float
    precision: float
    recall: float
    f1: float
    breakdown: dict[str, Part]
    categories: dict[str, GraphScores]


class TreeScores(GraphScores, frozen=True):
    """The F-scores of the CoNLL 2018 shared task."""

    uas: float
    las: float
    tokens: float = 0.0
    sentences: float = 0.0
    words: float = 0.0
    upos: float = 0.0
    xpos: float = 0.0
    features: float = 0.0
    lemmas: float = 0.0


class FeatureScores(GraphScores, frozen=True):
    """Accuracy on the nodes whose predicate and anchors are right, where gold has the feature."""

    tense: float | None
    number: float | None


class SmatchScores(GraphScores, frozen=True):
    metric: str
    """`Smatch F1`, or `EDM and Smatch F1` if some of the gold frameworks are anchored."""
    unsolved: int
    """Pairs of graphs for which the solver reached a limit, and kept the best that it had."""
    f1_bound: float
    """The most that `f1` could be without those limits."""


class Counted(NamedTuple):
    """One gold sentence's share of the score."""

    gold: Graph
    predicted: Sequence[Graph]
    measure: str
    counts: Counts
    unmatched: tuple[list[tuple[object, ...]], list[tuple[object, ...]]]
    gap: int

    @property
    def error(self) -> str | None:
        if self.predicted and not any(self.unmatched):
            return None
        return "wrong" if any(graph.nodes for graph in self.predicted) else "missing"

    def share(self) -> tuple[int, int]:
        """The numerator and the denominator of its F-score."""
        counts = [(hit, count) for (_, hit, parts), count in self.counts.items() if ALL in parts]
        return sum(count for hit, count in counts if hit), sum(count for _, count in counts)

    def differences(self) -> list[list[str]]:
        """The missing items and the extra ones."""
        return [
            [f"{name} ( {' , '.join(map(str, arguments))} )" for name, *arguments in side]
            for side in self.unmatched
        ]


def score_graphs(pairs: Iterable[tuple[Graph, Graph]]) -> GraphScores:
    """Score (gold, predicted) pairs. A missing prediction loses all of its gold items."""
    return summarise(count_items([*paired(pairs)]))


def same_items(gold: Graph, predicted: Graph) -> bool:
    return score_graphs([(gold, predicted)]).correct == 1


def count_items(everything: Sequence[Passage]) -> Iterator[Counted]:
    measures = _measures([graph for passage in everything for graph in passage.gold])
    frameworks = grouped(everything, lambda passage: passage.gold[0].origin.framework)
    countings = {n: Counting.of(own) for n, own in frameworks.items() if measures[n] == "EDM"}
    for gold, given in everything:
        measure = measures[framework := gold[0].origin.framework]
        if large := next(filter(_too_large, gold), None):
            cause = f"a gold graph passes the limit of {MAX_SIZE:,} nodes or edges"
            raise InputError(cause, "Give one graph for each sentence.", excerpt=large.text)
        found = [graph if _is_usable(graph, measure) else Graph(graph.text) for graph in given]
        if measure == "Smatch":
            items = smatch.smatch_items(gold[0], found[0] if found else Graph(""))
        elif measure == "EDM":
            items = edm_items(Passage(gold, found), countings[framework])
        else:
            items = tree_items(Passage(gold, found), enhanced=measure == "DEPS")
        yield from _by_sentence(Passage(gold, found), measure, items)


def _measures(gold: list[Graph]) -> dict[str, str]:
    """How each framework is scored: by HEAD, DEPS, EDM or Smatch."""
    frameworks = grouped(gold, lambda graph: graph.origin.framework)
    analysed = [graph for graph in gold if graph.nodes]
    if not analysed or not all(map(is_treebank, analysed)):
        return {name: "EDM" if is_anchored(own) else "Smatch" for name, own in frameworks.items()}
    lack_heads = sum(len(tree.edges) + len(tree.tops) < len(tree.nodes) for tree in analysed)
    if 2 * lack_heads > len(analysed) and any(n.get("deps") for t in analysed for n in t.nodes):
        log.warning("the gold data's HEAD is empty, so the arcs of DEPS are scored")
        return dict.fromkeys(frameworks, "DEPS")
    if not any(tree.edges or tree.tops for tree in analysed):
        raise InputError("the gold data's HEAD is empty", "Give gold trees that have their heads.")
    return dict.fromkeys(frameworks, "HEAD")


def _too_large(graph: Graph) -> bool:
    return max(len(graph.nodes), len(graph.edges)) > MAX_SIZE


def _is_usable(graph: Graph, measure: str) -> bool:
    words = (len(n.anchors) == 1 and n.anchors[0][1] <= len(graph.text) for n in graph.nodes)
    return not _too_large(graph) and (measure in ("EDM", "Smatch") or all(words))


def _by_sentence(passage: Passage, measure: str, items: Items) -> list[Counted]:
    """Each item counts in the gold sentence in which it starts."""
    sentences = [
        Counted(graph, passage.predicted, measure, {}, ([], []), items.gap)
        for graph in passage.gold
    ]
    ends = list(accumulate(len(characters(graph.text)) for graph in passage.gold[:-1]))
    sides = [[*zip(*own, strict=True)] or [()] * 4 for own in (items.gold, items.predicted)]
    distinct = [set(keys) for _, keys, _, _ in sides]
    for side, (starts, keys, parts, shown) in enumerate(sides):
        places = [bisect_right(ends, start) for start in starts] if ends else [0] * len(starts)
        if len(distinct[side]) == len(keys):
            hits = list(map(distinct[1 - side].__contains__, keys))
        else:
            hits = shared(keys, sides[1 - side][1])
        for (at, hit, names), count in Counter(zip(places, hits, parts, strict=True)).items():
            sentences[at].counts[side, hit, names] = count
        for at, words in compress(zip(places, shown, strict=True), map(not_, hits)):
            if words:
                sentences[at].unmatched[side].append(words)
    return sentences


def summarise(sentences: Iterable[Counted]) -> GraphScores:
    """Sentences without a category go by their framework, if there are several."""
    everything = list(sentences)
    if unsolved := sum(bool(sentence.gap) for sentence in everything):
        log.warning(
            "Smatch reached its limit (%g s for each pair) on %d pairs: F1 is a lower bound",
            *(smatch.TIME_LIMIT, unsolved),
        )
    groups = grouped(everything, lambda sentence: sentence.gold.category)
    frameworks = grouped(groups.pop("", ()), lambda sentence: sentence.gold.origin.framework)
    groups |= frameworks if len(frameworks.keys() - {""}) > 1 else {}
    return _scores(everything, {name: _scores(groups[name], {}) for name in sorted(groups) if name})


def _scores(sentences: list[Counted], categories: dict[str, GraphScores]) -> GraphScores:
    totals, measures = _totals(sentences), {sentence.measure for sentence in sentences}
    seen = {name for name, *_ in totals}
    parts = {name: _part(totals, name) for name in _ORDER if name in seen}
    correct = sum(sentence.error is None for sentence in sentences)
    accuracy = 100 * correct / len(sentences)
    whole = _part(totals, ALL) if ALL in seen else Part(0, 0, accuracy, accuracy, accuracy)
    common = len(sentences), correct, accuracy, whole.precision, whole.recall, whole.f1
    if measures & {"HEAD", "DEPS"}:
        others = (_part(totals, name).f1 for name in _OF_WORDS)
        uas = _part(totals, "unlabelled").f1
        return TreeScores(*common, parts, categories, uas, whole.f1, *others)
    if "Smatch" in measures:
        gaps = [sentence.gap for sentence in sentences if sentence.gap]
        bound = whole.f1 + 200 * sum(gaps) / max(whole.gold + whole.predicted, 1)
        metric = f"{' and '.join(sorted(measures))} F1"
        return SmatchScores(*common, parts, categories, metric, len(gaps), bound)
    if seen & FEATURES.keys():
        features = (parts[name].recall if name in parts else None for name in FEATURES)
        return FeatureScores(*common, parts, categories, *features)
    return GraphScores(*common, parts, categories)


def _totals(sentences: list[Counted]) -> Counter[tuple[str, int, bool]]:
    """How many items of each side are matched, and how many not, in each part of the breakdown."""
    by_length = defaultdict[str, Counter[tuple[int, bool, tuple[str, ...]]]](Counter)
    for gold, _, measure, counts, *_ in sentences:
        size = len(gold.nodes) if measure in ("HEAD", "DEPS") else len(gold.text.split())
        by_length[f"sentences of length {band(_SENTENCE_LENGTHS, size)}"].update(counts)
    totals = Counter[tuple[str, int, bool]]()
    for length, summed in by_length.items():
        for (side, hit, names), count in summed.items():
            for name in (*names, length) if ALL in names else names:
                totals[name, side, hit] += count
    return totals


def _part(totals: Counter[tuple[str, int, bool]], name: str) -> Part:
    gold, predicted = (totals[name, side, True] + totals[name, side, False] for side in (0, 1))
    recall = 100 * totals[name, _GOLD, True] / max(gold, 1)
    precision = 100 * totals[name, _PREDICTED, True] / max(predicted, 1)
    f1 = 2 * precision * recall / (precision + recall) if precision else 0.0
    return Part(gold, predicted, precision, recall, f1)
