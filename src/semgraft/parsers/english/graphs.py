"""Decoding anchored graphs: which stretches carry nodes, which nodes, and their edges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from msgspec import convert
from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.graph import Edge, Graph, Node, Origin, Pairs, Remarks
from semgraft.nn.batching import in_batches
from semgraft.parsers.english import frames
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.confidence import Analysis
from semgraft.parsers.english.frames import GraphExample, GraphTables, Stretch, node_table
from semgraft.parsers.english.stages import BARRED, Array, Encoded, Stages, components, numbered
from semgraft.parsers.sentences import MAX_TOKENS
from semgraft.text.tokens import Words

_UNATTESTED = 3.0
"""What a bundle loses for a label that training lacks, when another spells one that it has."""
_NODE_PADDING = 16
_STRETCHES_PER_WORD = 2
"""More than any framework needs, and a bound on an untrained model's output."""


class Scored(NamedTuple):
    """What the network says of one sentence's nodes."""

    edges: Array
    """`[role, source, target]`, where having no edge scores 0."""
    tops: Array
    sureness: Array
    """`[nodes, 2]`: the log-probabilities of each one's anchor and bundle."""
    spelled: Array
    """Whether a word spells each one."""
    all_nodes: float
    """The log-probability of all the nodes, and of the top."""
    details: list[Array]
    """For a DMRS, the scores of variables and posts."""


class GraphDecoder:
    longest = MAX_TOKENS

    def __init__(self, tables: GraphTables, stages: Stages) -> None:
        self.tables, self.stages = tables, stages
        self._like = Graph("", origin=convert(tables.meta, Origin))
        in_rows = self._like.kind == "logical"
        self.notation = self._like.origin.notation if in_rows else "mrp"
        self._spells = np.array([bool(frame.around or frame.copied) for frame in tables.frames])
        self._spelled = lru_cache(30_000)(self._spell)

    def use_search(self, name: str) -> None:
        if name not in ("connected", "unrestricted"):
            fix = "Leave out --decoder, or choose connected or unrestricted."
            raise InputError("this model parses graphs, not trees", fix)
        self.tables = replace(self.tables, connected=name == "connected")

    def split(self, texts: Sequence[str]) -> list[Words]:
        return [units(text) for text in texts]

    def analyse(self, encoded: Encoded, sentences: Sequence[Words]) -> list[Analysis[Any]]:
        """An edge rests on its own choice, and on the anchor and the bundle of each of its ends."""
        (anchors,) = self.stages("anchor_scores", *encoded)
        found = [*map(self._stretches, anchors, sentences)]
        table = numbered(found)
        candidates, chances, states = self.stages("best_bundles", encoded.states, table)
        offers = map(zip, candidates.tolist(), chances.tolist())
        stretches = [
            [(a, b, self._choose(dict(next(offers)), words, a, b)) for a, b in own]
            for own, words in zip(found, sentences, strict=True)
        ]
        nodes = node_table(stretches, self.tables)
        sureness = np.stack([-np.logaddexp(0, -anchors[tuple(table.T)]), chances[:, 0]], 1)
        all_nodes, sizes = np.bincount(table[:, 0], sureness.sum(1)), (nodes[..., 0] >= 0).sum(1)

        def analyses(rows: list[int]) -> Iterator[Analysis[Any]]:
            found = self.stages("edge_scores", states, nodes[rows, : sizes[rows].max()])
            for at, edges, *others in zip(rows, *found, strict=True):
                stretch, frame = nodes[at, : (size := sizes[at]), :2].T
                tops, *details = (each[:size] for each in others)
                whole = all_nodes[at] - np.logaddexp(0, -tops.max())
                own = sureness[stretch], self._spells[frame], whole, details
                scored = Scored(edges[:, :size, :size], tops, *own)
                yield self._analysis(sentences[at], stretches[at], scored)

        # Sentences of one length differ much in their numbers of nodes.
        return in_batches(range(len(sentences)), analyses, sizes.item, padding=_NODE_PADDING)

    def _analysis(self, words: Words, stretches: list[Stretch], scored: Scored) -> Analysis[Any]:
        ends, top = scored.sureness, int(scored.tops.argmax())
        needed = scored.spelled | (np.arange(len(ends)) == top)
        edges, chosen, dropped = best_edges(scored.edges, ends.sum(1), needed, self.tables)
        evidence = np.column_stack([chosen, ends[edges[:, 1]], ends[edges[:, 2]]])
        graph = GraphExample(words, stretches, [*map(tuple, edges.tolist())], [top], dropped)
        return Analysis(graph, evidence, scored.all_nodes)

    def graph(self, found: Any, attributes: Iterator[Pairs], remarks: Remarks) -> Graph:
        (text, spans, _), roles = found.words, self.tables.roles
        nodes: list[Node] = []
        for first, last, bundle in found.stretches:
            span = spans[first][0], spans[last][1]
            for label, properties in self._spelled(bundle, text[slice(*span)]):
                nodes.append(Node(len(nodes), label, (span,), properties))
        edges = tuple(
            Edge(source, target, roles[role].label, roles[role].attributes + next(attributes))
            for role, source, target in found.edges
        )
        kept = tuple(node for node in nodes if node.id not in found.dropped)
        parts, like = (kept, edges, tuple(found.tops)), self._like
        return Graph(text, *parts, kind=like.kind, origin=like.origin, remarks=remarks)

    def _stretches(self, scores: Array, words: Words) -> list[tuple[int, int]]:
        """Those that score above 0, and at least one."""
        size = len(words.spans)
        flat = scores[:size, :size].ravel()
        count = max(1, min(int((flat > 0).sum()), _STRETCHES_PER_WORD * size))
        return sorted(divmod(at, size) for at in np.argpartition(-flat, count - 1)[:count].tolist())

    def _spell(self, bundle: int, stretch: str) -> list[tuple[str | None, Pairs]]:
        form, tables = frames.core(stretch, (0, len(stretch))), self.tables
        return [tables.spell(tables.frames[frame], form) for frame in tables.bundles[bundle]]

    def _choose(self, offers: dict[int, float], words: Words, first: int, last: int) -> int:
        leader, *others = offers
        if not others or offers[leader] - offers[others[0]] > _UNATTESTED:
            return leader
        form = frames.core(words.text, (words.spans[first][0], words.spans[last][1]))
        attested = {
            bundle: [
                self.tables.is_attested(frame, form)
                for number in self.tables.bundles[bundle]
                if (frame := self.tables.frames[number]).around
            ]
            for bundle in offers
        }
        if not any(map(any, attested.values())):
            return leader
        return max(offers, key=lambda b: offers[b] - _UNATTESTED * (not all(attested[b])))


class Choice(NamedTuple):
    edges: Array
    """Rows of role, source and target."""
    chances: Array
    """The log-probability of each."""
    dropped: set[int]
    """The nodes that are left out."""


def best_edges(scores: Array, sureness: Array, needed: Array, tables: GraphTables) -> Choice:
    """A role that never repeats goes to its best target, if its targets together beat none.

    Args:
        scores: `[role, source, target]`, where having no edge scores 0.
        sureness: The log-probability of each node.
        needed: The nodes that stay in a connected graph even if no edge wants them.
    """
    size = scores.shape[1]
    best = scores.max(2, keepdims=True)
    together = best + np.log(np.exp(scores - best).sum(2, keepdims=True))
    taken = (np.arange(size) == scores.argmax(2)[..., None]) & (together > 0)
    chances = scores - np.logaddexp(0, together)
    if any(tables.repeated):
        repeats = np.array(tables.repeated)
        taken[repeats] |= scores[repeats] > 0
        chances[repeats] = -np.logaddexp(0, -scores[repeats])
    taken[:, np.arange(size), np.arange(size)] = False
    for role in tables.exclusive:
        claims = np.where(taken[role], chances[role] + sureness[:, None], BARRED)
        taken[role] &= np.arange(size)[:, None] == claims.argmax(0)
    kept = np.ones(size, bool)
    if tables.connected:
        kept = needed | taken.any((0, 1)) | taken.any((0, 2))
        _connect(taken, chances, kept, tables.repeated)
    source, role, target = taken.swapaxes(0, 1).nonzero()
    edges = np.stack([role, source, target], 1)
    return Choice(edges, chances[role, source, target], {*np.flatnonzero(~kept).tolist()})


def _connect(taken: Array, chances: Array, kept: Array, repeated: list[bool]) -> None:
    """Join the pieces by the likeliest edges whose roles are still free."""
    piece = np.array(components(taken.shape[1], np.argwhere(taken).tolist()))
    while (apart := (piece[:, None] != piece) & kept[:, None] & kept).any():
        free = ~taken.any(2, keepdims=True) | np.array(repeated)[:, None, None]
        if not (allowed := free & apart).any():
            return
        edge = np.unravel_index(np.where(allowed, chances, 2 * BARRED).argmax(), taken.shape)
        taken[edge] = True
        piece[piece == piece[edge[1]]] = piece[edge[2]]
