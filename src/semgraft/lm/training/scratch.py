"""Training the LSTM and the stack model from nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from semgraft.lm.models import KIND
from semgraft.lm.protocol import Floats
from semgraft.lm.scratch import models
from semgraft.lm.scratch.actions import GENERATE, Ints, States, states_of, together
from semgraft.lm.scratch.lessons import Corpus, Lesson, Shelf
from semgraft.lm.scratch.network import Network
from semgraft.lm.scratch.pieces import END, Pieces
from semgraft.lm.settings import STACK, ScratchSettings
from semgraft.lm.training.job import Request
from semgraft.nn.batching import in_chunks, in_groups
from semgraft.nn.devices import keep_freed_memory, use_device
from semgraft.nn.optimisers import Muon, take_step, warm_cosine
from semgraft.nn.tensors import on, rows
from semgraft.nn.training import Batch, Schedule, fit, length_batches
from semgraft.store.folder import Recipe, StoredModel, open_run

Rivals = Callable[[Ints], tuple[Ints, Floats]]
"""From some targets to the pieces of their softmax, and each one's chance of being among those."""

_SENTENCES_AT_ONCE = 4096
_TARGETS_TOGETHER = 512
"""So many share a sampled softmax. More would make it wider, as each is a rival of the others."""
_STATES_AT_ONCE = 2048
_WARMUP = 0.03
_CLIP = 1.0
_SORTED_TOGETHER = 4
"""Batches. Nothing is padded, so sorting only spares levels, and mixed lengths learn better."""


def train_from_scratch(asked: Request, settings: ScratchSettings) -> models.ScratchModel:
    lm, seed, device = str(asked.lm), asked.seed, use_device(asked.device, asked.threads)
    train, dev = asked.train, Corpus(asked.dev, asked.format)
    if not isinstance(train, Corpus):
        train = Corpus(train, asked.format, asked.limit, seed)
    if lm == STACK:
        train.require_anchors()
    described = {"lm": lm} | msgspec.to_builtins(settings)
    recipe = Recipe(KIND, described, seed, {"train": train.fingerprint, "dev": dev.fingerprint})
    with open_run(asked.out, recipe) as run:
        if run.finished:
            return models.restore(StoredModel(run.path), device)
        texts = (graph.text for graph in train)
        tokenizer = Pieces.learn(texts, settings.vocabulary, settings.plain_quotes)
        summary: dict[str, Any] = {"oracle": False}
        joins = []
        if lm == STACK:
            summary["trees"] = train.account_for_trees(tokenizer)
            joins = train.joins(tokenizer, settings, seed)
        lessons, dev_lessons = (c.lessons(tokenizer, joins, settings, seed) for c in (train, dev))
        torch.manual_seed(seed)
        model = models.build(tokenizer, joins, settings, device)
        score, validate = "perplexity", partial(_perplexity, model, dev_lessons)
        if joins and not dev.unanchored:
            score, validate = "joint_perplexity", partial(_joint_perplexity, model, dev_lessons)
        learner = Learner(model.network, lessons, lambda: {score: validate()})
        keep_freed_memory()
        history = fit(learner, run, Schedule(settings.epochs, score, True, log_every=2000))
        if score != "perplexity":
            history.dev = {"perplexity": _perplexity(model, dev_lessons), **history.dev}
        model.summary = history.summary() | {"tokens": learner.pieces} | summary
        run.finish(model.files(), model.summary)
    return model


def _perplexity(model: models.ScratchModel, lessons: Iterable[Lesson]) -> float:
    nats, count = 0.0, 0
    for chunk in in_chunks((ids for ids, _ in lessons), _SENTENCES_AT_ONCE):
        nats -= sum(scores.log_probs.sum() for scores in model.score_tokens(chunk))
        count += sum(map(len, chunk))
    return math.exp(min(700, nats / count))


def _joint_perplexity(model: models.ScratchModel, lessons: Iterable[Lesson]) -> float:
    """Of the words with their trees, which needs no search."""
    nats, count = 0.0, 0
    sentences = (states_of(*lesson) for lesson in lessons)
    for group in in_groups(sentences, lambda states: states.shape[1], _STATES_AT_ONCE):
        pieces, actions = losses(model.network, together(group))
        nats, count = nats + float(pieces.sum() + actions.sum()), count + len(pieces)
    return math.exp(min(700, nats / count))


class Learner:
    """What the training loop asks of the LSTM and the stack model."""

    def __init__(
        self, network: Network, lessons: Shelf[Lesson], validate: Callable[[], dict[str, float]]
    ) -> None:
        self.module, self.settings = network, network.settings
        self.lessons, self.validate = lessons, validate
        counts, self._lengths = np.full(len(network.embeddings), 0.1), list[int]()
        self.pieces = 0
        for ids, actions in lessons:
            np.add.at(counts, [END, *ids], 1)
            self.pieces += len(ids)
            self._lengths.append(len(actions or ids))
        self._shares = counts / counts.sum()
        network.piece_bias.data.copy_(torch.from_numpy(np.log(self._shares)))
        urge = np.sqrt(counts)
        self._drawn = np.minimum(1, self.settings.negative_samples * urge / urge.sum())
        batches = max(1, len(lessons) / self.settings.batch_size)
        self._batch_pieces = (self.pieces + len(lessons)) / batches
        matrices = network.matrices()
        others = [p for p in network.parameters() if not any(p is own for own in matrices)]
        groups: list[dict[str, Any]] = [
            {"params": matrices, "orthogonal": True, "lr": self.settings.matrix_rate},
            {"params": [p for p in others if p.ndim > 1]},
            {"params": [p for p in others if p.ndim == 1], "weight_decay": 0},
        ]
        rate, decay = self.settings.rate, self.settings.weight_decay
        self.optimiser = Muon(groups, rate, (0.9, 0.99), 1e-8, decay, fused=True)

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        return length_batches(self._lengths, self.settings.batch_size, rng, _SORTED_TOGETHER)

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> dict[str, float]:
        states = together([states_of(*self.lessons[number]) for number in batch])
        pieces, actions = losses(self.module, states, lambda own: self.rivals(own, rng))
        loss = pieces.sum() + actions.sum()
        (loss / self._batch_pieces).backward()
        take_step(self.optimiser, warm_cosine(done, _WARMUP), _CLIP)
        return {"loss": loss.item() / len(pieces)}

    def rivals(self, targets: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """A piece is in the softmax if it is drawn, or if it is any row's target.

        Dividing all by their chances, the target too, leaves the best model that of the full one.
        """
        every, wanted = np.arange(len(self._drawn)), self.settings.negative_samples
        if not wanted or wanted + len(np.unique(targets)) >= len(every):
            return every, np.ones(len(every))
        chosen = np.union1d(targets, every[rng.random(len(every)) < self._drawn])
        missed = (1 - self._drawn[chosen]) * (1 - self._shares[chosen]) ** (len(targets) - 1)
        return chosen, 1 - missed


def losses(network: Network, states: States, rivals: Rivals | None = None) -> tuple[Tensor, Tensor]:
    """The nats of each piece, with the ends of the sentences, and of each action."""
    outputs = network(states)
    # What follows a sentence's last state is the next one's first: it generates the end.
    actions, pieces = np.roll(states.action, -1), np.roll(states.piece, -1)
    generating = np.flatnonzero(actions == GENERATE)
    targets, predicting = pieces[generating], rows(outputs, generating)
    piece_nats = _piece_nats(network, predicting, targets, rivals)
    if not network.joins:
        return piece_nats, piece_nats[:0]
    log_probs = network.action_log_probs(outputs, states.depth)
    return piece_nats, F.nll_loss(log_probs, on(actions, outputs), reduction="none")


def _piece_nats(network: Network, outputs: Tensor, targets: Ints, rivals: Rivals | None) -> Tensor:
    if not rivals:
        logits = network.piece_logits(outputs)
        return F.cross_entropy(logits, on(targets, logits), reduction="none")
    groups = np.array_split(targets, math.ceil(len(targets) / _TARGETS_TOGETHER))
    chosen, chances = zip(*map(rivals, groups), strict=True)
    # One look-up for all groups, as the gradient of each would be as large as the whole table.
    every, sizes = np.concatenate(chosen), [*map(len, chosen)]
    bias = rows(network.piece_bias, every) - on(np.log(np.concatenate(chances)), outputs)
    parts = outputs.split([*map(len, groups)]), network.embed(every).split(sizes), bias.split(sizes)
    places = (on(at, outputs) for at in map(np.searchsorted, chosen, groups))
    found = zip(map(F.linear, *parts), places, strict=True)
    return torch.cat([F.cross_entropy(*pair, reduction="none") for pair in found])
