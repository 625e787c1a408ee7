"""The layers that trees and graphs share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from semgraft.parsers.english.stages import BARRED

DISTANCES = 31

_FAR = 65
"""From here on, all distances share the last bucket."""
_STEPS = [min(size, 8 + math.ceil(2 * math.log2(max(size, 8) / 8))) for size in range(_FAR + 1)]
_BUCKETS = torch.tensor([*(-step for step in _STEPS[:0:-1]), *_STEPS]) + DISTANCES // 2


def distance_bucket(offsets: Tensor) -> Tensor:
    """Signed distances: exact up to 8, then ever coarser."""
    return _BUCKETS.to(offsets.device)[offsets.clamp(-_FAR, _FAR) + _FAR]


def hidden_layer(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.GELU(), nn.Dropout(dropout))


def set_loss(scores: Tensor, wanted: Tensor) -> Tensor:
    """Push each row's wanted entries above 0 and the others below (ZLPR, Su et al. 2022)."""
    others = scores.masked_fill(wanted, BARRED).logsumexp(-1)
    missed = (-scores).masked_fill(~wanted, BARRED).logsumexp(-1)
    return nn.functional.softplus(others) + nn.functional.softplus(missed)


class ByParts(nn.Linear):
    """A class scores as its parts do together, so a rare class learns from the common ones."""

    parts: Tensor
    starts: Tensor

    def __init__(self, width: int, parts: int, classes: Sequence[Sequence[int]]) -> None:
        super().__init__(width, parts)
        starts = [0, *accumulate(map(len, classes))][:-1]
        for name, values in (("parts", [p for own in classes for p in own]), ("starts", starts)):
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def forward(self, input: Tensor) -> Tensor:
        return nn.functional.linear(input, *self._class_weights())

    def folded(self) -> nn.Linear:
        """The same function, with the sums taken once."""
        linear = nn.Linear(self.in_features, len(self.starts))
        linear.weight, linear.bias = map(nn.Parameter, self._class_weights())
        return linear

    def _class_weights(self) -> tuple[Tensor, Tensor]:
        weight, bias = (
            nn.functional.embedding_bag(self.parts, table, self.starts, mode="sum")
            for table in (self.weight, self.bias[:, None])
        )
        return weight, bias[:, 0]


class Pointer(nn.Module):
    """Each item's score for each other one: a biaffine product, and a bias for their distance."""

    def __init__(
        self, width: int, size: int, dropout: float, kinds: int = 1, coordinates: int = 1
    ) -> None:
        super().__init__()
        self.kinds, self.rank = kinds, size if kinds == 1 else max(1, size // 2)
        self.source = hidden_layer(width, 2 * size, dropout)
        self.target = hidden_layer(width, 2 * size, dropout)
        self.query = nn.Linear(2 * size, kinds * (self.rank + coordinates * DISTANCES))
        self.key = nn.Linear(2 * size, self.rank)

    def forward(self, states: Tensor, present: Tensor, places: Tensor | None = None) -> Tensor:
        """`[sentences, kinds, from, to]`. `places` is `[sentences, items, coordinates]`."""
        if places is None:
            places = torch.arange(states.shape[1], device=states.device).view(1, -1, 1)
        queries = self.query(self.source(states)).unflatten(2, (self.kinds, -1)).transpose(1, 2)
        keys = self.key(self.target(states)).transpose(1, 2)[:, None] / self.rank**0.5
        with torch.autocast(states.device.type, enabled=False):
            queries = queries.float()
            scores: Tensor = queries[..., : self.rank] @ keys.float()
        biases = queries[..., self.rank :].split(DISTANCES, -1)
        for bias, place in zip(biases, places.unbind(-1), strict=True):
            buckets = distance_bucket(place[:, None, :] - place[:, :, None])[:, None]
            scores = scores + bias.gather(-1, buckets.expand_as(scores))
        return scores.masked_fill(~present[:, None, None, :], BARRED)
