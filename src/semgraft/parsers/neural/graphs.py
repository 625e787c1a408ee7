"""Anchored graphs, in three steps: which stretches carry nodes, which nodes, and their edges."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence

from semgraft.errors import log
from semgraft.graph import Edge, Graph, Span
from semgraft.parsers.neural import frames
from semgraft.parsers.neural.encoder import Encoded
from semgraft.parsers.neural.frames import GraphTables, Role
from semgraft.parsers.neural.scorers import (
    BARRED,
    DISTANCES,
    Pointer,
    distance_bucket,
    hidden_layer,
    set_loss,
)
from semgraft.parsers.neural.segmenter import units
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.protocols import MAX_TOKENS
from semgraft.text.words import Words

_CANDIDATES = 5
_UNATTESTED = 3.0
"""What a bundle loses for a label that training lacks, when a rival spells one that it has."""
_STRETCHES_PER_WORD = 2
"""More than any framework needs, and a bound on an untrained model's output."""

Stretch = tuple[int, int, int]
"""Its first unit, its last, and its bundle."""


class GraphExample(NamedTuple):
    """Nodes are numbered stretch by stretch, in the order of each bundle."""

    words: Words
    stretches: list[Stretch]
    edges: list[tuple[int, int, int]]
    """Role, source and target."""
    tops: list[int]


def learn_examples(graphs: list[Graph]) -> tuple[GraphTables, list[GraphExample]]:
    framed, known, speller = frames.learn_frames(graphs)
    roles, repeated = frames.learn_roles(graphs)
    role_numbers = {role: number for number, role in enumerate(roles)}
    bundles, examples = dict[tuple[int, ...], int](), []
    for graph, frame_of in zip(graphs, framed, strict=True):
        words, placed = units(graph.text), defaultdict(list)
        for node in graph.nodes:
            if words.spans and (span := frames.hull(node)):
                placed[_units_of(span, words)].append((frame_of[node.id], node.id))
        stretches, order = [], dict[int, int]()
        for (first, last), own in sorted(placed.items()):
            bundle, ids = zip(*sorted(own), strict=True)
            stretches.append((first, last, bundles.setdefault(bundle, len(bundles))))
            order.update({node: len(order) + at for at, node in enumerate(ids)})
        edges = [
            (role_numbers[Role(e.label, e.attributes)], order[e.source], order[e.target])
            for e in graph.edges
            if e.source in order and e.target in order
        ]
        if stretches:
            tops = [order[top] for top in graph.tops if top in order]
            examples.append(GraphExample(words, stretches, edges, tops))
    if loose := sum(len(graph.nodes) for graph in graphs) - sum(map(len, framed)):
        log.warning("%d training nodes have no anchor, and are not learned", loose)
    meta = frames.shared_meta(graphs[0])
    return GraphTables(known, [*bundles], roles, repeated, speller, meta), examples


def _units_of(span: Span, words: Words) -> tuple[int, int]:
    first = min(bisect_right(words.spans, span[0], key=lambda s: s[1]), len(words.spans) - 1)
    return first, max(first, bisect_left(words.spans, span[1], key=lambda s: s[0]) - 1)


class GraphScorer(nn.Module):
    longest = MAX_TOKENS

    def __init__(self, tables: GraphTables, width: int, settings: Settings) -> None:
        super().__init__()
        self.tables, size, dropout = tables, settings.size, settings.dropout
        self.ends = Pointer(width, size, dropout)
        self.stretch = hidden_layer(3 * width + size, 2 * size, dropout)
        self.length = nn.Embedding(DISTANCES, size)
        self.frame_scores = nn.Linear(2 * size, len(tables.frames))
        self.bundle_bias = nn.Parameter(torch.zeros(len(tables.bundles)))
        members = torch.zeros(len(tables.frames), len(tables.bundles))
        for number, bundle in enumerate(tables.bundles):
            for frame in bundle:
                members[frame, number] += 1
        self.members: Tensor
        self.register_buffer("members", members, persistent=False)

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

    def split(self, texts: Sequence[str]) -> list[Words]:
        return [units(text) for text in texts]

    def losses(self, encoded: Encoded, examples: Sequence[GraphExample]) -> dict[str, Tensor]:
        """Each summed over the batch. Every step is taught on the gold result of the one before."""
        stretches = [example.stretches for example in examples]
        table = _table(stretches, encoded)
        ends = self._end_scores(encoded)
        features = self._features(encoded, table)
        edges, tops, present = self._edge_scores(features, stretches)
        wanted_edges = _marked(edges, _table([example.edges for example in examples], encoded))
        wanted_tops = _marked(tops, _table([[(t,) for t in e.tops] for e in examples], encoded))
        return {
            "anchors": set_loss(ends, _marked(ends, table[:, :3]))[encoded.present].sum(),
            "nodes": cross_entropy(self._bundle_scores(features), table[:, 3], reduction="sum"),
            "edges": set_loss(edges, wanted_edges).sum(1)[present].sum(),
            "tops": set_loss(tops, wanted_tops).sum(),
        }

    def predict(self, encoded: Encoded, sentences: Sequence[Words]) -> list[Graph]:
        found = [*map(_best_stretches, self._end_scores(encoded).cpu(), sentences)]
        features = self._features(encoded, _table(found, encoded))
        scores = self._bundle_scores(features)
        best = scores.topk(min(_CANDIDATES, scores.shape[1]))
        rivals = map(zip, best.indices.tolist(), best.values.tolist())
        stretches = [
            [(a, b, self._choose(dict(next(rivals)), words, a, b)) for a, b in own]
            for own, words in zip(found, sentences, strict=True)
        ]
        edges, tops, _ = self._edge_scores(features, stretches)
        taken = self._taken(edges).cpu()
        return [*map(self._graph, sentences, stretches, taken, tops.argmax(1).tolist())]

    def _end_scores(self, encoded: Encoded) -> Tensor:
        """`[sentences, first, last]`"""
        scores: Tensor = self.ends(*encoded)[:, 0]
        return scores.masked_fill(torch.ones_like(scores[0], dtype=torch.bool).tril(-1), BARRED)

    def _features(self, encoded: Encoded, table: Tensor) -> Tensor:
        sentence, first, last = table[:, :3].T
        states, lengths = encoded.states, last - first + 1
        sums = pad(states.cumsum(1), (0, 0, 1, 0))
        mean = (sums[sentence, last + 1] - sums[sentence, first]) / lengths[:, None]
        length = self.length(distance_bucket(lengths))
        return torch.cat([states[sentence, first], states[sentence, last], mean, length], 1)

    def _bundle_scores(self, features: Tensor) -> Tensor:
        """A bundle scores as its frames do, so a rare one learns from the common ones."""
        scores: Tensor = self.frame_scores(self.stretch(features)) @ self.members
        return scores + self.bundle_bias

    def _choose(self, rivals: dict[int, float], words: Words, first: int, last: int) -> int:
        leader, *others = rivals
        if not others or rivals[leader] - rivals[others[0]] > _UNATTESTED:
            return leader
        form = frames.core(words.text, (words.spans[first][0], words.spans[last][1]))
        attested = {
            bundle: [
                self.tables.is_attested(frame, form)
                for number in self.tables.bundles[bundle]
                if (frame := self.tables.frames[number]).around
            ]
            for bundle in rivals
        }
        if not any(map(any, attested.values())):
            return leader
        return max(rivals, key=lambda b: rivals[b] - _UNATTESTED * (not all(attested[b])))

    def _edge_scores(
        self, features: Tensor, stretches: Sequence[list[Stretch]]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`[sentences, roles, source, target]`, each node's score as top, and which are real."""
        bundles = self.tables.bundles
        flat = enumerate(stretch for own in stretches for stretch in own)
        nodes = [(at, frame, a, b) for at, (a, b, bundle) in flat for frame in bundles[bundle]]
        sizes = [sum(len(bundles[bundle]) for _, _, bundle in own) for own in stretches]
        table = torch.tensor(nodes, device=features.device)
        inputs = self.node(features)[table[:, 0]] + self.frame(table[:, 1])
        states = pad_sequence(list(inputs.split(sizes)), batch_first=True)
        places = pad_sequence(list(table[:, 2:].split(sizes)), batch_first=True, padding_value=-1)
        present = places[..., 0] >= 0
        for layer in self.context:
            states = layer(states, src_key_padding_mask=~present)
        states = self.norm(states)
        tops = self.top(states)[..., 0].masked_fill(~present, BARRED)
        return self.edges(states, present, places), tops, present

    def _taken(self, edges: Tensor) -> Tensor:
        """A role that never repeats goes to its best target, if its targets together beat none."""
        best = torch.zeros_like(edges, dtype=torch.bool)
        best.scatter_(-1, edges.argmax(-1, keepdim=True), edges.logsumexp(-1, keepdim=True) > 0)
        repeated = torch.tensor(self.tables.repeated, device=edges.device)
        return best | (edges > 0) & repeated[:, None, None]

    def _graph(self, words: Words, stretches: list[Stretch], taken: Tensor, top: int) -> Graph:
        tables, spans = self.tables, words.spans
        placed = [
            (tables.frames[frame], words.text, (spans[first][0], spans[last][1]))
            for first, last, bundle in stretches
            for frame in tables.bundles[bundle]
        ]
        nodes = tuple(tables.node(number, *each) for number, each in enumerate(placed))
        edges = tuple(
            Edge(source, target, tables.roles[role].label, tables.roles[role].attributes)
            for source, role, target in taken[:, : len(nodes)].transpose(0, 1).nonzero().tolist()
            if source != target
        )
        return Graph(words.text, nodes, edges, (top,), meta=tuple(tables.meta.items()))


def _best_stretches(scores: Tensor, words: Words) -> list[tuple[int, int]]:
    """Those that score above 0, and at least one."""
    size = len(words.spans)
    flat = scores[:size, :size].flatten()
    count = max(1, min(int((flat > 0).sum()), _STRETCHES_PER_WORD * size))
    return sorted(divmod(at, size) for at in flat.topk(count).indices.tolist())


def _table(groups: Sequence[Sequence[tuple[int, ...]]], encoded: Encoded) -> Tensor:
    """The groups' rows, each after its group's number."""
    rows = [(number, *row) for number, group in enumerate(groups) for row in group]
    return torch.tensor(rows, dtype=torch.long, device=encoded.states.device)


def _marked(like: Tensor, places: Tensor) -> Tensor:
    marks = torch.zeros_like(like, dtype=torch.bool)
    if len(places):
        marks[places.unbind(1)] = True
    return marks
