"""The weights of both models. The LSTM is the network that has no joins."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from semgraft.lm.scratch.actions import GENERATE, Ints, Join, States
from semgraft.lm.scratch.levels import compose, read_stacks
from semgraft.lm.settings import ScratchSettings
from semgraft.nn.tensors import on, rows


class Reader(nn.Module):
    """An LSTM whose states may branch."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.input, self.dropout = nn.Linear(width, 4 * width), dropout
        self.recurrent = nn.Linear(width, 4 * width, bias=False)

    def forward(self, items: Tensor, item: Ints, below: Ints, depth: Ints) -> Tensor:
        """Each state has its top `item`, the state `below` that, and a `depth`."""
        recurrent = _dropped(self.recurrent.weight, self.dropout * self.training)
        return read_stacks(self.input(items), item, below, depth, recurrent)


class Network(nn.Module):
    def __init__(self, pieces: int, joins: Sequence[Join], settings: ScratchSettings) -> None:
        super().__init__()
        width, self.settings, self.joins = settings.width, settings, joins
        self.embeddings = nn.Parameter(torch.randn(pieces, width) / math.sqrt(width))
        self.piece_bias = nn.Parameter(torch.zeros(pieces))
        self.stack = Reader(width, settings.recurrent_dropout)
        self.sequence: Reader | None = None
        if joins:
            self.composition = nn.Linear(2 * width, 2 * width, bias=False)
            self.join_biases = nn.Parameter(torch.zeros(1 + len(joins), 2 * width))
            self.actions = nn.Linear(width, 1 + len(joins))
            self.head_is_lower = np.array([False, *(j.dependent == "right" for j in joins)])
            if settings.reads == "both":
                self.sequence = Reader(width, settings.recurrent_dropout)

    def forward(self, states: States) -> Tensor:
        """What each state predicts from, `[states, width]`."""
        generated, dropout = states.action == GENERATE, self.settings.input_dropout * self.training
        pieces = states.piece[generated]
        # With no dropout, a piece is read once, however often it occurs.
        numbers = leaf = np.arange(len(pieces))
        if not dropout:
            pieces, leaf = np.unique(pieces, return_inverse=True)
        leaves = items = _dropped(self.embed(pieces), dropout)
        joined = np.argsort(states.height, kind="stable")[len(leaf) :]
        item = np.empty(len(generated), np.int64)
        item[generated], item[joined] = leaf, len(leaves) + np.arange(len(joined))
        if len(joined):
            actions, upper, lower = states.action[joined], joined - 1, states.lower[joined]
            parts = item[np.where(self.head_is_lower[actions], [lower, upper], [upper, lower])]
            weights = self.composition.weight, rows(self.join_biases, actions)
            items = compose(leaves, parts.T.copy(), states.height[joined], *weights)
        outputs: Tensor = self.stack(items, item, states.below, states.depth)
        if self.sequence:
            places = numbers - np.maximum.accumulate(numbers * (states.depth[generated] == 0))
            in_order = self.sequence(leaves, leaf, numbers - (places > 0), places)
            outputs = outputs + rows(in_order, np.cumsum(generated) - 1)
        return _dropped(outputs, self.settings.dropout * self.training)

    def matrices(self) -> list[Tensor]:
        """The weights that map states to states."""
        readers = filter(None, (self.stack, self.sequence))
        layers = [layer for reader in readers for layer in (reader.input, reader.recurrent)]
        return [layer.weight for layer in layers + ([self.composition] if self.joins else [])]

    def embed(self, pieces: Ints) -> Tensor:
        return rows(self.embeddings, pieces)

    def piece_logits(self, outputs: Tensor) -> Tensor:
        return F.linear(outputs, self.embeddings, self.piece_bias)

    def action_log_probs(self, outputs: Tensor, depth: Ints) -> Tensor:
        """A stack of fewer than two items can only generate."""
        barred = (depth[:, None] < 2) & (np.arange(1 + len(self.joins)) != GENERATE)
        logits: Tensor = self.actions(outputs)
        return logits.masked_fill(on(barred, logits), -math.inf).log_softmax(1)


def _dropped(values: Tensor, share: float) -> Tensor:
    if not share:
        return values
    # Three times as quick on a CPU as torch's dropout, which draws each of its numbers apart.
    words = torch.empty(-(-values.numel() // 4), dtype=torch.int64, device=values.device)
    draws = words.random_(-(2**63), None).view(torch.int16)[: values.numel()].view_as(values)
    return values * draws.to(values.dtype).ge_(share * 2**16 - 2**15).div_(1 - share)
