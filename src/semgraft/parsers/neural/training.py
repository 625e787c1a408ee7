"""Fine-tuning an encoder under its scorers: from gold trees or graphs to a stored parser."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.nn.devices import computes_in_bfloat16
from semgraft.nn.optimisers import take_step, warm_cosine
from semgraft.nn.training import Batch, Schedule, fit
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.frames import GraphExample, learn_graphs
from semgraft.parsers.english.parser import Tables
from semgraft.parsers.english.sentences import SentenceBreaks, paragraphs
from semgraft.parsers.english.trees import TreeExample, learn_trees
from semgraft.parsers.jobs import Job
from semgraft.parsers.neural.encoder import Encoder, WordStates
from semgraft.parsers.neural.parser import ONLY_TASK, Network, NeuralParser
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.running import predict_all
from semgraft.parsers.sentences import MAX_TOKENS
from semgraft.parsers.torch_training import start
from semgraft.scoring.overlap import score_graphs
from semgraft.scoring.trees import is_well_formed
from semgraft.store.settings import warn_of_unused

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


def train_neural(job: Job, settings: Settings) -> None:
    device, trees = start(job), job.train[0].kind == "tree"
    if job.dev and (job.dev[0].kind == "tree") != trees:
        cause = "one of the training and dev sets holds trees, and the other does not"
        raise InputError(cause, "Give both in the same framework.")
    if not trees and settings.decoder != Settings().decoder:
        cause = "the setting 'decoder' is for trees, and the training data holds other graphs"
        raise InputError(cause, "Leave it out.")
    warn_of_unused(settings, {"data": "trees" if trees else "graphs"})
    tables, examples = learn_examples(job.train, settings)
    network = Network(Encoder.pretrained(settings, trees), {ONLY_TASK: tables}, settings)
    parser = NeuralParser(network.to(device), search=settings.decoder)
    metric = "las" if trees else "f1"

    def validate() -> Mapping[str, float]:
        return {metric: score_graphs(predict_all(job.dev, parser)).f1} if job.dev else {}

    lessons = [Lesson(ONLY_TASK, example) for example in examples]
    learner = NeuralLearner(network, lessons, settings, validate)
    history = fit(learner, job.run, Schedule(settings.epochs, metric if job.dev else None))
    parser.breaks = SentenceBreaks.learn(paragraphs(job.train))
    if job.dev:
        parser.calibrate(job.dev)
    job.finish(network.files() | parser.files(), history.summary())


def learn_examples(
    graphs: list[Graph], settings: Settings
) -> tuple[Tables, Sequence[TreeExample | GraphExample]]:
    if graphs[0].kind == "tree":
        return learn_trees(_usable(graphs, trees=True), settings.morphology)
    return learn_graphs(_usable(graphs, trees=False))


def _usable(graphs: list[Graph], trees: bool) -> list[Graph]:
    def fits(graph: Graph) -> bool:
        if trees:
            return len(graph.nodes) <= MAX_TOKENS and is_well_formed(graph)
        return bool(graph.nodes) and 0 < len(units(graph.text).forms) <= MAX_TOKENS

    kept = [*map(fits, graphs)]
    fault = "no tree with one root" if trees else "no graph"
    if not any(kept):
        cause = f"every training sentence has {fault}, or over {MAX_TOKENS} tokens"
        raise InputError(cause, "Look at the data with `semgraft check`.")
    if left := [g.id or f"number {n + 1}" for n, g in enumerate(graphs) if not kept[n]]:
        message = "left out %d training sentences that have %s, or over %d tokens: %s"
        log.warning(message, len(left), fault, MAX_TOKENS, ", ".join(left[:10]))
    return [graph for graph, fit in zip(graphs, kept, strict=True) if fit]
