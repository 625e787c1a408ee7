"""What the training loop asks of the LSTM and the stack model."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from semgraft.lm.scratch.actions import GENERATE, Ints, States, together
from semgraft.lm.scratch.network import Network
from semgraft.lm.scratch.optimiser import Muon
from semgraft.nn.optimisers import take_step, warm_cosine
from semgraft.nn.training import Batch, length_batches

_WARMUP = 0.03
_CLIP = 1.0
_SORTED_TOGETHER = 4
"""Batches. Nothing is padded, so sorting only spares levels, and mixed lengths learn better."""


class Learner:
    def __init__(
        self, network: Network, sentences: Sequence[Ints], validate: Callable[[], dict[str, float]]
    ) -> None:
        self.module, self.settings = network, network.settings
        self.sentences, self.validate = sentences, validate
        states = together(sentences)
        pieces = states.piece[states.action == GENERATE]
        counts = np.bincount(pieces, minlength=len(network.embeddings)) + 0.1
        network.piece_bias.data.copy_(network.tensor(np.log(counts / counts.sum())))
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

    def rivals(self, own: Ints, rng: np.random.Generator) -> tuple[Ints, np.ndarray]:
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
    network: Network,
    states: States,
    rivals: Callable[[Ints], tuple[Ints, np.ndarray]] | None = None,
) -> tuple[Tensor, Tensor]:
    """The nats of each piece, with the ends of the sentences, and of each action."""
    outputs = network(states)
    # What follows a sentence's last state is the next one's first: it generates the end.
    actions, pieces = np.roll(states.action, -1), np.roll(states.piece, -1)
    generating = np.flatnonzero(actions == GENERATE)
    targets, predicting = pieces[generating], network.rows(outputs, generating)
    if rivals:
        chosen, chances = rivals(targets)
        bias = network.rows(network.piece_bias, chosen) - network.tensor(np.log(chances)).float()
        logits = F.linear(predicting, network.embed(chosen), bias)
        targets = np.searchsorted(chosen, targets)
    else:
        logits = network.piece_logits(predicting)
    piece_nats = F.cross_entropy(logits, network.tensor(targets), reduction="none")
    if not network.joins:
        return piece_nats, piece_nats[:0]
    log_probs = network.action_log_probs(outputs, states.depth)
    return piece_nats, F.nll_loss(log_probs, network.tensor(actions), reduction="none")
