"""Rows as counts of their parts, and how far two sets of rows diverge (Keysers et al. 2020)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from semgraft.datasets.splitting import parts
from semgraft.datasets.splitting.parts import Part
from semgraft.graph import Graph

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
"""Which of a corpus's groups are meant."""

ATOM_ALPHA, COMPOUND_ALPHA = 0.5, 0.1


def chernoff_divergence(train: Floats, test: Floats, alpha: float) -> float:
    """1 - sum of p^alpha q^(1 - alpha), for the shares p and q of two vectors of counts."""
    if not train.any() or not test.any():
        return float(train.any() or test.any())
    overlap = (train / train.sum()) ** alpha @ (test / test.sum()) ** (1 - alpha)
    return max(0.0, 1 - float(overlap))


class Counts:
    """How often each group of rows holds each part."""

    def __init__(self, groups: Sequence[list[Graph]], of: Callable[[Graph], list[Part]]) -> None:
        ids: dict[Part, int] = defaultdict(lambda: len(ids))
        held = [[ids[part] for graph in group for part in of(graph)] for group in groups]
        self.parts = list(ids)
        columns = np.array([part for group in held for part in group], np.int64)
        rows = np.repeat(np.arange(len(held)), [len(group) for group in held])
        self.matrix = csr_array((np.ones(len(rows)), (rows, columns)), (len(held), len(ids)))
        self.by_part = self.matrix.T.tocsr()

    def total(self, groups: Mask) -> Floats:
        return np.asarray(self.by_part @ groups, float)

    def divergence(self, train: Mask, test: Mask, alpha: float) -> float:
        return chernoff_divergence(self.total(train), self.total(test), alpha)

    def of(self, group: int) -> tuple[NDArray[np.int64], Floats]:
        """A group's parts, and their counts."""
        own = slice(*self.matrix.indptr[group : group + 2])
        return self.matrix.indices[own], self.matrix.data[own]


class Corpus:
    """Rows with the same sentence form a group, which a split never divides."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        numbers: dict[object, int] = defaultdict(lambda: len(numbers))
        keys = (tuple(parts.sentence_words(g.text)) or (g.nodes, g.edges) for g in graphs)
        self.group_of_row = np.array([numbers[repr(key)] for key in keys])
        self.groups: list[list[Graph]] = [[] for _ in numbers]
        for graph, group in zip(graphs, self.group_of_row, strict=True):
            self.groups[group].append(graph)
        self.sizes = np.bincount(self.group_of_row)
        self.atoms = Counts(self.groups, parts.atoms)
        self.compounds = Counts(self.groups, parts.compounds)

    def rows(self, groups: Mask) -> int:
        return int(self.sizes[groups].sum())

    def with_unseen_atom(self, train: Mask) -> Mask:
        return np.asarray(self.atoms.matrix @ (self.atoms.total(train) == 0) > 0)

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
