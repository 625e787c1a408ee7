"""DEAR's weights: the encoder, the Composer and the Solver (sections 3.1 to 3.3)."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.nn.bilstm import BiLSTM
from semgraft.nn.tensors import Ints, on, rows, tanh
from semgraft.nn.tree_lstm import State, TreeLSTM
from semgraft.parsers.dear.settings import Settings
from semgraft.parsers.dear.tables import TYPE_PAIRS, Tables

DISTANCE_SCALE = 30.0
"""A distance score is one weight where other scores sum hundreds, so it needs longer steps."""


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

    def leaves(self, tokens: Ints, lengths: Ints, content: Ints, compiled: bool = False) -> State:
        """The `[content, size]` starting states of the content words."""
        read = self.encoder(tokens, lengths, content, compiled)
        return State(*tanh(self.projection(read)).chunk(2, 1))

    def distance_scores(self, type_pairs: Ints, offsets: Ints) -> Tensor:
        """The `[arcs]` part of the score that depends on types and signed length alone."""
        reach = self.settings.distance_bias
        index = type_pairs * (2 * reach + 1) + np.clip(offsets, -reach, reach) + reach
        return DISTANCE_SCALE * rows(self.by_distance.view(-1), index)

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
