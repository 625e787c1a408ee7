"""The binary Tree-LSTM of Tai et al. (2015), split so that many pairs share their products.

Its states and arc scores answer what a `Forest` asks (DEAR, eq. 1 and 2).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.decoding.forest import Pairs
from semgraft.nn.tensors import Ints, on, rows, tanh

_PAIRS_IN_CACHE = 192
"""Without gradients, pairs are scored this many at a time, so that gates stay in cache."""


class State(NamedTuple):
    hidden: Tensor
    cell: Tensor


class TreeLSTM(nn.Module):
    """Gates are ordered input, first child's forget, second child's forget, output, candidate.

    They are `first(h1) + second(h2)`, so each node is multiplied once and a pair costs a sum.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.first = nn.Linear(size, 5 * size)
        self.second = nn.Linear(size, 5 * size, bias=False)
        with torch.no_grad():
            for gate in range(5):
                both = nn.init.orthogonal_(torch.empty(size, 2 * size))
                self.first.weight[gate * size : (gate + 1) * size] = both[:, :size]
                self.second.weight[gate * size : (gate + 1) * size] = both[:, size:]
            self.first.bias.zero_()[size : 3 * size] = 1

    def combine(
        self, gates: Tensor, first_cell: Tensor, second_cell: Tensor, keep: Tensor | None = None
    ) -> State:
        """The parents of `[pairs, 5 * size]` gates. `keep` is the candidate's dropout mask."""
        linear, candidate = gates.split([4 * self.size, self.size], 1)
        enter, forget_first, forget_second, output = linear.sigmoid().split(self.size, 1)
        candidate = tanh(candidate)
        cell = enter * (candidate if keep is None else candidate * keep)
        cell = cell.addcmul_(forget_first, first_cell).addcmul_(forget_second, second_cell)
        return State(output * tanh(cell), cell)


class _Products:
    """One half of the gate matrix times each state, computed when a pair first needs it."""

    def __init__(self, half: nn.Linear) -> None:
        self.multiply: Callable[[Tensor], Tensor] = half
        self.table = half.weight.new_empty(0, half.out_features)
        self.row = np.zeros(0, np.int64)
        self.filled = 0

    def find(self, states: Ints, hidden: Tensor) -> Ints:
        self.row = np.concatenate([self.row, np.full(len(hidden) - len(self.row), -1)])
        missing = np.unique(states[self.row[states] < 0])
        if len(missing):
            self.row[missing] = self.filled + np.arange(len(missing))
            self._append(self.multiply(rows(hidden, missing)))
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


class Composition:
    """The states of one batch. They start as its words and grow with each step."""

    def __init__(
        self,
        tree_lstm: TreeLSTM,
        query: Tensor,
        leaves: State,
        sizes: Ints,
        keep: Tensor | None = None,
    ) -> None:
        """`sizes` counts each sentence's words, and `keep` holds its dropout mask."""
        self.tree_lstm, self.query, self.sizes, self.keep = tree_lstm, query, sizes, keep
        self.hidden, self.cell = leaves
        self.sentence = np.repeat(np.arange(len(sizes)), sizes)
        self.word: Ints = np.arange(len(self.sentence))
        """The head word of each state."""
        self._as_head = _Products(tree_lstm.first)
        self._as_dependent = _Products(tree_lstm.second)

    def scores(self, pairs: Pairs) -> Tensor:
        """Score each head taking its dependent: `[pairs]`."""
        return torch.cat([part.hidden @ self.query for part in self._compose(pairs)])

    def add_states(self, pairs: Pairs) -> None:
        parts = list(self._compose(pairs))
        self.hidden = torch.cat([self.hidden, *(part.hidden for part in parts)])
        self.cell = torch.cat([self.cell, *(part.cell for part in parts)])
        self.word = np.concatenate([self.word, self.word[pairs.heads]])

    def _compose(self, pairs: Pairs) -> Iterator[State]:
        head_rows = self._as_head.find(pairs.heads, self.hidden)
        dependent_rows = self._as_dependent.find(pairs.dependents, self.hidden)
        owners = self.sentence[self.word[pairs.heads]]
        index = on(np.stack([head_rows, dependent_rows, *pairs, owners]), self.hidden)
        in_pieces = self.hidden.is_cpu and not torch.is_grad_enabled()
        width = _PAIRS_IN_CACHE if in_pieces else max(1, len(owners))
        for head_row, dependent_row, head, dependent, owner in index.split(width, 1):
            gates = self._as_head.table.index_select(0, head_row)
            gates += self._as_dependent.table.index_select(0, dependent_row)
            cells = self.cell.index_select(0, head), self.cell.index_select(0, dependent)
            keep = None if self.keep is None else self.keep.index_select(0, owner)
            yield self.tree_lstm.combine(gates, *cells, keep)
