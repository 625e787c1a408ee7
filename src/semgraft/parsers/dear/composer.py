"""The Composer's tensors: states and arc scores for what a `Forest` asks (eq. 1 and 2)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from semgraft.nn.tensors import Ints, on, rows
from semgraft.nn.tree_lstm import State
from semgraft.parsers.dear.forest import Pairs
from semgraft.parsers.dear.network import Network
from semgraft.parsers.dear.tables import Encoded

_PAIRS_IN_CACHE = 192
"""Without gradients, pairs are scored this many at a time, so that gates stay in cache."""


class _Products:
    """One half of the gate matrix times each state, computed when a pair first needs it."""

    def __init__(self, half: nn.Linear) -> None:
        self.half = half
        self.table = half.weight.new_empty(0, half.out_features)
        self.row = np.zeros(0, np.int64)
        self.filled = 0

    def find(self, states: Ints, hidden: Tensor) -> Ints:
        self.row = np.concatenate([self.row, np.full(len(hidden) - len(self.row), -1)])
        missing = np.unique(states[self.row[states] < 0])
        if len(missing):
            self.row[missing] = self.filled + np.arange(len(missing))
            self._append(self.half(rows(hidden, missing)))
        return self.row[states]

    def _append(self, products: Tensor) -> None:
        start, self.filled = self.filled, self.filled + len(products)
        if products.requires_grad or not start:
            self.table = torch.cat([self.table, products]) if start else products
            return
        if self.filled > len(self.table):
            old, self.table = self.table, products.new_empty(3 * self.filled, products.shape[1])
            self.table[:start] = old[:start]
        self.table[start : self.filled] = products


class Composer:
    """The states of one batch. They start as the content words and grow with each step."""

    def __init__(
        self,
        network: Network,
        batch: Sequence[Encoded],
        keep: NDArray[np.float32] | None = None,
    ) -> None:
        """`keep` holds each sentence's dropout mask."""
        self.network = network
        lengths = np.array([len(sentence.tokens) for sentence in batch])
        self.sizes = np.array([len(sentence.content) for sentence in batch])
        self.types: Ints = np.concatenate([sentence.types for sentence in batch])
        self.sentence = np.repeat(np.arange(len(batch)), self.sizes)
        content = np.concatenate([sentence.content for sentence in batch])
        content += (np.cumsum(lengths) - lengths)[self.sentence]
        tokens = np.concatenate([sentence.tokens for sentence in batch])
        self.hidden, self.cell = network.leaves(tokens, lengths, content)
        self.word: Ints = np.arange(len(content))
        """The head word of each state."""
        self.first: Ints = self.word
        self.last: Ints = self.word
        """The outermost words that each state holds."""
        self.keep = None if keep is None else on(keep, self.hidden)
        self._as_head = _Products(network.cell.first)
        self._as_dependent = _Products(network.cell.second)

    def type_pairs(self, pairs: Pairs) -> Ints:
        return 2 * self.types[self.word[pairs.heads]] + self.types[self.word[pairs.dependents]]

    def scores(self, pairs: Pairs) -> Tensor:
        """Score each head taking its dependent: `[pairs]`."""
        query = self.network.query
        scores = torch.cat([part.hidden @ query for part in self._compose(pairs)])
        if not self.network.settings.distances:
            return scores
        return scores + self.network.distance_scores(self.type_pairs(pairs), self._offsets(pairs))

    def _offsets(self, pairs: Pairs) -> Ints:
        heads, dependents = pairs
        if self.network.settings.distance_between == "words":
            return self.word[dependents] - self.word[heads]
        after: Ints = np.maximum(self.first[dependents] - self.last[heads], 0)
        before: Ints = np.minimum(self.last[dependents] - self.first[heads], 0)
        return after + before

    def add_states(self, pairs: Pairs) -> None:
        parts = list(self._compose(pairs))
        self.hidden = torch.cat([self.hidden, *(part.hidden for part in parts)])
        self.cell = torch.cat([self.cell, *(part.cell for part in parts)])
        self.word = np.concatenate([self.word, self.word[pairs.heads]])
        self.first = np.concatenate([self.first, self.first[np.stack(pairs)].min(0)])
        self.last = np.concatenate([self.last, self.last[np.stack(pairs)].max(0)])

    def _compose(self, pairs: Pairs) -> Iterator[State]:
        head_rows = self._as_head.find(pairs.heads, self.hidden)
        dependent_rows = self._as_dependent.find(pairs.dependents, self.hidden)
        owners = self.sentence[self.word[pairs.heads]]
        index = on(np.stack([head_rows, dependent_rows, *pairs, owners]), self.hidden)
        width = max(1, len(owners)) if torch.is_grad_enabled() else _PAIRS_IN_CACHE
        for head_row, dependent_row, head, dependent, owner in index.split(width, 1):
            gates = self._as_head.table.index_select(0, head_row)
            gates += self._as_dependent.table.index_select(0, dependent_row)
            cells = self.cell.index_select(0, head), self.cell.index_select(0, dependent)
            keep = None if self.keep is None else self.keep.index_select(0, owner)
            yield self.network.cell.combine(gates, *cells, keep)
