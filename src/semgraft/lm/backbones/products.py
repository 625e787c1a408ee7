"""A network's matrix products, laid out for scoring, in float32 or bfloat16."""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.pytorch_utils import Conv1D

ROWS = 256
"""Enough for quick matrix products, and few enough that attention among them is cheap."""
_MOST_TO_COPY = 400_000_000
"""A second copy of more weights than this costs more in memory than it saves in time."""


class Product(nn.Module):
    """A linear layer that multiplies in `dtype`. What goes in and comes out is float32.

    On x86 the weights are stored once in oneDNN's blocked order, not reordered for each product.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.blocked = dtype, weight.is_cpu and _has_onednn()
        self.matrix = weight.detach().to(dtype).contiguous()
        self.offset = None if bias is None else bias.detach().to(dtype)
        if self.blocked:
            self.matrix = torch.ops.mkldnn._reorder_linear_weight(self.matrix, ROWS)

    def multiply(self, rows: Tensor) -> Tensor:
        """The product, still in `dtype`."""
        rows = rows.to(self.dtype)
        if not self.blocked:
            return functional.linear(rows, self.matrix, self.offset)
        linear = torch.ops.mkldnn._linear_pointwise
        result: Tensor = linear(rows, self.matrix, self.offset, "none", [], "")
        return result

    def forward(self, rows: Tensor) -> Tensor:
        return self.multiply(rows).float()


class OutputProduct:
    """The output layer, up to a constant for each row, which the softmax ignores.

    GPT-2's logits lie near -100, where bfloat16 counts in halves. So the mean embedding is taken
    out, and the logits of a typical state are kept apart in float32: only the rest is rounded.
    """

    def __init__(self, layer: Any, typical_state: Tensor, dtype: torch.dtype) -> None:
        centred = layer.weight - layer.weight.mean(0)
        self.typical_state = typical_state
        self.typical_logits = functional.linear(typical_state, centred, layer.bias)
        self.product = Product(centred, None, dtype)

    def departures(self, states: Tensor) -> Tensor:
        """What to add to `typical_logits`, `[rows, vocabulary]`."""
        return self.product.multiply(states - self.typical_state)


def with_products(network: nn.Module, dtype: torch.dtype, kept: nn.Module) -> Any:
    """A copy whose linear layers, but for `kept`, are `Product`s. It shares all other weights."""
    if dtype == torch.float32 and sum(w.numel() for w in network.parameters()) > _MOST_TO_COPY:
        return network
    replaced: dict[int, object] = {id(weight): weight for weight in network.parameters()}
    for layer in network.modules():
        if type(layer) is Conv1D:
            replaced[id(layer)] = Product(layer.weight.T, layer.bias, dtype)
        elif type(layer) is nn.Linear and layer is not kept:
            replaced[id(layer)] = Product(layer.weight, layer.bias, dtype)
    return copy.deepcopy(network, replaced)


def _has_onednn() -> bool:
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return x86 and bool(torch.backends.mkldnn.is_available())
