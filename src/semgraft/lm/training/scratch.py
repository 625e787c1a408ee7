"""Training the LSTM and the stack model from nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.lm.models import KIND
from semgraft.lm.protocol import Floats
from semgraft.lm.scratch import models
from semgraft.lm.scratch.actions import (
    GENERATE,
    UNLABELLED,
    Ints,
    States,
    actions_of,
    joins_of,
    states_of,
    together,
)
from semgraft.lm.scratch.network import Network
from semgraft.lm.scratch.pieces import Pieces
from semgraft.lm.scratch.trees import WordTree, controlled, word_tree
from semgraft.lm.settings import STACK, ScratchSettings
from semgraft.lm.texts import Texts, read_texts
from semgraft.lm.training.job import Request
from semgraft.nn.batching import in_groups
from semgraft.nn.devices import use_device
from semgraft.nn.optimisers import Muon, take_step, warm_cosine
from semgraft.nn.tensors import on, rows
from semgraft.nn.training import Batch, Schedule, fit, length_batches
from semgraft.slices.files import naming
from semgraft.slices.tokens import Tokens
from semgraft.store.folder import Recipe, StoredModel, fingerprint, open_run

_STATES_AT_ONCE = 2048
_WARMUP = 0.03
_CLIP = 1.0
_SORTED_TOGETHER = 4
"""Batches. Nothing is padded, so sorting only spares levels, and mixed lengths learn better."""


def train_from_scratch(asked: Request, settings: ScratchSettings) -> models.ScratchModel:
    lm, seed, device = str(asked.lm), asked.seed, use_device(asked.device, asked.threads)
    train = _read(asked.train, asked.format, asked.limit, seed)
    dev = _read(asked.dev, asked.format, None, seed)
    if lm == STACK:
        with naming(asked.train):
            _require_anchors(train)
    described = {"lm": lm} | msgspec.to_builtins(settings)
    recipe = Recipe(KIND, described, seed, {"train": fingerprint(train), "dev": fingerprint(dev)})
    with open_run(asked.out, recipe) as run:
        if run.finished:
            return models.restore(StoredModel(run.path), device)
        tokenizer = Pieces.learn((graph.text for graph in train), settings.vocabulary)
        cuts, dev_cuts = ([tokenizer(graph.text) for graph in side] for side in (train, dev))
        summary: dict[str, Any] = {"tokens": sum(len(cut.ids) for cut in cuts), "oracle": False}
        trees, joins = None, []
        if lm == STACK:
            trees = [*map(word_tree, train, cuts)]
            summary["trees"] = _account_for(trees)
            trees = controlled(trees, settings.control, seed)
            joins = joins_of(trees) if settings.labels else UNLABELLED
        torch.manual_seed(seed)
        model = models.build(tokenizer, joins, settings, device)
        score, validate = "perplexity", partial(_perplexity, model, dev_cuts)
        if trees and all(map(_anchored, dev)):
            dev_trees = controlled([*map(word_tree, dev, dev_cuts)], settings.control, seed)
            dev_states = _states(model, dev_cuts, dev_trees)
            score, validate = "joint_perplexity", partial(_joint_perplexity, model, dev_states)
        learner = Learner(model.network, _states(model, cuts, trees), lambda: {score: validate()})
        history = fit(learner, run, Schedule(settings.epochs, score, True, log_every=2000))
        if score != "perplexity":
            history.dev = {"perplexity": _perplexity(model, dev_cuts), **history.dev}
        model.summary = history.summary() | summary
        run.finish(model.files(), model.summary)
    return model


def _read(data: Texts, format: str | None, limit: int | None, seed: int) -> list[Graph]:
    with naming(data):
        graphs = [graph for graph in read_texts(data, format, limit, seed) if graph.text.strip()]
        if not graphs:
            raise InputError("the data holds no text", "Give at least one sentence.")
    return graphs


def _anchored(graph: Graph) -> bool:
    return any(node.anchors for node in graph.nodes)


def _require_anchors(graphs: Sequence[Graph]) -> None:
    bare = [graph for graph in graphs if not _anchored(graph)]
    if len(bare) == len(graphs):
        given = "graphs with no anchors" if any(graph.nodes for graph in bare) else "plain text"
        raise InputError(
            f"the stack model learns from trees over the words, and was given {given}",
            "Give CoNLL-U or anchored graphs. `semgraft parse --model en-ud --to conllu` makes "
            "them from English, and --lm lstm trains on text alone.",
        )
    if bare:
        names = ", ".join(graph.id or repr(graph.text[:30]) for graph in bare[:5])
        log.warning("%d sentences have no anchored graph, and train unjoined: %s", len(bare), names)


def _account_for(trees: Sequence[WordTree]) -> dict[str, int]:
    converted, lifted = sum(tree.converted for tree in trees), sum(tree.lifted for tree in trees)
    if converted:
        log.warning("%d graphs are not trees over words: a spanning tree is used", converted)
    if lifted:
        log.info("%d trees have crossing arcs, which are lifted to a higher head", lifted)
    return {"converted": converted, "lifted": lifted}


def _states(
    model: models.ScratchModel, cuts: Sequence[Tokens], trees: Sequence[WordTree] | None
) -> list[Ints]:
    if trees is None:
        return [states_of(cut.ids) for cut in cuts]
    actions = (actions_of(tree, model.network.joins) for tree in trees)
    return [states_of(cut.ids, own) for cut, own in zip(cuts, actions, strict=True)]


def _perplexity(model: models.ScratchModel, cuts: Sequence[Tokens]) -> float:
    scores = model.score_tokens([cut.ids for cut in cuts])
    nats = -sum(each.log_probs.sum() for each in scores)
    return math.exp(min(700, nats / sum(len(cut.ids) for cut in cuts)))


def _joint_perplexity(model: models.ScratchModel, sentences: Sequence[Ints]) -> float:
    """Of the words with their trees, which needs no search."""
    nats, count = 0.0, 0
    for group in in_groups(sentences, lambda states: states.shape[1], _STATES_AT_ONCE):
        pieces, actions = losses(model.network, together(group))
        nats, count = nats + float(pieces.sum() + actions.sum()), count + len(pieces)
    return math.exp(min(700, nats / count))


class Learner:
    """What the training loop asks of the LSTM and the stack model."""

    def __init__(
        self, network: Network, sentences: Sequence[Ints], validate: Callable[[], dict[str, float]]
    ) -> None:
        self.module, self.settings = network, network.settings
        self.sentences, self.validate = sentences, validate
        states = together(sentences)
        pieces = states.piece[states.action == GENERATE]
        counts = np.bincount(pieces, minlength=len(network.embeddings)) + 0.1
        network.piece_bias.data.copy_(torch.from_numpy(np.log(counts / counts.sum())))
        self._urge = np.sqrt(counts)
        self._batch_pieces = len(pieces) * min(1, self.settings.batch_size / len(sentences))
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
        lengths = [sentence.shape[1] for sentence in self.sentences]
        return length_batches(lengths, self.settings.batch_size, rng, _SORTED_TOGETHER)

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> dict[str, float]:
        states = together([self.sentences[number] for number in batch])
        pieces, actions = losses(self.module, states, lambda own: self.rivals(own, rng))
        loss = pieces.sum() + actions.sum()
        (loss / self._batch_pieces).backward()
        take_step(self.optimiser, warm_cosine(done, _WARMUP), _CLIP)
        return {"loss": loss.item() / len(pieces)}

    def rivals(self, own: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """The pieces of a sampled softmax, and each one's chance of being among them."""
        urge = self._urge.copy()
        urge[own] = 0
        wanted = self.settings.negative_samples or math.inf
        chances = np.ones(len(urge))
        if wanted < np.count_nonzero(urge):
            chances = np.where(urge > 0, np.minimum(1, wanted * urge / urge.sum()), 1)
        chosen = np.flatnonzero(rng.random(len(urge)) < chances)
        return chosen, chances[chosen]


def losses(
    network: Network, states: States, rivals: Callable[[Ints], tuple[Ints, Floats]] | None = None
) -> tuple[Tensor, Tensor]:
    """The nats of each piece, with the ends of the sentences, and of each action."""
    outputs = network(states)
    # What follows a sentence's last state is the next one's first: it generates the end.
    actions, pieces = np.roll(states.action, -1), np.roll(states.piece, -1)
    generating = np.flatnonzero(actions == GENERATE)
    targets, predicting = pieces[generating], rows(outputs, generating)
    if rivals:
        chosen, chances = rivals(targets)
        bias = rows(network.piece_bias, chosen) - on(np.log(chances), outputs)
        logits = F.linear(predicting, network.embed(chosen), bias)
        targets = np.searchsorted(chosen, targets)
    else:
        logits = network.piece_logits(predicting)
    piece_nats = F.cross_entropy(logits, on(targets, logits), reduction="none")
    if not network.joins:
        return piece_nats, piece_nats[:0]
    log_probs = network.action_log_probs(outputs, states.depth)
    return piece_nats, F.nll_loss(log_probs, on(actions, outputs), reduction="none")
