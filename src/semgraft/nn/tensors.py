"""Small tensor operations that the models share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semgraft.decoding.forest import Ints as Ints
from semgraft.decoding.forest import run_starts


def on(values: NDArray[Any], like: Tensor) -> Tensor:
    """A host array as a tensor on another tensor's device, in its precision: mps has no float64."""
    tensor = torch.from_numpy(values)
    if tensor.is_floating_point():
        tensor = tensor.to(like.dtype if like.is_floating_point() else torch.float32)
    return tensor.to(like.device)


def rows(table: Tensor, index: Ints) -> Tensor:
    return table.index_select(0, on(index, table))


def tanh(values: Tensor) -> Tensor:
    """tanh by way of the sigmoid, which is faster: see `benchmarks/nn_shortcuts.py`."""
    return (2 * values).sigmoid_().mul(2).sub_(1)


def log_sum_exp(values: Tensor, owners: Ints) -> Tensor:
    """Over each run of values with one owner. Owners count up from 0."""
    largest = np.maximum.reduceat(values.detach().cpu().numpy(), run_starts(owners))
    shifted = (values - on(largest[owners], values)).exp()
    sums = values.new_zeros(len(largest)).index_add(0, on(owners, values), shifted)
    return sums.log() + on(largest, values)


def padded(sequences: Sequence[Sequence[int]], filler: int, left: bool = False) -> Tensor:
    """`[sequences, longest]` ids, filled out on the right or the left."""
    longest = max(map(len, sequences))
    gaps = [[filler] * (longest - len(ids)) for ids in sequences]
    pairs = zip(sequences, gaps, strict=True)
    return torch.tensor([[*gap, *ids] if left else [*ids, *gap] for ids, gap in pairs])
