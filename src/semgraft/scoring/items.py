"""The items that two analyses may share: a word with its head, or a triple of EDM or Smatch."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from semgraft.graph import Graph, Node, Span
from semgraft.scoring import smatch
from semgraft.scoring.pairing import Passage, character_offsets, characters
from semgraft.scoring.word_alignment import Word, align, text_of

ALL = "all"
ARC_LENGTHS = {0: "0", 1: "1", 2: "2", 3: "3-6", 7: "7+"}

_ROOT = -1
_OF_A_WORD = ("words", "upos", "xpos", "features", "lemmas")
_UNIVERSAL_FEATURES = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender"),
    *("Mood", "Number", "NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex"),
    *("Tense", "VerbForm", "Voice"),
}

Item = tuple[int, Hashable, tuple[str, ...], tuple[object, ...]]
"""Where in the passage it starts, spaces aside; what must match; the parts of the breakdown that
it counts in; and, if it counts in `ALL`, its predicate and arguments as a user reads them."""


class Items(NamedTuple):
    gold: list[Item]
    predicted: list[Item]
    gap: int = 0
    """How many more might match, had Smatch's solver finished."""


def tree_items(passage: Passage, enhanced: bool) -> Items:
    """Tokens, sentences, words, tags and arcs. With `enhanced`, the arcs are those of DEPS."""
    texts = text_of(passage.gold), text_of(passage.predicted)
    wanted, found = texts[0].words, texts[1].words
    aligned = align(wanted, found)
    names = range(len(wanted)), [aligned.get(at, _ROOT - 1 - at) for at in range(len(found))]
    arcs = [[*_arcs(trees, enhanced)] for trees in passage]
    if not enhanced:
        # A word that the system left without a head is a wrong answer, unless gold has none too.
        headless = set(names[0]) - {word for word, *_ in arcs[0]}
        attached = {word for word, *_ in arcs[1]}
        arcs[1] += [
            (at, at, "_", ())
            for at, name in enumerate(names[1])
            if at not in attached and name not in headless
        ]
    sides = _word_items(wanted, found, aligned)
    for items, text, name_of, own_arcs in zip(sides, texts, names, arcs, strict=True):
        for part, spans in (("tokens", text.tokens), ("sentences", text.sentences)):
            items += [(span[0], (part, span), (part,), ()) for span in spans]
        for at, head, relation, parts in own_arcs:
            word, name = text.words[at], name_of[at]
            above = (_ROOT, "ROOT") if head < 0 else (name_of[head], text.words[head].node.label)
            shown = relation, above[1], word.node.label
            items.append((word.start, ("head", name, above[0]), ("unlabelled",), ()))
            items.append((word.start, (name, above[0], relation), (ALL, *parts), shown))
    return Items(*sides)


def _word_items(
    wanted: list[Word], found: list[Word], aligned: dict[int, int]
) -> tuple[list[Item], list[Item]]:
    """An aligned word is a match in `words` and in each tag that agrees, and a miss in the rest."""
    wrong = {g: _wrong_tags(wanted[g].node, found[s].node) for s, g in aligned.items()}
    sides = list[Item](), list[Item]()
    for side, words in enumerate((wanted, found)):
        for at, word in enumerate(words):
            name = aligned.get(at, -1) if side else at
            misses = wrong.get(name, _OF_A_WORD)
            hits = (
                tuple(part for part in _OF_A_WORD if part not in misses) if misses else _OF_A_WORD
            )
            if hits:
                sides[side].append((word.start, ("word", name), hits, ()))
            if misses:
                sides[side].append((word.start, ("miss", side, at), misses, ()))
    return sides


def _wrong_tags(gold: Node, predicted: Node) -> tuple[str, ...]:
    if gold.properties == predicted.properties:
        return ()
    ours, theirs = dict(gold.properties), dict(predicted.properties)
    wrong = [tag for tag in ("upos", "xpos") if ours.get(tag) != theirs.get(tag)]
    if _universal(str(ours.get("feats"))) != _universal(str(theirs.get("feats"))):
        wrong.append("features")
    # Where gold has no lemma, any is right.
    if ours.get("lemma") not in (None, theirs.get("lemma")):
        wrong.append("lemmas")
    return tuple(wrong)


@cache
def _universal(features: str) -> frozenset[str]:
    return frozenset(f for f in features.split("|") if f.partition("=")[0] in _UNIVERSAL_FEATURES)


def _arcs(
    trees: Iterable[Graph], enhanced: bool
) -> Iterator[tuple[int, int, str, tuple[str, ...]]]:
    """A word's place in the passage, its head's, their relation, and the arc's class."""
    before = 0
    for tree in trees:
        arcs = (enhanced and [*_deps(tree.nodes)]) or [*_basic(tree, enhanced)]
        classes = _arc_parts([(head, word) for word, head, _ in arcs])
        for (word, head, relation), parts in zip(arcs, classes, strict=True):
            yield before + word, _ROOT if head < 0 else before + head, relation, parts
        before += len(tree.nodes)


def _basic(tree: Graph, subtypes: bool) -> Iterator[tuple[int, int, str]]:
    place = {node.id: at for at, node in enumerate(tree.nodes)}
    above = {e.target: (place[e.source], e.label or "_") for e in reversed(tree.edges)}
    above |= {top: (_ROOT, tree.nodes[place[top]].get("deprel", "root")) for top in tree.tops}
    for node, at in place.items():
        if node in above:
            head, relation = above[node]
            yield at, head, relation if subtypes else relation.partition(":")[0]


def _deps(words: Sequence[Node]) -> Iterator[tuple[int, int, str]]:
    for at, word in enumerate(words):
        for arc in str(word.get("deps", "")).split("|"):
            head, _, relation = arc.partition(":")
            if head.isdecimal() and int(head) <= len(words):
                yield at, int(head) - 1, relation


def edm_items(passage: Passage) -> Items:
    """EDM names each node by its anchors (Dridan and Oepen 2011). If the two sides' texts differ
    in spaces or breaks, anchors count the other characters alone."""
    texts = [[graph.text for graph in side] for side in passage]
    as_given = len(passage.gold) == 1 and texts[0] == texts[1]
    sides = []
    for graphs in passage:
        items, start = list[Item](), 0
        for graph in graphs:
            anchors = {node.id: node.anchors for node in graph.nodes}
            if not as_given:
                before = character_offsets(graph.text)
                anchors = {node: _moved(spans, before, start) for node, spans in anchors.items()}
            items += _edm_triples(graph, anchors, start)
            start += len(characters(graph.text))
        sides.append(items)
    return Items(sides[0], sides[1])


def _moved(spans: tuple[Span, ...], before: list[int], start: int) -> tuple[Span, ...]:
    last = len(before) - 1
    return tuple((start + before[min(a, last)], start + before[min(b, last)]) for a, b in spans)


def _edm_triples(
    graph: Graph, anchors: Mapping[int, tuple[Span, ...]], start: int
) -> Iterator[Item]:
    at = {node: spans[0][0] if spans else start for node, spans in anchors.items()}
    word_starts = [match.start() for match in re.finditer(r"\S+", graph.text)]
    said, word = {}, {}
    for node in graph.nodes:
        place, name = at[node.id], anchors[node.id]
        first, last = (node.anchors[0][0], node.anchors[-1][1]) if node.anchors else (-1, -1)
        said[node.id] = text = graph.text[first:last]
        word[node.id] = bisect_right(word_starts, first)
        yield place, ("name", name, node.label), (ALL, "names"), (node.label, text)
        for key, value in node.properties:
            yield (
                place,
                ("property", name, key, str(value)),
                (ALL, "properties"),
                (key, text, value),
            )
    for top in graph.tops:
        yield at[top], ("top", anchors[top]), (ALL, "tops"), ("top", said[top])
    # An arc runs between the first words of its nodes' anchors.
    classes = _arc_parts([(word[edge.source], word[edge.target]) for edge in graph.edges])
    for edge, parts in zip(graph.edges, classes, strict=True):
        triple = "argument", anchors[edge.source], edge.label, anchors[edge.target]
        shown = edge.label, said[edge.source], said[edge.target]
        yield at[edge.source], triple, (ALL, "arguments", *parts), shown


def smatch_items(gold: Graph, predicted: Graph) -> Items:
    """Smatch names each node by its partner. UCCA's anchors count, as its leaves have no labels."""
    with_anchors = gold.origin.framework == "ucca"
    wanted, found = smatch.triples(gold, with_anchors), smatch.triples(predicted, with_anchors)
    partners, gap = smatch.best_pairing(wanted, found, smatch.TIME_LIMIT)
    names = range(wanted.size), [partners.get(at, -1 - at) for at in range(found.size)]
    sides = []
    for graph, triples, name in zip((gold, predicted), (wanted, found), names, strict=True):
        labels = [node.label for node in graph.nodes]
        items: list[Item] = []
        shown: tuple[object, ...]
        for node, part, role, value in triples.facts:
            shown = (role, labels[node], value) if part == "properties" else (role, labels[node])
            items.append((0, (part, name[node], role, value), (ALL, part), shown))
        for a, role, b in triples.arcs:
            shown = role, labels[a], labels[b]
            items.append((0, (name[a], role, name[b]), (ALL, "arguments"), shown))
        sides.append(items)
    return Items(sides[0], sides[1], gap)


def _arc_parts(ends: Sequence[Span]) -> Iterator[tuple[str, ...]]:
    """An end of -1 is the left margin, from which a tree's root hangs."""
    left, right = np.sort(np.array(ends, int).reshape(-1, 2), 1).T
    before = (left[:, None] < left) & (left < right[:, None]) & (right[:, None] < right)
    lengths = np.where(left < 0, -1, right - left)
    return map(_arc_class, (before.any(0) | before.any(1)).tolist(), lengths.tolist())


@cache
def _arc_class(crosses: bool, length: int) -> tuple[str, ...]:
    lengths = () if length < 0 else (f"arcs of length {band(ARC_LENGTHS, length)}",)
    return "crossing arcs" if crosses else "non-crossing arcs", *lengths


def band(bands: dict[int, str], value: int) -> str:
    starts = list(bands)
    return bands[starts[bisect_right(starts, value) - 1]]
