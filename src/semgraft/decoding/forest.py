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

Ints = NDArray[np.int64]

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


def choose(scores: NDArray[np.float32], owners: Ints, rng: np.random.Generator | None) -> Ints:
    """One arc for each owner, drawn from the softmax of its arcs' scores, or the best."""
    starts = run_starts(owners)
    counts = np.diff(starts, append=len(owners))
    shortfall = scores - np.repeat(np.maximum.reduceat(scores, starts), counts)
    if rng is None:
        best = np.flatnonzero(~(shortfall < 0))
        return best[run_starts(owners[best])]
    totals = np.concatenate([[0.0], np.cumsum(np.exp(shortfall), dtype=np.float64)])
    drawn = rng.uniform(totals[starts], totals[starts + counts])
    return np.clip(np.searchsorted(totals, drawn, "right") - 1, starts, starts + counts - 1)


class Pairs(NamedTuple):
    heads: Ints
    dependents: Ints


class Forest:
    """Rollouts in progress. The arcs that are still open are kept rollout by rollout."""

    def __init__(
        self, sizes: Ints, sentences: Ints, attached_heads: bool, projective: bool = False
    ) -> None:
        """`sizes` counts each sentence's content words; `sentences` gives each rollout's."""
        self.attached_heads, self.projective = attached_heads, projective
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
        self._first, self._last = np.arange(slots), np.arange(slots)
        """In a projective forest, the ends of each slot's phrase."""
        self._all_arcs = self.head, self.dependent
        if projective:
            self._open_between_neighbours()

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
        if self.projective:
            self._widen_phrases(heads, dependents)
            self._open_between_neighbours()
            return new
        kept = np.flatnonzero(self._allowed(self.head, self.dependent))
        self.head, self.dependent = self.head[kept], self.dependent[kept]
        self.pair = self.pair[kept]
        changed = np.zeros(len(self.parent), bool)
        changed[heads] = True
        self._stale = changed[self.head] | changed[self.dependent]
        return new

    def _allowed(self, heads: Ints, dependents: Ints) -> NDArray[np.bool_]:
        free = self.parent < 0
        able: NDArray[np.bool_] = (
            self._root[heads] != dependents if self.attached_heads else free[heads]
        )
        return free[dependents] & able

    def _widen_phrases(self, heads: Ints, dependents: Ints) -> None:
        while len(heads):
            self._first[heads] = np.minimum(self._first[heads], self._first[dependents])
            self._last[heads] = np.maximum(self._last[heads], self._last[dependents])
            dependents = heads[self.parent[heads] >= 0]
            heads = self.parent[dependents]

    def _open_between_neighbours(self) -> None:
        """No arc will cross another if each joins two phrases that touch."""
        heads, dependents = self._all_arcs
        touching = self._last[heads] + 1 == self._first[dependents]
        touching |= self._last[dependents] + 1 == self._first[heads]
        kept = np.flatnonzero(touching & self._allowed(heads, dependents))
        self.head, self.dependent = heads[kept], dependents[kept]
        self.pair, self._stale = np.zeros(len(kept), np.int64), np.ones(len(kept), bool)


def _number(keys: Ints, numbers: dict[int, int], first: int) -> tuple[Ints, Pairs]:
    """Each key's number, counting on from `first`, and the keys not seen before."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    known = len(numbers)
    found = np.array([numbers.setdefault(key, len(numbers)) for key in distinct.tolist()], np.int64)
    new = distinct[found >= known]
    return found[inverse] + first, Pairs(new // _KEY, new % _KEY)
