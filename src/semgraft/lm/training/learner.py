"""What the learners of this package share: batches of like length, and one schedule."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.lm.backbones.batches import Batch, BatchLoader
from semgraft.lm.data.sentences import Sentence
from semgraft.lm.settings import Settings
from semgraft.nn.optimisers import take_step
from semgraft.nn.training import length_batches

_WARM_UP = 0.03


class BaseLearner:
    """The part of a `Learner` that does not depend on the loss."""

    def __init__(
        self,
        module: nn.Module,
        rates: Iterable[tuple[nn.Module, float]],
        loader: BatchLoader,
        train: Sequence[Sentence],
        settings: Settings,
    ) -> None:
        """`rates` gives parts of `module` their learning rates. The last to name one counts."""
        self.module, self.loader, self.train, self.settings = module, loader, train, settings
        rate_of = {p: rate for part, rate in rates for p in part.parameters() if p.requires_grad}
        groups = [
            {"params": [p for p in rate_of if rate_of[p] == rate], "lr": rate}
            for rate in sorted(set(rate_of.values()))
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)

    def batches(self, rng: np.random.Generator) -> list[list[int]]:
        # Only a model that runs in training pays for padding; mixed batches learn better.
        pool = 1 if self.loader.cached else 50
        return length_batches([*map(len, self.train)], self.settings.batch_size, rng, pool)

    def batch(self, numbers: Sequence[int]) -> Batch:
        return self.loader.batch([self.train[number] for number in numbers], training=True)

    def descend(self, loss: Tensor, done: float) -> None:
        """One step. The rate warms up, then falls evenly to zero."""
        loss.backward()
        take_step(self.optimiser, min(0.1 + done / _WARM_UP, 1 - done))
