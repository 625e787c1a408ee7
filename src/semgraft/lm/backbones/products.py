"""A network's layers made quick for scoring, in float32 or bfloat16."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from semgraft.lm.backbones.softmax import BLOCK, product

ROWS = 1024
"""Enough for matrix products to run at full speed."""

_MOST_TO_COPY = 400_000_000
"""A second copy of more weights than this costs more in memory than it saves in time."""


class Product(nn.Module):
    """A linear layer that multiplies in `dtype`. What goes in and comes out is float32.

    `blocked` stores the weights once in oneDNN's order, which pays with AVX-512.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype, blocked: bool):
        super().__init__()
        self.dtype, self.blocked, self.matrix = dtype, blocked, weight.detach().to(dtype)
        self.weight, self.bias = weight, bias  # Some architectures look at them.
        if blocked:
            self.matrix = torch.ops.mkldnn._reorder_linear_weight(self.matrix.contiguous(), ROWS)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).to(self.dtype)
        if self.blocked:
            result = torch.ops.mkldnn._linear_pointwise(rows, self.matrix, None, "none", [], "")
        else:
            result = (
                product(rows, self.matrix) if rows.dtype == torch.float else rows @ self.matrix.T
            )
        outputs: Tensor = result.float().view(*inputs.shape[:-1], len(self.weight))
        return outputs if self.bias is None else outputs.add_(self.bias)


class OutputProduct:
    """The output layer, up to a constant for each row, which the softmax ignores.

    GPT-2's logits lie near -100, where bfloat16 counts in halves. So given a `typical` state, the
    mean embedding is taken out and that state's logits are kept in float32: the rest is rounded.
    """

    def __init__(self, network: Any, dtype: torch.dtype, typical: Tensor | None) -> None:
        layer, self._typical = network.get_output_embeddings(), typical
        weight, bias = layer.weight, layer.bias
        if typical is not None:
            weight = weight - weight.mean(0)
            bias = nn.functional.linear(typical, weight, bias)
        blocks = [slice(first, first + BLOCK) for first in range(0, len(weight), BLOCK)]
        options = dtype, _gains_by_blocks(network, dtype)
        self._blocks = [
            Product(weight[b], None if bias is None else bias[b], *options) for b in blocks
        ]

    def logits(self, states: Tensor) -> Iterator[Tensor]:
        """`[rows, BLOCK]` for each stretch of the vocabulary."""
        departures = states if self._typical is None else states - self._typical
        return (block(departures) for block in self._blocks)


class _Gelu(nn.Module):
    """GELU's tanh form, as a sigmoid on rows in the cache: on a CPU, a third of torch's time."""

    def forward(self, inputs: Tensor) -> Tensor:
        for rows in inputs.view(-1, inputs.shape[-1]).split(16 * torch.get_num_threads()):
            rows.mul_(rows.addcmul(rows, rows * rows, value=0.044715).mul_(1.5957691).sigmoid_())
        return inputs


def with_products(network: Any, dtype: torch.dtype, kept: nn.Module | None = None) -> Any:
    """A copy whose linear layers, but for `kept`, are `Product`s. It shares all other weights."""
    replaced: dict[int, object] = {id(weight): weight for weight in network.parameters()}
    options = dtype, _gains_by_blocks(network, dtype)
    for layer in network.modules():
        if type(layer) is Conv1D:
            replaced[id(layer)] = Product(layer.weight.T, layer.bias, *options)
        elif type(layer) is nn.Linear and layer is not kept:
            replaced[id(layer)] = Product(layer.weight, layer.bias, *options)
        elif (
            type(layer) is nn.GELU and layer.approximate == "tanh" and network.device.type == "cpu"
        ):
            replaced[id(layer)] = _Gelu()
    return copy.deepcopy(network, replaced)


def _gains_by_blocks(network: Any, dtype: torch.dtype) -> bool:
    wide = network.device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    fits = dtype != torch.float32 or network.num_parameters() <= _MOST_TO_COPY
    return bool(wide and fits and torch.backends.mkldnn.is_available())
