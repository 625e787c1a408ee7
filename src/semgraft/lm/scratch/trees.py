"""Trees over words with no crossing arcs: from any anchored graph, or controls with no syntax."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semgraft.graph import Graph, Span
from semgraft.lm.settings import TreeControl
from semgraft.slices.tokens import Tokens

ROOT = -1


@dataclass
class WordTree:
    """It may have several roots."""

    sizes: list[int]
    """The number of pieces in each word."""
    heads: list[int]
    labels: list[str]
    converted: bool = False
    """Whether the graph was no tree over the words."""
    lifted: bool = False
    """Whether arcs crossed."""


def word_tree(graph: Graph, tokens: Tokens) -> WordTree:
    """A tree's own arcs, or those of a graph's spanning tree. With no anchors there are none."""
    sizes, word_of = _words(graph, tokens)
    tree = WordTree(sizes, [ROOT] * len(sizes), [""] * len(sizes))
    if not word_of:
        return tree
    _place_nodes_without_words(graph, word_of)
    arcs = [
        (word_of[edge.source], word_of[edge.target], edge.label or "")
        for edge in graph.edges
        if edge.source in word_of and edge.target in word_of
    ]
    placed = sorted(set(word_of.values()))
    dependents = {target for source, target, _ in arcs if source != target}
    tops = [word_of[top] for top in graph.tops if top in word_of]
    _span(tree, arcs, [*tops, *sorted(placed, key=dependents.__contains__)])
    kept = {(tree.heads[word], word) for word in placed if tree.heads[word] != ROOT}
    tree.converted = kept != {(source, target) for source, target, _ in arcs if source != target}
    for word in set(range(len(sizes))).difference(placed):
        tree.heads[word] = placed[min(bisect_left(placed, word), len(placed) - 1)]
    while (crossing := _shortest_crossing(tree.heads)) is not None:
        tree.heads[crossing], tree.lifted = tree.heads[tree.heads[crossing]], True
    return tree


def _words(graph: Graph, tokens: Tokens) -> tuple[list[int], dict[int, int]]:
    """Words end at spaces, and where the narrowest anchor changes. Returns each node's word too."""
    starts = [start for start, _ in tokens.spans]
    nodes: dict[Span, list[int]] = defaultdict(list)
    for node in graph.nodes:
        if node.anchors:
            nodes[node.anchors[0]].append(node.id)
    owners: list[Span | None] = [None] * len(starts)
    for start, end in sorted(nodes, key=lambda span: span[0] - span[1]):
        first, stop = bisect_left(starts, start), bisect_left(starts, end)
        owners[first:stop] = [(start, end)] * (stop - first)
    after_spaces = {pieces.start for _, pieces in tokens.words()}
    sizes: list[int] = []
    word_of: dict[int, int] = {}
    for piece, owner in enumerate(owners):
        if piece in after_spaces or owner != owners[piece - 1]:
            sizes.append(0)
        sizes[-1] += 1
        # A phrase's node is no node of the words that its parts leave over.
        if owner and (piece == 0 or starts[piece - 1] < owner[0]):
            last = bisect_left(starts, owner[1])
            if graph.kind == "tree" or all(other == owner for other in owners[piece:last]):
                word_of.update(dict.fromkeys(nodes[owner], len(sizes) - 1))
    return sizes, word_of


def _place_nodes_without_words(graph: Graph, word_of: dict[int, int]) -> None:
    """Such a node goes to the word of its first argument, or else to that of its head."""
    edges = sorted(graph.edges, key=lambda edge: edge.label or "")
    down = [(edge.source, edge.target) for edge in edges]
    up = [(edge.target, edge.source) for edge in edges]
    for links in (up, down) if graph.kind == "tree" else (down, up):
        while found := [(a, b) for a, b in links if a not in word_of and b in word_of]:
            for node, other in found:
                word_of.setdefault(node, word_of[other])


def _span(tree: WordTree, arcs: list[tuple[int, int, str]], roots: list[int]) -> None:
    """Grow from each root in turn, along the shortest arc, and against its direction if need be."""
    near: dict[int, list[tuple[bool, int, int, int, str]]] = defaultdict(list)
    for source, target, label in arcs:
        near[source].append((False, abs(source - target), target, source, label))
        near[target].append((True, abs(source - target), source, target, f"{label}-of"))
    reached: set[int] = set()
    for root in roots:
        queue = [(False, 0, root, ROOT, "")]
        while queue:
            _, _, word, head, label = heapq.heappop(queue)
            if word not in reached:
                reached.add(word)
                tree.heads[word], tree.labels[word] = head, label
                for arc in near[word]:
                    heapq.heappush(queue, arc)


def _shortest_crossing(heads: list[int]) -> int | None:
    """The dependent of the shortest arc over a word that is not below the arc's head."""
    below = [1 << word for word in range(len(heads))]
    for word, head in enumerate(heads):
        while head != ROOT:
            below[head] |= 1 << word
            head = heads[head]
    crossing = [
        (abs(word - head), word)
        for word, head in enumerate(heads)
        if head != ROOT and ((1 << max(word, head)) - (1 << min(word, head))) & ~below[head]
    ]
    return min(crossing)[1] if crossing else None


def controlled(trees: Sequence[WordTree], control: TreeControl, seed: int) -> list[WordTree]:
    if control == "none":
        return list(trees)
    if control == "shuffled":
        return _shuffled(trees, np.random.default_rng(seed))
    return [_unlabelled(tree, _fixed_heads(len(tree.sizes), control)) for tree in trees]


def _fixed_heads(words: int, control: TreeControl) -> list[int]:
    if control == "left":
        return [*range(1, words), ROOT]
    return [ROOT, *range(words - 1)] if control == "right" else [ROOT] * words


def _shuffled(trees: Sequence[WordTree], rng: np.random.Generator) -> list[WordTree]:
    """Each sentence gets the tree of another with as many words, or else a random one."""
    alike: dict[int, list[int]] = defaultdict(list)
    for number in rng.permutation(len(trees)).tolist():
        alike[len(trees[number].sizes)].append(number)
    shuffled = list(trees)
    for words, numbers in alike.items():
        for own, other in zip(numbers, [*numbers[1:], numbers[0]], strict=True):
            if own == other:
                shuffled[own] = _unlabelled(trees[own], _random_heads(words, rng))
            else:
                shuffled[own] = WordTree(trees[own].sizes, trees[other].heads, trees[other].labels)
    return shuffled


def _random_heads(words: int, rng: np.random.Generator) -> list[int]:
    heads, free = [ROOT] * words, list(range(words))
    while len(free) > 1:
        left, side = int(rng.integers(len(free) - 1)), int(rng.integers(2))
        heads[free[left + side]] = free[left + 1 - side]
        del free[left + side]
    return heads


def _unlabelled(tree: WordTree, heads: list[int]) -> WordTree:
    return WordTree(tree.sizes, heads, [""] * len(heads))
