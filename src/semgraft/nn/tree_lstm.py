"""The binary Tree-LSTM of Tai et al. (2015), split so that many pairs share their products."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from semgraft.nn.tensors import tanh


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
