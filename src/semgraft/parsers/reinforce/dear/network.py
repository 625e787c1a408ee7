"""DEAR's encoder, Composer and Solver (sections 3.1 to 3.3), and their states on a batch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from semgraft.decoding.forest import Forest, Pairs
from semgraft.nn.bilstm import BiLSTM
from semgraft.nn.tensors import Ints, on, rows, tanh
from semgraft.nn.tree_lstm import Composition, State, TreeLSTM
from semgraft.parsers.reinforce.dear import Settings
from semgraft.parsers.reinforce.dear.tables import TYPE_PAIRS, Encoded, Tables

DISTANCE_SCALE = 30.0
"""A distance score is one weight where other scores sum hundreds, so it needs longer steps."""

Masks = NDArray[np.float32] | None
"""Each sentence's dropout mask."""


class Network(nn.Module):
    def __init__(self, tables: Tables, settings: Settings) -> None:
        super().__init__()
        size, plain = settings.size, settings.initialisation == "plain"
        self.tables, self.settings = tables, settings
        self.encoder = BiLSTM(len(tables.vocabulary), size)
        self.projection = nn.Linear(2 * size, 2 * size)
        self.cell = TreeLSTM(size)
        self.query = nn.Parameter(0.01 * torch.randn(size))
        self.by_distance = nn.Parameter(torch.zeros(TYPE_PAIRS, 2 * settings.distance_bias + 1))
        self.solver = nn.ModuleList(
            nn.Sequential(nn.Linear(2 * size, size), nn.ReLU(), nn.Linear(size, len(roles)))
            if len(roles) > 1
            else nn.Identity()
            for roles in tables.choices
        )
        for layer in (self.projection, *([] if plain else self.solver.modules())):
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight)
                nn.init.zeros_(layer.bias)
        if plain:
            nn.init.zeros_(self.encoder.from_input.bias)
        if settings.gates_drawn == "together":
            self._draw_gates_together()

    @torch.no_grad()
    def _draw_gates_together(self) -> None:
        """One draw for all of a cell's gates, which leaves each smaller than a draw of its own."""
        size, encoder = self.settings.size, self.encoder
        for direction in encoder.from_input.weight.chunk(2):
            nn.init.xavier_uniform_(direction)
        for direction in encoder.from_hidden:
            nn.init.orthogonal_(direction)
        first, second = nn.init.orthogonal_(torch.empty(5 * size, 2 * size)).chunk(2, 1)
        self.cell.first.weight.copy_(first)
        self.cell.second.weight.copy_(second)

    def role_scores(self, heads: Tensor, dependents: Tensor, type_pairs: Ints) -> Tensor:
        """Score each role of each edge (eq. 3): `[edges, roles]`, -inf outside the edge's types."""
        inputs = torch.cat([heads, dependents], 1)
        if not self.settings.solver_trains_encoder:
            inputs = inputs.detach()
        scores = inputs.new_full((len(inputs), len(self.tables.roles)), -torch.inf)
        for pair, roles in enumerate(self.tables.choices):
            edges = np.flatnonzero(type_pairs == pair)
            if len(edges):
                place = on(edges[:, None], scores), on(np.array(roles), scores)
                scores[place] = self.solver[pair](rows(inputs, edges)) if len(roles) > 1 else 0.0
        return scores


class Composer(Composition):
    COMPILED = False
    """Whether the encoder runs in compiled loops."""

    def __init__(self, network: Network, batch: Sequence[Encoded], keep: Masks = None) -> None:
        self.network = network
        lengths = np.array([len(sentence.tokens) for sentence in batch])
        sizes = np.array([len(sentence.content) for sentence in batch])
        self.types: Ints = np.concatenate([sentence.types for sentence in batch])
        content = np.concatenate([sentence.content for sentence in batch])
        content += np.repeat(np.cumsum(lengths) - lengths, sizes)
        tokens = np.concatenate([sentence.tokens for sentence in batch])
        read = network.encoder(tokens, lengths, content, self.COMPILED)
        leaves = State(*tanh(network.projection(read)).chunk(2, 1))
        mask = None if keep is None else on(keep, leaves.hidden)
        super().__init__(network.cell, network.query, leaves, sizes, mask)
        self.first: Ints = self.word
        self.last: Ints = self.word
        """The outermost words that each state holds."""

    def forest(self, sentences: Ints) -> Forest:
        """Empty rollouts of these sentences, with the arcs that the settings allow."""
        settings = self.network.settings
        return Forest(self.sizes, sentences, settings.attached_heads, settings.projective)

    def type_pairs(self, pairs: Pairs) -> Ints:
        return 2 * self.types[self.word[pairs.heads]] + self.types[self.word[pairs.dependents]]

    def scores(self, pairs: Pairs) -> Tensor:
        scores = super().scores(pairs)
        if self.network.settings.distance_bias:
            return scores + self.distance_scores(pairs)
        return scores

    def distance_scores(self, pairs: Pairs) -> Tensor:
        """The part of each pair's score that depends on types and signed length alone."""
        (heads, dependents), reach = pairs, self.network.settings.distance_bias
        if self.network.settings.distance_between == "words":
            offsets = self.word[dependents] - self.word[heads]
        else:
            after = np.maximum(self.first[dependents] - self.last[heads], 0)
            offsets = after + np.minimum(self.last[dependents] - self.first[heads], 0)
        index = self.type_pairs(pairs) * (2 * reach + 1) + np.clip(offsets, -reach, reach) + reach
        return DISTANCE_SCALE * rows(self.network.by_distance.view(-1), index)

    def add_states(self, pairs: Pairs) -> None:
        super().add_states(pairs)
        self.first = np.concatenate([self.first, self.first[np.stack(pairs)].min(0)])
        self.last = np.concatenate([self.last, self.last[np.stack(pairs)].max(0)])
