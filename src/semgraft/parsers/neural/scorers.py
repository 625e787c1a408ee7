"""The layers that trees and graphs share."""

from __future__ import annotations

import torch
from torch import Tensor, nn

BARRED = -1e9
DISTANCES = 31


def distance_bucket(offsets: Tensor) -> Tensor:
    """Signed distances: exact up to 8, then ever coarser."""
    size = offsets.abs()
    coarse = 8 + (2 * torch.log2(size.clamp(min=8) / 8)).ceil().long()
    return offsets.sign() * torch.minimum(size, coarse).clamp(max=DISTANCES // 2) + DISTANCES // 2


def hidden_layer(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.GELU(), nn.Dropout(dropout))


def set_loss(scores: Tensor, wanted: Tensor) -> Tensor:
    """Push each row's wanted entries above 0 and the others below (ZLPR, Su et al. 2022)."""
    zero = scores.new_zeros(*scores.shape[:-1], 1)
    others = torch.cat([scores.masked_fill(wanted, BARRED), zero], -1)
    missed = torch.cat([(-scores).masked_fill(~wanted, BARRED), zero], -1)
    return others.logsumexp(-1) + missed.logsumexp(-1)


class Pointer(nn.Module):
    """Each item's score for each other one: a biaffine product, and a liking for their distance."""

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
        count, items, _ = states.shape
        if places is None:
            places = torch.arange(items, device=states.device).view(1, items, 1)
        queries = self.query(self.source(states)).view(count, items, self.kinds, -1).transpose(1, 2)
        keys = self.key(self.target(states)).transpose(1, 2)[:, None]
        scores: Tensor = queries[..., : self.rank] @ keys / self.rank**0.5
        likings = queries[..., self.rank :].split(DISTANCES, -1)
        for liking, place in zip(likings, places.unbind(-1), strict=True):
            buckets = distance_bucket(place[:, None, :] - place[:, :, None])[:, None]
            scores = scores + liking.gather(-1, buckets.expand_as(scores))
        return scores.masked_fill(~present[:, None, None, :], BARRED)
