"""Sampling and gradients in one pass, for a small batch on a processor.

States are composed in compiled loops and kept. Going back through them by hand needs no replay,
and one product for each half of the gate matrix where autograd would add one up at every step.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.decoding.forest import Pairs
from semgraft.nn import loops
from semgraft.nn.loops import Floats, add_few_rows
from semgraft.nn.tensors import Ints, on, rows
from semgraft.nn.tree_lstm import State
from semgraft.parsers.reinforce.dear import derive
from semgraft.parsers.reinforce.dear.derive import Derivations, LogProbabilities
from semgraft.parsers.reinforce.dear.network import Composer, Masks, Network
from semgraft.parsers.reinforce.dear.tables import Encoded

_NEGLIGIBLE = 1e-9
"""A score with a smaller gradient is passed over, as those of most wrong arcs soon are."""


class SmallBatch(Composer):
    """Have `derive` fill its `record` once, and then call `log_probabilities` at most once."""

    COMPILED = True

    def __init__(self, network: Network, batch: Sequence[Encoded], keep: Masks) -> None:
        all_kept = np.ones((len(batch), network.settings.size), np.float32)
        super().__init__(network, batch, all_kept if keep is None else keep)
        self.leaves = State(self.hidden, self.cell)
        self.hidden, self.cell = (part.detach().contiguous() for part in self.leaves)
        self.record = derive.Record()
        self.parts: list[Pairs] = []
        """What the states of each step were made of."""
        self._as_head.multiply = partial(_linear, self.tree_lstm.first)
        self._as_dependent.multiply = partial(_linear, self.tree_lstm.second)

    def log_probabilities(self, sampled: Derivations) -> LogProbabilities:
        pairs, first, second = self.record.all_pairs(), self.tree_lstm.first, self.tree_lstm.second
        inputs = *self.leaves, first.weight, second.weight, first.bias, self.query
        # The graph holds a copy, as this object is about to hold the graph.
        scores, self.hidden = _Rewind.apply(copy(self), pairs, *inputs)  # type: ignore[no-untyped-call]
        if self.network.settings.distance_bias:
            # The recorded scores hold this part's value already.
            by_distance = self.distance_scores(pairs)
            scores = scores + (by_distance - by_distance.detach())
        return derive.sum_choices(self, sampled, self.record, np.arange(len(scores)), scores)

    def add_states(self, pairs: Pairs) -> None:
        super().add_states(pairs)
        self.parts.append(pairs)

    def locate(self, pairs: Pairs) -> tuple[loops.Tables, Ints]:
        """The pairs as `loops.compose` takes them."""
        assert self.keep is not None
        heads = self._as_head.find(pairs.heads, self.hidden)
        dependents = self._as_dependent.find(pairs.dependents, self.hidden)
        as_head, as_dependent = self._as_head.table.numpy(), self._as_dependent.table.numpy()
        index = np.stack([heads, dependents, *pairs, self.sentence[self.word[pairs.heads]]], 1)
        return (as_head, as_dependent, self.cell.numpy(), self.keep.numpy()), index

    def _compose(self, pairs: Pairs) -> Iterator[State]:
        hidden, cell = self.cell.new_zeros(2, len(pairs.heads), self.tree_lstm.size)
        loops.compose(*self.locate(pairs), hidden.numpy(), cell.numpy())
        yield State(hidden, cell)


def _linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    out = inputs.new_zeros(len(inputs), layer.out_features)
    return add_few_rows(out if layer.bias is None else out.add_(layer.bias), inputs, layer.weight.T)


class _Rewind(torch.autograd.Function):
    """Joins every pair's score, and every state's hidden part, to the leaves and the weights."""

    @staticmethod
    def forward(context: Any, batch: SmallBatch, pairs: Pairs, *_: Tensor) -> tuple[Tensor, Tensor]:
        context.batch, context.pairs = batch, pairs
        return on(batch.record.scores, batch.hidden), batch.hidden.clone()

    @staticmethod
    def backward(context: Any, to_scores: Tensor, to_hidden: Tensor) -> tuple[Tensor | None, ...]:
        gradients = _Gradients(context.batch, to_hidden)
        to_query = gradients.through_scores(context.pairs, to_scores)
        to_leaves = gradients.through_states()
        return None, None, *to_leaves, *gradients.to_weights(), to_query


class _Gradients:
    """With respect to each state, and to its products as a head (side 0) and as a dependent."""

    def __init__(self, batch: SmallBatch, to_hidden: Tensor) -> None:
        self.batch, self.size = batch, batch.tree_lstm.size
        self.to_states = torch.stack([to_hidden, torch.zeros_like(to_hidden)])
        self.to_products = to_hidden.new_zeros(2, len(to_hidden), 5 * self.size)
        self.reached = np.zeros((2, len(to_hidden)), bool)

    def through_scores(self, pairs: Pairs, to_scores: Tensor) -> Tensor:
        """Returns the query's gradient."""
        # Written so that a NaN is kept, for the optimiser's step to report.
        counted = np.flatnonzero(~(to_scores.abs() <= _NEGLIGIBLE).numpy())
        weights, parents = rows(to_scores, counted), to_scores.new_zeros(2, len(counted), self.size)
        torch.outer(weights, self.batch.query, out=parents[0])
        self._through_cell(Pairs(*(side[counted] for side in pairs)), parents.numpy())
        return weights @ parents[0]

    def through_states(self) -> Tensor:
        """From the last step's states to the first. Returns the leaves' gradients."""
        end = self.to_states.shape[1]
        for parts in reversed(self.batch.parts):
            start = end - len(parts.heads)
            self._through_products(start, end)
            self._through_cell(parts, self.to_states[:, start:end].numpy().copy())
            end = start
        self._through_products(0, end)
        return self.to_states[:, :end]

    def to_weights(self) -> tuple[Tensor, Tensor, Tensor]:
        """The gradients of the two halves of the gate matrix, and of the bias."""
        heads, dependents = map(np.flatnonzero, self.reached)
        to_first, hidden = rows(self.to_products[0], heads), self.batch.hidden
        to_second = rows(self.to_products[1], dependents).T @ rows(hidden, dependents)
        return to_first.T @ rows(hidden, heads), to_second, to_first.sum(0)

    def _through_products(self, start: int, end: int) -> None:
        for side, half in enumerate((self.batch.tree_lstm.first, self.batch.tree_lstm.second)):
            states = start + np.flatnonzero(self.reached[side, start:end])
            gradient = self.to_states.new_zeros(len(states), self.size)
            add_few_rows(gradient, rows(self.to_products[side], states), half.weight)
            self.to_states[0].index_add_(0, on(states, gradient), gradient)

    def _through_cell(self, pairs: Pairs, to_parents: Floats) -> None:
        to_products, to_cells = self.to_products.numpy(), self.to_states[1].numpy()
        loops.compose_back(*self.batch.locate(pairs), to_parents, to_products, to_cells)
        self.reached[0, pairs.heads] = self.reached[1, pairs.dependents] = True
