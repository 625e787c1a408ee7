"""A dependency tree's words and arcs, as the CoNLL 2018 shared task aligns and counts them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from semgraft.formats.conllu import NoTreeError, check_tree, multiword_tokens
from semgraft.formats.logical import distances, outgoing
from semgraft.graph import Graph, Node, Span
from semgraft.scoring.items import ALL, Item, Items, arc_classes
from semgraft.scoring.pairing import Passage, character_offsets

_ROOT = -1
_OF_A_WORD = ("words", "upos", "xpos", "features", "lemmas")
_UNIVERSAL_FEATURES = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender"),
    *("Mood", "Number", "NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex"),
    *("Tense", "VerbForm", "Voice"),
}


class Word(NamedTuple):
    node: Node
    start: int
    end: int
    """Its token's place in the passage, spaces aside."""
    multiword: bool
    """Whether its token holds other words."""


class Text(NamedTuple):
    words: list[Word]
    tokens: list[Span]
    sentences: list[Span]


def is_treebank(graph: Graph) -> bool:
    """Whether its nodes are a sentence's words, as in CoNLL-U."""
    return graph.kind == "tree" and all(len(node.anchors) == 1 for node in graph.nodes)


def checked(graph: Graph, anew: bool = False, path: object = None) -> Graph:
    """Refuse heads that form no tree. CoNLL-U's reader has done so, unless it is to be `anew`.

    In a graph from elsewhere, a word without a head is only a missing answer.
    """
    all_attached = len(graph.edges) + len(graph.tops) >= len(graph.nodes)
    if graph.kind == "tree" and all_attached and (anew or graph.origin.notation != "conllu"):
        try:
            check_tree(graph)
        except NoTreeError as error:
            error.cause += f", in graph {graph.id}" if graph.id else ""
            raise error.at(path) from None
    return graph


def heads_of(tree: Graph) -> list[int]:
    """The place of each word's head. A root is its own, and a word with none has -1."""
    place = {node.id: at for at, node in enumerate(tree.nodes)}
    above = {edge.target: place[edge.source] for edge in reversed(tree.edges)}
    above |= {top: place[top] for top in tree.tops}
    return [above.get(node.id, -1) for node in tree.nodes]


def is_well_formed(tree: Graph) -> bool:
    """Whether every word has one head, and they all lead to one root."""
    if not is_treebank(tree) or len(tree.tops) != 1 or len(tree.edges) != len(tree.nodes) - 1:
        return False
    return len(distances(tree.tops, outgoing(tree.edges))) == len(tree.nodes)


def tree_items(passage: Passage, enhanced: bool) -> Items:
    """Tokens, sentences, words, tags and arcs. With `enhanced`, the arcs are those of DEPS."""
    texts = _text_of(passage.gold), _text_of(passage.predicted)
    wanted, found = texts[0].words, texts[1].words
    aligned = _align(wanted, found)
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
        classes = arc_classes([(head, word) for word, head, _ in arcs])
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


def _text_of(trees: Sequence[Graph]) -> Text:
    text, start = Text([], [], []), 0
    for tree in trees:
        before = character_offsets(tree.text)
        for nodes in _tokens(tree):
            first, last = nodes[0].anchors[0][0], nodes[-1].anchors[0][1]
            token = start + before[first], start + before[last]
            text.tokens.append(token)
            text.words.extend(Word(node, *token, len(nodes) > 1) for node in nodes)
        text.sentences.append((start, start + before[-1]))
        start += before[-1]
    return text


def _tokens(tree: Graph) -> Iterator[list[Node]]:
    """The words of each token: those in one range of CoNLL-U, or on one stretch of text."""
    firsts, numbered = multiword_tokens(tree), enumerate(tree.nodes, 1)
    for _, group in groupby(numbered, lambda word: firsts.get(word[0]) or word[1].anchors):
        yield [node for _, node in group]


def _align(gold: list[Word], system: list[Word]) -> dict[int, int]:
    """The gold place of each system word that has one.

    Words align if they cover the same characters. Around multiword tokens, the longest common
    subsequence of their spellings aligns instead.
    """
    aligned: dict[int, int] = {}
    g = s = 0
    while g < len(gold) and s < len(system):
        ours, theirs = gold[g], system[s]
        if ours.multiword or theirs.multiword:
            g += not ours.multiword and ours.start < theirs.start
            s += not theirs.multiword and theirs.start < ours.start
            g_end, s_end = _stretch(gold, g, system, s, (ours if ours.multiword else theirs).end)
            common = _common_subsequence(_forms(gold[g:g_end]), _forms(system[s:s_end]))
            aligned.update((s + j, g + i) for i, j in common)
            g, s = g_end, s_end
        elif (ours.start, ours.end) == (theirs.start, theirs.end):
            aligned[s] = g
            g, s = g + 1, s + 1
        elif ours.start <= theirs.start:
            g += 1
        else:
            s += 1
    return aligned


def _stretch(gold: list[Word], g: int, system: list[Word], s: int, end: int) -> tuple[int, int]:
    """The first words past `end`, which moves on with each multiword token that overlaps it."""

    def within(words: list[Word], at: int) -> bool:
        if at == len(words):
            return False
        word = words[at]
        return word.end <= end or (word.multiword and word.start < end)

    while within(gold, g) or within(system, s):
        if s == len(system) or (g < len(gold) and gold[g].start <= system[s].start):
            word, g = gold[g], g + 1
        else:
            word, s = system[s], s + 1
        end = max(end, word.end) if word.multiword else end
    return g, s


def _forms(words: list[Word]) -> list[str]:
    return [(word.node.label or "").lower() for word in words]


def _common_subsequence(first: list[str], second: list[str]) -> Iterator[tuple[int, int]]:
    rest = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i in reversed(range(len(first))):
        for j in reversed(range(len(second))):
            both = rest[i + 1][j + 1] + (first[i] == second[j])
            rest[i][j] = max(both, rest[i + 1][j], rest[i][j + 1])
    i = j = 0
    while i < len(first) and j < len(second):
        if first[i] == second[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif rest[i][j] == rest[i + 1][j]:
            i += 1
        else:
            j += 1
