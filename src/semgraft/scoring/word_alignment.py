"""Which of a system's words are gold words, as the CoNLL 2018 shared task decides it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from semgraft.graph import Graph, Node, Span
from semgraft.scoring.pairing import character_offsets

_RANGE = re.compile(r"(\d+)-(\d+)\t")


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


def text_of(trees: Sequence[Graph]) -> Text:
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
    ranges = (_RANGE.match(row) for _, row in tree.origin.extra_rows or ())
    firsts = {n: m[1] for m in ranges if m for n in range(int(m[1]), int(m[2]) + 1)}
    numbered = enumerate(tree.nodes, 1)
    for _, group in groupby(numbered, lambda word: firsts.get(word[0]) or word[1].anchors):
        yield [node for _, node in group]


def align(gold: list[Word], system: list[Word]) -> dict[int, int]:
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
