"""The bookkeeping of many derivations at once, on plain arrays.

A *rollout* is one derivation of one sentence, and a *slot* is one of its content words. A *state*
is a word with the dependents it has taken so far, and a *pair* is a head state with a dependent
state. Rollouts that reach the same state or pair share it, in whatever order they got there, so
each is computed once.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.nn.tensors import Ints

_KEY = 1 << 31


def ranges(counts: Ints) -> tuple[Ints, Ints]:
    """For runs of the given lengths laid end to end: each item's run, and its place in it."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def run_starts(owners: Ints) -> Ints:
    """Where each run of equal values begins."""
    changes = np.ones(len(owners), bool)
    changes[1:] = owners[1:] != owners[:-1]
    return np.flatnonzero(changes)


def distinct_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct `(first, second)`, as two arrays, and which of them each input is."""
    keys, inverse = np.unique(first * _KEY + second, return_inverse=True)
    return keys // _KEY, keys % _KEY, inverse


class Pairs(NamedTuple):
    heads: Ints
    dependents: Ints


class Forest:
    """Rollouts in progress. The arcs that are still open are kept rollout by rollout."""

    def __init__(self, sizes: Ints, sentences: Ints, attached_heads: bool) -> None:
        """`sizes` counts each sentence's content words; `sentences` gives each rollout's."""
        self.attached_heads = attached_heads
        self.sentences, self.sizes = sentences, sizes[sentences]
        self.rollout, self.place = ranges(self.sizes)
        self.word = (np.cumsum(sizes) - sizes)[sentences][self.rollout] + self.place
        """Each slot's word in the batch, which is also the number of its first state."""
        slots = len(self.word)
        self.state = self.word.copy()
        self.parent = np.full(slots, -1)
        self.attached_at = np.full(slots, -1)
        self.attached_states = Pairs(self.word.copy(), self.word.copy())
        self._root = np.arange(slots)
        self.steps = 0

        head, other = ranges(self.sizes[self.rollout] - 1)
        self.head = head
        self.dependent = head - self.place[head] + other + (other >= self.place[head])
        self.pair = np.zeros(len(head), np.int64)
        self._stale: NDArray[np.bool_] = np.ones(len(head), bool)
        self._pair_of: dict[int, int] = {}
        self._state_of: dict[int, int] = {}
        self._words = int(sizes.sum())

    @property
    def finished(self) -> bool:
        return not len(self.head)

    def open_pairs(self) -> Pairs:
        """Give each open arc its pair. Returns the pairs that are new, in order of number."""
        stale = np.flatnonzero(self._stale)
        keys = self.state[self.head[stale]] * _KEY + self.state[self.dependent[stale]]
        self.pair[stale], new = _number(keys, self._pair_of, 0)
        return new

    def attach(self, arcs: Ints) -> Pairs:
        """Take one open arc in each unfinished rollout. Returns the parts of the new states."""
        heads, dependents = self.head[arcs], self.dependent[arcs]
        self.parent[dependents], self.attached_at[dependents] = heads, self.steps
        self.steps += 1
        self.attached_states.heads[dependents] = self.state[heads]
        self.attached_states.dependents[dependents] = self.state[dependents]
        keys = self.state[heads] * _KEY + self.state[dependents]
        self.state[heads], new = _number(keys, self._state_of, self._words)

        new_root = np.arange(len(self._root))
        new_root[dependents] = self._root[heads]
        self._root = new_root[self._root]
        free = self.parent < 0
        if self.attached_heads:
            still_open = free[self.dependent] & (self._root[self.head] != self.dependent)
        else:
            still_open = free[self.dependent] & free[self.head]
        kept = np.flatnonzero(still_open)
        self.head, self.dependent, self.pair = (
            self.head[kept],
            self.dependent[kept],
            self.pair[kept],
        )
        changed = np.zeros(len(free), bool)
        changed[heads] = True
        self._stale = changed[self.head] | changed[self.dependent]
        return new


def _number(keys: Ints, numbers: dict[int, int], first: int) -> tuple[Ints, Pairs]:
    """Each key's number, counting on from `first`, and the keys not seen before."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    known = len(numbers)
    found = np.array([numbers.setdefault(key, len(numbers)) for key in distinct.tolist()], np.int64)
    new = distinct[found >= known]
    return found[inverse] + first, Pairs(new // _KEY, new % _KEY)
