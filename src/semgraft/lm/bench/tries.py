"""Token sequences packed into tries, so that a prefix which several share is computed once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

NODES = 256
"""Enough rows for quick matrix products, and few enough that attention among them is cheap."""


@dataclass
class Trie:
    """A node for each distinct prefix, in depth-first order."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: dict[int, list[int]] = field(default_factory=dict)
    """The nodes of each sequence, by the sequence's number."""

    @property
    def branches(self) -> bool:
        return self.depths[-1] < len(self.depths) - 1

    def ancestry(self) -> NDArray[np.bool_]:
        """`[nodes, nodes]`: whether the column is the row itself or lies on the way to it."""
        visible = np.zeros((len(self.tokens), len(self.tokens)), bool)
        for path in self.paths.values():
            visible[np.ix_(path, path)] = True
        return np.tril(visible)

    def add(self, number: int, sequence: Sequence[int], shared: list[int]) -> list[int]:
        """Add a sequence whose first nodes, `shared`, are there already. Returns its path."""
        first_new = len(self.tokens)
        self.tokens += sequence[len(shared) :]
        self.depths += range(len(shared), len(sequence))
        self.paths[number] = [*shared, *range(first_new, len(self.tokens))]
        return self.paths[number]


def pack(sequences: Sequence[list[int]], limit: int) -> Iterator[Trie]:
    """Tries that hold every sequence once. One that branches has `limit` nodes at most.

    In sorted order, a sequence shares its longest prefix with the one just before it.
    """
    trie = Trie()
    previous: list[int] = []
    path: list[int] = []
    for number in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[number]
        shared = common_length(previous, sequence)
        size = len(trie.tokens) + len(sequence) - shared
        # A long prefix is worth a larger trie, as the next one would have to compute it again.
        if trie.paths and shared < len(sequence) and size > min(limit, max(NODES, 2 * shared)):
            yield trie
            trie, shared = Trie(), 0
        previous, path = sequence, trie.add(number, sequence, path[:shared])
    if trie.paths:
        yield trie


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
