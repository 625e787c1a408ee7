"""The beam's stacks. Each has its own top item, and shares what lies below with others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semgraft.lm.protocol import Floats
from semgraft.lm.scratch.actions import Ints

FLOOR = 0
"""The base of the empty stack."""


class Stacks(NamedTuple):
    """A row for each stack."""

    prefix: Ints
    score: Floats
    below: Ints
    """A row of `Bases`."""
    text: np.ndarray
    """The top item in brackets, where trees are asked for."""
    item: Tensor
    memory: Tensor
    own_output: Tensor
    """That of the stack's LSTM."""
    output: Tensor
    """What predicts."""

    def take(self, rows: np.ndarray) -> Stacks:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        index = torch.as_tensor(rows, device=self.item.device)
        arrays, tensors = self[:4], self[4:]
        return Stacks._make(
            [*(a[rows] for a in arrays), *(t.index_select(0, index) for t in tensors)]
        )

    @staticmethod
    def together(parts: Sequence[Stacks]) -> Stacks:
        fields = list(zip(*parts, strict=True))
        return Stacks._make([*map(np.concatenate, fields[:4]), *map(torch.cat, fields[4:])])


class Bases:
    """Stacks that have been built upon. A row is used again once nothing rests on it."""

    def __init__(self, like: Tensor) -> None:
        width = like.shape[1]
        self.item, self.memory = like.new_zeros(1, width), like.new_zeros(1, width)
        self.gates = like.new_zeros(1, 4 * width)
        """The recurrent product, which all that is put on this base shares."""
        self.below, self.depth = np.array([FLOOR]), np.array([-1])
        self.text = np.array([""], object)
        self._free = np.zeros(0, np.int64)

    def keep(self, stacks: Stacks, recurrent: Callable[[Tensor], Tensor]) -> Ints:
        """The rows of new bases. They must be all that the beam goes on with."""
        if len(self._free) < len(stacks.below):
            self._make_room(stacks.below)
        rows, self._free = np.split(self._free, [len(stacks.below)])
        index = torch.as_tensor(rows, device=self.item.device)
        self.item.index_copy_(0, index, stacks.item)
        self.memory.index_copy_(0, index, stacks.memory)
        self.gates.index_copy_(0, index, recurrent(stacks.own_output))
        self.below[rows], self.depth[rows] = stacks.below, self.depth[stacks.below] + 1
        self.text[rows] = stacks.text
        return rows

    def texts(self, base: int) -> Iterator[str]:
        """A base's items, from the top down."""
        while self.depth[base] > 0:
            yield self.text[base]
            base = self.below[base]

    def _make_room(self, below: Ints) -> None:
        used, rows = np.zeros(len(self.below), bool), below
        used[FLOOR] = True
        while len(rows := np.unique(rows[~used[rows]])):
            used[rows], rows = True, self.below[rows]
        wanted = int(used.sum()) + len(below)
        if wanted > 0.75 * len(used):
            more = 2 * wanted - len(used)
            for name in ("item", "memory", "gates"):
                table = getattr(self, name)
                setattr(self, name, torch.cat([table, table.new_empty(more, table.shape[1])]))
            used, self.below, self.depth, self.text = (
                np.pad(array, (0, more)) for array in (used, self.below, self.depth, self.text)
            )
        self._free = np.flatnonzero(~used)
