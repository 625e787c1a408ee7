"""What the learners of this package share: batches of like length, and one way to update."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.errors import SemgraftError
from semgraft.lm.examples import Batch, Example
from semgraft.lm.feed import Feed
from semgraft.nn.training import length_batches

_WARM_UP = 0.03
_CALIBRATION_SENTENCES = 200


class Descent:
    """The part of a `Learner` that does not depend on the loss."""

    def __init__(
        self,
        module: nn.Module,
        groups: Iterable[tuple[nn.Module, float]],
        weight_decay: float,
        feed: Feed,
        train: Sequence[Example],
        batch_size: int,
    ) -> None:
        """`groups` gives parts of `module` their learning rates. The last to name one counts."""
        self.module, self.feed, self.train, self.batch_size = module, feed, train, batch_size
        rates = {p: rate for part, rate in groups for p in part.parameters() if p.requires_grad}
        parts = [
            {"params": [p for p in rates if rates[p] == rate], "lr": rate, "peak": rate}
            for rate in sorted(set(rates.values()))
        ]
        self.optimisers = [torch.optim.AdamW(parts, weight_decay=weight_decay, fused=True)]

    def batches(self, rng: np.random.Generator) -> list[list[int]]:
        # Only a model that runs in training pays for padding; mixed batches learn better.
        pool = 1 if self.feed.cached else 50
        return length_batches([len(example) for example in self.train], self.batch_size, rng, pool)

    def batch(self, numbers: Sequence[int]) -> Batch:
        return self.feed.batch([self.train[number] for number in numbers], training=True)

    def descend(self, loss: Tensor, done: float) -> None:
        """One step. The rate warms up, then falls evenly to zero."""
        if not loss.isfinite():
            fix = "Train into a new folder with a lower --set rate."
            raise SemgraftError("training has diverged: the loss is not a number", fix)
        loss.backward()
        (optimiser,) = self.optimisers
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(0.1 + done / _WARM_UP, 1 - done)
        optimiser.step()
        optimiser.zero_grad()


def sample_batch(feed: Feed, examples: Sequence[Example]) -> Batch:
    """Sentences from all over the training set, to take the scale of its states from."""
    with torch.no_grad():
        return feed.batch(examples[:: 1 + len(examples) // _CALIBRATION_SENTENCES])
