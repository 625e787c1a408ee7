"""LEAR's weights, and the states of one batch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.nn.bilstm import BiLSTM
from semgraft.nn.tensors import rows, tanh
from semgraft.nn.tree_lstm import State, TreeLSTM
from semgraft.parsers.reinforce.lear import Settings
from semgraft.parsers.reinforce.lear.algebra import PREDICATE, UNKNOWN, Encoded, Tables

MERGE, PLACEHOLDERS, OPERATIONS = 0, 1, 3
"""Where each kind of score starts in a state's row of scores."""


class Network(nn.Module):
    def __init__(self, tables: Tables, settings: Settings) -> None:
        super().__init__()
        size, words = settings.size, UNKNOWN + 1 + len(tables.ids)
        self.tables, self.settings = tables, settings
        self.embedding = nn.Parameter(torch.randn(words, size))
        self.to_leaf = nn.Linear(size, 2 * size)
        if settings.bilstm:
            self.encoder = BiLSTM(words, size)
            self.from_context = nn.Linear(2 * size, 2 * size)
        self.cell = TreeLSTM(size)
        self.chooser = nn.Linear(size, OPERATIONS)
        self.solver = nn.Linear(size, max(1, len(tables.algebra.operations)))

    def leaves(self, batch: Sequence[Encoded]) -> tuple[State, list[list[int]]]:
        """The starting states, and each token's number among them."""
        states = self.to_leaf(self.embedding)
        numbers = [sentence.tokens for sentence in batch]
        if self.settings.bilstm:
            tokens = np.concatenate(numbers)
            lengths = np.array([len(sentence) for sentence in numbers])
            wanted = np.flatnonzero(tokens > PREDICATE)
            read = self.from_context(self.encoder(tokens, lengths, wanted))
            tokens[wanted] = len(states) + np.arange(len(wanted))
            states = torch.cat([states, read])
            numbers = [part.tolist() for part in np.split(tokens, np.cumsum(lengths)[:-1])]
        return State(*tanh(states).chunk(2, 1)), numbers

    def merge(self, left: State, right: State) -> State:
        """LEAR stores the cell after its tanh (the DEAR paper's eq. 12)."""
        gates = self.cell.first(left.hidden) + self.cell.second(right.hidden)
        hidden, cell = self.cell.combine(gates, left.cell, right.cell)
        return State(hidden, tanh(cell))

    def scores(self, hidden: Tensor) -> Tensor:
        """`[states, scores]`: for being merged, for each placeholder, and for each operation."""
        return torch.cat([self.chooser(hidden), self.solver(hidden)], 1)


class States:
    """Each distinct merge of a batch is computed once, whichever sentence or sample needs it."""

    def __init__(self, network: Network, batch: Sequence[Encoded]) -> None:
        self.network = network
        self.table, self.leaves = network.leaves(batch)
        self.blocks = [network.scores(self.table.hidden)]
        self.width = self.blocks[0].shape[1]
        self.scores: list[float] = self.blocks[0].flatten().tolist()
        """The rows of `blocks`, end to end."""
        self._numbers: dict[tuple[int, int], int] = {}
        self._waiting: list[tuple[int, int]] = []

    def merged(self, left: int, right: int) -> int:
        """The number of two states' parent, which has scores after the next `compute`."""
        if (left, right) not in self._numbers:
            self._numbers[left, right] = len(self.table.hidden) + len(self._waiting)
            self._waiting.append((left, right))
        return self._numbers[left, right]

    def compute(self) -> None:
        if not self._waiting:
            return
        sides = (State(*(rows(t, side) for t in self.table)) for side in np.array(self._waiting).T)
        parents = self.network.merge(*sides)
        self.table = State(*(torch.cat(both) for both in zip(self.table, parents, strict=True)))
        self.blocks.append(self.network.scores(parents.hidden))
        self.scores += self.blocks[-1].flatten().tolist()
        self._waiting = []
