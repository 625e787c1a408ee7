"""Fine-tuning the encoder and training its scorers on gold graphs."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from semgraft.nn.devices import computes_in_bfloat16
from semgraft.nn.optimisers import take_step, warm_cosine
from semgraft.nn.training import Batch
from semgraft.parsers.english.graph_examples import GraphExample
from semgraft.parsers.english.trees import TreeExample
from semgraft.parsers.neural.encoder import WordStates
from semgraft.parsers.neural.network import Network
from semgraft.parsers.neural.settings import Settings

_LENGTH_BLUR = 0.04
"""Sentences are batched by their length times about 1 ± this, so that batches vary."""


class Lesson(NamedTuple):
    task: str
    gold: TreeExample | GraphExample
    share: float = 1.0
    """The chance that an epoch has it."""


class NeuralLearner:
    def __init__(
        self,
        network: Network,
        lessons: Sequence[Lesson],
        settings: Settings,
        validate: Callable[[], Mapping[str, float]],
    ) -> None:
        # Batches hardly ever repeat a shape, so oneDNN's kernels for past shapes only take memory.
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
        os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
        self.module, self.lessons, self.settings = network, lessons, settings
        self.validate, self.device = validate, network.encoder.shapes.weight.device
        self.in_bfloat16 = settings.bfloat16 and computes_in_bfloat16(self.device)
        self.lengths = np.array(
            [network.encoder.reader.length(each.gold.words) for each in lessons]
        )
        self.shares = np.array([each.share for each in lessons])
        self.words = float(self.shares @ [len(each.gold.words.forms) for each in lessons])
        self.steps = min(int((self.shares == 1).sum()), -int(-self.words // settings.batch_words))
        rates = [settings.encoder_rate, *[settings.rate] * len(network.scorers)]
        groups = [
            {"params": [p for p in part.parameters() if p.requires_grad], "lr": rate}
            for part, rate in zip(network.children(), rates, strict=True)
        ]
        self.optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
        )

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        """Equal shares of the pieces, each of sentences of like length."""
        order = np.argsort(self.lengths * rng.lognormal(0, _LENGTH_BLUR, len(self.lengths)))
        if (self.shares < 1).any():
            order = order[rng.random(len(order)) < self.shares[order]]
        totals = np.cumsum(self.lengths[order])
        cuts = np.searchsorted(totals, np.arange(1, self.steps) * totals[-1] / self.steps)
        # No batch may be empty, since every epoch must have as many.
        least = np.arange(1, self.steps)
        cuts = least + np.clip(np.maximum.accumulate(cuts - least), 0, len(order) - self.steps)
        batches = np.split(order, cuts)
        return [batches[number].tolist() for number in rng.permutation(self.steps)]

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        losses = self.scaled_losses(batch, done)
        torch.stack([*losses.values()]).sum().backward()
        take_step(self.optimiser, warm_cosine(done, self.settings.warmup), clip=1.0)
        return {f"{name}_loss": loss.item() for name, loss in losses.items()}

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16)

    def scaled_losses(self, batch: Batch, done: float) -> dict[str, Tensor]:
        """Each over the number of words in an average batch."""
        # On a CPU, the fused attention's backward pass is several times as slow.
        with self.autocast(), sdpa_kernel(SDPBackend.MATH):
            losses = self.losses(batch, done)
        return {name: loss * self.steps / self.words for name, loss in losses.items()}

    def losses(self, batch: Batch, done: float) -> dict[str, Tensor]:
        """Each summed over the batch."""
        lessons = [self.lessons[number] for number in batch]
        encoded = self.module.encoder([lesson.gold.words for lesson in lessons])
        return self.task_losses(encoded, lessons)

    def task_losses(self, encoded: WordStates, lessons: Sequence[Lesson]) -> dict[str, Tensor]:
        losses: dict[str, Tensor] = {}
        for task, scorer in self.module.scorers.items():
            if rows := [at for at, lesson in enumerate(lessons) if lesson.task == task]:
                examples: list[Any] = [lessons[at].gold for at in rows]
                longest = max(len(example.words.forms) for example in examples)
                own = WordStates(*(each[rows, :longest] for each in encoded))
                losses |= scorer.losses(own, examples)
        return losses
