"""The layers that score anchored graphs: stretches of text, their bundles of nodes, and edges."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding, pad

from semgraft.nn.tensors import on
from semgraft.parsers.english.frames import GraphExample, GraphTables, node_table
from semgraft.parsers.english.scopes import POSTS
from semgraft.parsers.english.stages import BARRED, Array, numbered
from semgraft.parsers.neural.encoder import WordStates
from semgraft.parsers.neural.scorers import (
    DISTANCES,
    ByParts,
    Pointer,
    distance_bucket,
    hidden_layer,
    set_loss,
)
from semgraft.parsers.neural.settings import Settings

_CANDIDATES = 5
_DETAILS = 0.5
"""The weight of the loss on variables, most of whose properties matter less than an edge."""


class GraphScorer(nn.Module):
    composer = None

    def __init__(self, tables: GraphTables, width: int, settings: Settings) -> None:
        super().__init__()
        self.tables, size, dropout = tables, settings.size, settings.dropout
        self.ends = Pointer(width, size, dropout)
        self.stretch = hidden_layer(3 * width + size, 2 * size, dropout)
        self.length = nn.Embedding(DISTANCES, size)
        self.frame_scores: nn.Linear = ByParts(2 * size, len(tables.frames), tables.bundles)
        self.bundle_bias = nn.Parameter(torch.zeros(len(tables.bundles)))

        self.node = nn.Linear(3 * width + size, size)
        self.frame = nn.Embedding(len(tables.frames), size)
        nn.init.normal_(self.frame.weight, std=0.3)
        heads = 4 if size % 4 == 0 else 1
        self.context = nn.ModuleList(
            nn.TransformerEncoderLayer(
                size, heads, 2 * size, 0.0, batch_first=True, norm_first=True
            )
            for _ in range(settings.node_layers)
        )
        self.norm = nn.LayerNorm(size)
        self.edges = Pointer(size, size, dropout, len(tables.roles), coordinates=2)
        self.top = nn.Sequential(hidden_layer(size, size, dropout), nn.Linear(size, 1))
        if tables.variables:
            parts, classes = tables.variable_parts()
            self.details = hidden_layer(size, 2 * size, dropout)
            self.variable_scores: nn.Linear = ByParts(2 * size, len(parts), classes)
            self.post_scores = nn.Linear(2 * size, 2 * len(tables.roles) * len(POSTS))

    def losses(self, encoded: WordStates, examples: Sequence[GraphExample]) -> dict[str, Tensor]:
        """Each summed over the batch. Every step is taught on the gold result of the one before."""
        states, present = encoded
        stretches = [example.stretches for example in examples]
        table, nodes = numbered(stretches), on(node_table(stretches, self.tables), states)
        anchors = self.anchor_scores(states, present)
        features = self._features(states, on(table, states))
        bundles = self._bundle_scores(features)
        edges, tops, *details = self.edge_scores(self.node(features), nodes)
        top_table = numbered([[(top,) for top in example.tops] for example in examples])
        edge_table = numbered([each.edges for each in examples])
        edge_loss = set_loss(edges, _marked(edges, edge_table))
        losses = {
            "anchors": set_loss(anchors, _marked(anchors, table[:, :3]))[present].sum(),
            "nodes": cross_entropy(bundles, on(table[:, 3], states), reduction="sum"),
            "edges": edge_loss.sum(1)[nodes[..., 0] >= 0].sum(),
            "tops": set_loss(tops, _marked(tops, top_table)).sum(),
        }
        if details:
            variables, posts = details[0][nodes[..., 0] >= 0], details[1]
            wanted = on(np.concatenate([each.variables for each in examples]), states)
            losses["variables"] = _DETAILS * cross_entropy(variables, wanted, reduction="sum")
            row, role, source, target = on(edge_table.reshape(-1, 4), states).unbind(1)
            posts = posts[row, source, 0, role] + posts[row, target, 1, role]
            wanted = on(np.array([p for each in examples for p in each.posts], np.int64), states)
            losses["posts"] = cross_entropy(posts, wanted, reduction="sum")
        return losses

    def anchor_scores(self, states: Tensor, present: Tensor) -> Tensor:
        scores: Tensor = self.ends(states, present)[:, 0]
        order = torch.arange(states.shape[1], device=states.device)
        return scores.masked_fill(order < order[:, None], BARRED)

    def best_bundles(self, states: Tensor, stretches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self._features(states, stretches)
        chances = self._bundle_scores(features).log_softmax(1)
        best = chances.topk(min(_CANDIDATES, len(self.bundle_bias)))
        return best.indices, best.values, self.node(features)

    def edge_scores(self, stretches: Tensor, nodes: Tensor) -> tuple[Tensor, ...]:
        present, known = nodes[..., 0] >= 0, nodes.clamp(min=0)
        states = embedding(known[..., 0], stretches) + self.frame(known[..., 1])
        for layer in self.context:
            states = layer(states, src_key_padding_mask=~present)
        states = self.norm(states)
        tops = self.top(states)[..., 0].float().masked_fill(~present, BARRED)
        edges = self.edges(states, present, nodes[..., 2:])
        if not self.tables.variables:
            return edges, tops
        details = self.details(states)
        posts = self.post_scores(details).unflatten(2, (2, -1, len(POSTS)))
        return edges, tops, self.variable_scores(details).float(), posts.float()

    def _features(self, states: Tensor, stretches: Tensor) -> Tensor:
        """The first unit's state, the last one's, the mean of all, and the length."""
        sentence, first, last = stretches[:, 0], stretches[:, 1], stretches[:, 2]
        lengths, row = last - first + 1, sentence * states.shape[1]
        flat, sums = states.flatten(0, 1), pad(states.cumsum(1), (0, 0, 1, 0)).flatten(0, 1)
        before = row + sentence + first
        mean = (embedding(before + lengths, sums) - embedding(before, sums)) / lengths[:, None]
        ends = [embedding(row + end, flat) for end in (first, last)]
        return torch.cat([*ends, mean, self.length(distance_bucket(lengths))], 1)

    def _bundle_scores(self, features: Tensor) -> Tensor:
        scores: Tensor = self.frame_scores(self.stretch(features))
        return scores + self.bundle_bias


def _marked(like: Tensor, places: Array) -> Tensor:
    marks = torch.zeros_like(like, dtype=torch.bool)
    if len(places):
        marks[on(places, like).unbind(1)] = True
    return marks
