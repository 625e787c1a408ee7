"""Anchored graphs as training examples: stretches of units, their bundles, and edges."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import count
from typing import NamedTuple

from semgraft.errors import log
from semgraft.graph import Graph, Span
from semgraft.parsers.english import frames
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.edges import components
from semgraft.parsers.english.frames import GraphTables, Role
from semgraft.parsers.english.stages import Array, stacked
from semgraft.text.tokens import Words

_CONNECTED = 0.9

Stretch = tuple[int, int, int]
"""Its first unit, its last, and its bundle."""


class GraphExample(NamedTuple):
    """Nodes are numbered stretch by stretch, in the order of each bundle."""

    words: Words
    stretches: list[Stretch]
    edges: list[tuple[int, int, int]]
    """Role, source and target."""
    tops: list[int]
    dropped: Container[int] = ()
    """Nodes that a bundle brought, and that no edge wants."""


def learn_graphs(graphs: list[Graph]) -> tuple[GraphTables, list[GraphExample]]:
    framed, known, speller = frames.learn_frames(graphs)
    roles, repeated = frames.learn_roles(graphs)
    role_numbers = {role: number for number, role in enumerate(roles)}
    bundles, examples, whole = dict[tuple[int, ...], int](), [], 0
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
            whole += len(set(components(len(order), edges))) == 1
    if loose := sum(len(graph.nodes) for graph in graphs) - sum(map(len, framed)):
        log.warning("%d training nodes have no anchor, and are not learned", loose)
    meta = frames.shared_meta(graphs[0])
    connected = whole >= _CONNECTED * len(examples)
    exclusive = frames.exclusive_roles([example.edges for example in examples])
    tables = GraphTables(known, [*bundles], roles, repeated, speller, meta, connected, exclusive)
    return tables, examples


def _units_of(span: Span, words: Words) -> tuple[int, int]:
    first = min(bisect_right(words.spans, span[0], key=lambda s: s[1]), len(words.spans) - 1)
    return first, max(first, bisect_left(words.spans, span[1], key=lambda s: s[0]) - 1)


def node_table(stretches: Sequence[list[Stretch]], tables: GraphTables) -> Array:
    """`[sentences, nodes, 4]`: the stretch's number in the batch, the frame, and its two ends."""
    numbers = count()
    rows = [
        [
            (number, frame, first, last)
            for (first, last, bundle), number in zip(own, numbers, strict=False)
            for frame in tables.bundles[bundle]
        ]
        for own in stretches
    ]
    return stacked(rows, -1, 4)
