"""What the learners of this package share: batches of like length, and one schedule."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.errors import SemgraftError, log
from semgraft.lm.backbones.batches import Batch, BatchLoader
from semgraft.lm.sentences import Sentence
from semgraft.lm.settings import Settings
from semgraft.nn.optimisers import diverged, take_step
from semgraft.nn.training import length_batches

_WARM_UP = 0.03

Module = TypeVar("Module", bound=nn.Module)


@dataclass
class BaseLearner(Generic[Module]):
    """The part of a `Learner` that does not depend on the loss."""

    module: Module
    rates: Mapping[nn.Module, float]
    """The learning rates of the module's parts. The last to name a parameter counts."""
    loader: BatchLoader
    settings: Settings
    train: Sequence[Sentence]
    dev: Sequence[Sentence] = ()

    def __post_init__(self) -> None:
        rates = self.rates.items()
        rate_of = {p: rate for part, rate in rates for p in part.parameters() if p.requires_grad}
        groups = [
            {"params": [p for p in rate_of if rate_of[p] == rate], "lr": rate}
            for rate in sorted(set(rate_of.values()))
        ]
        self.optimiser = torch.optim.AdamW(
            groups, weight_decay=self.settings.weight_decay, fused=True
        )

    def batches(self, rng: np.random.Generator) -> list[list[int]]:
        # Only a model that runs in training pays for padding; mixed batches learn better.
        pool = 1 if self.loader.cached else 50
        return length_batches([*map(len, self.train)], self.settings.batch_size, rng, pool)

    def step(self, batch: Sequence[int], rng: np.random.Generator, done: float) -> dict[str, float]:
        """The rate warms up, then falls evenly to zero."""
        loss, shown = self.loss(self.loader.batch([self.train[at] for at in batch], training=True))
        if not loss.isfinite():
            raise diverged()
        loss.backward()
        take_step(self.optimiser, min(0.1 + done / _WARM_UP, 1 - done))
        return {name: value.item() for name, value in shown.items()}

    def loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """What is minimised, and what the curves show."""
        raise NotImplementedError

    def perplexity(self, nats: float) -> float:
        """Of a mean dev loss. Twice the loss of guessing evenly is no model at all."""
        guessing = math.log(self.loader.backbone.vocabulary)
        if not nats < 2 * guessing:
            fix = "Train into a new folder with a lower --set rate, slice_rate or lm_rate."
            raise SemgraftError(f"training has diverged: the dev loss is {nats:.3g} nats", fix)
        if nats > guessing:
            log.warning("a dev perplexity of %.0f is worse than guessing", math.exp(nats))
        return math.exp(nats)

    def validate(self) -> dict[str, float]:
        return {}
