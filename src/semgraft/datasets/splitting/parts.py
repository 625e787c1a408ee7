"""What rows are made of, and how far two sets of them diverge in it (Keysers et al. 2020)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, combinations

import numpy as np
from numpy.typing import NDArray

from semgraft.formats.logical import height, outgoing
from semgraft.graph import Graph
from semgraft.text.tokens import is_word, tidy, words

Part = tuple[str, ...]
"""Its sort, such as `word` or `path`, and then its labels."""

_WITH_WORDS = ("logical", "term", "string")
"""Parsers of these kinds learn their words from the training set alone."""

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
"""Which of a corpus's groups are meant."""


def sentence_words(text: str) -> list[str]:
    return [word for word in words(tidy(text).casefold()) if word.isalnum() or is_word(word)]


def atoms(graph: Graph) -> list[Part]:
    found: list[Part] = [("label", node.label) for node in graph.nodes if node.label]
    if graph.kind not in ("term", "string"):
        found += [("role", edge.label) for edge in graph.edges if edge.label]
    if graph.kind in _WITH_WORDS:
        found += [("word", word) for word in sentence_words(graph.text)]
    return found


def compounds(graph: Graph) -> list[Part]:
    """Atoms that stand together, two or three at a time."""
    labels = {node.id: node.label or "" for node in graph.nodes}
    if graph.kind == "string":
        sides = {"phrase": sentence_words(graph.text), "tokens": list(labels.values())}
        return [(s, *run) for s, side in sides.items() for n in (2, 3) for run in runs(side, n)]
    below = outgoing(graph.edges)
    chains = [(upper, lower) for upper in graph.edges for lower in below.get(upper.target, ())]
    siblings = [pair for edges in below.values() for pair in combinations(edges, 2)]
    if graph.kind == "term":
        return [
            *(("path", labels[e.source], labels[e.target]) for e in graph.edges),
            *(("path", labels[a.source], labels[a.target], labels[b.target]) for a, b in chains),
            *(("pair", labels[a.source], labels[a.target], labels[b.target]) for a, b in siblings),
        ]
    return [
        *(("edge", labels[e.source], e.label or "", labels[e.target]) for e in graph.edges),
        *(("path", a.label or "", b.label or "") for a, b in chains),
        *(("pair", *sorted((a.label or "", b.label or ""))) for a, b in siblings),
    ]


def is_structure(compound: Part) -> bool:
    """Whether it is one step of nesting, or two neighbouring words of a string's sentence."""
    return compound[0] in ("path", "phrase") and len(compound) == 3


def name(part: Part) -> str:
    return (" " if part[0] in ("phrase", "tokens") else " > ").join(part[1:])


def holds(graph: Graph, structure: str) -> bool:
    """Whether a row has a path of labels, written `a > b`, or else a run of words or tokens."""
    if ">" in structure.split():
        return _has_path(graph, [label.strip() for label in tidy(structure).split(" > ")])
    phrase, tokens = sentence_words(structure), structure.split()
    return tuple(phrase) in runs(sentence_words(graph.text), len(phrase)) or (
        graph.kind == "string"
        and tuple(tokens) in runs([node.label or "" for node in graph.nodes], len(tokens))
    )


def _has_path(graph: Graph, path: list[str]) -> bool:
    """Each label is that of a node or an edge. One that the path leaves out may be any."""
    after_node = {node.id for node in graph.nodes if node.label == path[0]}
    after_edge = {edge.target for edge in graph.edges if edge.label == path[0]}
    for label in path[1:]:
        onward = [e for e in graph.edges if e.source in after_node or e.source in after_edge]
        reached = after_edge | {edge.target for edge in onward if edge.source in after_node}
        after_node = {node for node in reached if graph.by_id[node].label == label}
        after_edge = {edge.target for edge in onward if edge.label == label}
    return bool(after_node or after_edge)


def runs(items: Sequence[str], size: int) -> list[tuple[str, ...]]:
    return list(zip(*(items[skip:] for skip in range(size)), strict=False))


def length(graph: Graph) -> int:
    return len(graph.nodes)


def depth(graph: Graph) -> int:
    """How many edges from a top the furthest node lies. In a string, how deep brackets nest."""
    if graph.kind == "string":
        written = "".join(node.label or "" for node in graph.nodes)
        return max(accumulate(((c in "([{") - (c in ")]}") for c in written), initial=0))
    heads = {node.id for node in graph.nodes} - {edge.target for edge in graph.edges}
    return height(graph, graph.tops or heads or [node.id for node in graph.nodes[:1]])


class Counts:
    """How often each group of rows holds each part."""

    def __init__(self, groups: Sequence[list[Graph]], of: Callable[[Graph], list[Part]]) -> None:
        ids: dict[Part, int] = defaultdict(lambda: len(ids))
        held = [[ids[part] for graph in group for part in of(graph)] for group in groups]
        self.parts = list(ids)
        width = max(1, len(ids))
        cells = np.repeat(np.arange(len(held)) * width, [*map(len, held)])
        cells += np.fromiter(chain.from_iterable(held), np.int64)
        # A sparse matrix of groups by parts, as its entries in order.
        places, counts = np.unique(cells, return_counts=True)
        self.rows, self.columns, self.counts = *np.divmod(places, width), counts.astype(float)
        self._starts = np.searchsorted(self.rows, np.arange(len(held) + 1))
        self._sizes = np.diff(self._starts)
        self._all = np.bincount(self.columns, self.counts, len(ids))
        self._last = np.zeros(len(held), bool), np.zeros(len(ids))

    def total(self, groups: Mask) -> Floats:
        """How often each part occurs in these groups. Only those that changed are counted anew."""
        if 2 * np.count_nonzero(groups) > len(groups):
            return np.asarray(self._all - self.total(~groups), float)
        before, total = self._last
        if not len(changed := (groups != before).nonzero()[0]):
            return total.copy()
        starts, sizes = self._starts[changed], self._sizes[changed]
        entries = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
        signed = np.where(groups[self.rows[entries]], 1, -1) * self.counts[entries]
        self._last = groups.copy(), total + np.bincount(self.columns[entries], signed, len(total))
        return self._last[1].copy()

    def weigh(self, weights: Floats, choices: Mask) -> Floats:
        """For each group, the sum of its parts' weights, from the row of two that it chooses."""
        places = self.columns + (choices * len(self.parts)).repeat(self._sizes)
        terms = weights.take(places) * self.counts
        return np.asarray(np.bincount(self.rows, terms, len(self._sizes)), float)

    def divergence(self, train: Mask, test: Mask, alpha: float) -> float:
        """Chernoff's: 1 - sum of p^alpha q^(1 - alpha), for the parts' shares on the two sides."""
        p, q = self.total(train), self.total(test)
        p_sum, q_sum = p.sum(), q.sum()
        if not p_sum or not q_sum:
            return float(p_sum != q_sum)
        return max(0.0, 1 - float((p / p_sum) ** alpha @ (q / q_sum) ** (1 - alpha)))

    def of(self, group: int) -> tuple[NDArray[np.int64], Floats]:
        """A group's parts, and their counts."""
        own = slice(self._starts[group], self._starts[group + 1])
        return self.columns[own], self.counts[own]


class Corpus:
    """Rows with the same sentence form a group, which a split never divides."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        numbers: dict[object, int] = defaultdict(lambda: len(numbers))
        keys = (tuple(sentence_words(g.text)) or repr((g.nodes, g.edges)) for g in graphs)
        self.group_of_row = np.array([numbers[key] for key in keys])
        self.groups: list[list[Graph]] = [[] for _ in numbers]
        for graph, group in zip(graphs, self.group_of_row, strict=True):
            self.groups[group].append(graph)
        self.sizes = np.bincount(self.group_of_row)
        self.atoms = Counts(self.groups, atoms)
        self.compounds = Counts(self.groups, compounds)

    def rows(self, groups: Mask) -> int:
        return int(self.sizes[groups].sum())

    def take(self, candidates: Iterable[int], rows: int, train: Mask) -> Mask:
        """Take candidates out of `train` in turn, up to a number of rows, but no atom's last."""
        taken, left = np.zeros_like(train), self.atoms.total(train)
        for group in candidates:
            atoms, counts = self.atoms.of(group)
            if self.sizes[group] <= rows and (left[atoms] > counts).all():
                taken[group] = True
                left[atoms] -= counts
                rows -= self.sizes[group]
            if not rows:
                break
        return taken
