"""Fine-tuning the encoder and training the scorer on gold graphs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.nn.devices import computes_in_bfloat16
from semgraft.nn.optimisers import take_step, warm_cosine
from semgraft.nn.training import Batch, Schedule, fit
from semgraft.parsers.neural.encoder import Encoder
from semgraft.parsers.neural.graphs import learn_examples
from semgraft.parsers.neural.parser import NeuralParser, Tables
from semgraft.parsers.neural.segmenter import units
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.neural.trees import TreeTables, tree_example
from semgraft.parsers.protocols import MAX_TOKENS, Job
from semgraft.parsers.running import predict_all
from semgraft.parsers.torch_training import start
from semgraft.scoring.attachment import is_treebank, is_well_formed
from semgraft.scoring.overlap import score_graphs

_LENGTH_BLUR = 0.04
"""Sentences are batched by their length times about 1 ± this, so that batches vary."""


class NeuralLearner:
    def __init__(self, job: Job, settings: Settings) -> None:
        device, trees = start(job), is_treebank(job.train[0])
        if job.dev and is_treebank(job.dev[0]) != trees:
            cause = "one of the training and dev sets holds trees, and the other does not"
            raise InputError(cause, "Give both in the same framework.")
        if not trees and settings.decoder != Settings().decoder:
            cause = "the setting 'decoder' is for trees, and the training data holds other graphs"
            raise InputError(cause, "Leave it out.")
        tables, self.examples = _examples(_usable(job.train, trees), trees)
        encoder = Encoder.pretrained(settings, spacing=not trees)
        encoder.trains_in_bfloat16 = settings.bfloat16 and computes_in_bfloat16(device)
        self.settings, self.dev, self.metric = settings, job.dev, "las" if trees else "f1"
        self.parser = NeuralParser(encoder, tables, settings)
        self.module = self.parser.network.to(device)
        self.lengths = np.array([encoder.length(example.words) for example in self.examples])
        self.words = sum(len(example.words.forms) for example in self.examples)
        self.steps = min(len(self.examples), -(-self.words // settings.batch_words))
        groups = [
            {"params": [p for p in part.parameters() if p.requires_grad], "lr": rate}
            for part, rate in (
                (encoder, settings.encoder_rate),
                (self.parser.scorer, settings.rate),
            )
        ]
        self.optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
        )

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        """Equal shares of the pieces, each of sentences of like length."""
        order = np.argsort(self.lengths * rng.lognormal(0, _LENGTH_BLUR, len(self.lengths)))
        totals = np.cumsum(self.lengths[order])
        cuts = np.searchsorted(totals, np.arange(1, self.steps) * totals[-1] / self.steps)
        # No batch may be empty, since every epoch must have as many.
        least = np.arange(1, self.steps)
        cuts = least + np.clip(np.maximum.accumulate(cuts - least), 0, len(order) - self.steps)
        batches = np.split(order, cuts)
        return [batches[number].tolist() for number in rng.permutation(self.steps)]

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        examples = [self.examples[number] for number in batch]
        encoded = self.parser.encoder([example.words for example in examples])
        losses = self.parser.scorer.losses(encoded, examples)
        each = torch.stack(list(losses.values())) * self.steps / self.words
        each.sum().backward()
        take_step(self.optimiser, warm_cosine(done, self.settings.warmup), clip=1.0)
        return {f"{name}_loss": value for name, value in zip(losses, each.tolist(), strict=True)}

    def validate(self) -> Mapping[str, float]:
        if not self.dev:
            return {}
        return {self.metric: score_graphs(predict_all(self.dev, self.parser)).f1}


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


def _examples(graphs: list[Graph], trees: bool) -> tuple[Tables, Sequence[Any]]:
    if not trees:
        return learn_examples(graphs)
    tables = TreeTables.learn(graphs)
    return tables, [tree_example(tree, tables) for tree in graphs]


def train_neural(job: Job, settings: Settings) -> None:
    # Batches hardly ever repeat a shape, so oneDNN's kernels for past shapes only take memory.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
    learner = NeuralLearner(job, settings)
    schedule = Schedule(settings.epochs, learner.metric if job.dev else None)
    history = fit(learner, job.run, schedule)
    job.finish(learner.parser.files(), history.summary())
