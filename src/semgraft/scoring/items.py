"""The items that two analyses may share, and those of anchored graphs: EDM's triples."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from semgraft.errors import InputError
from semgraft.formats import mrs
from semgraft.graph import Graph, Node, Span
from semgraft.graph.crossing import crossing_pairs
from semgraft.scoring.pairing import Passage, character_offsets, characters

ALL = "all"
ARC_LENGTHS = {0: "0", 1: "1", 2: "2", 3: "3-6", 7: "7+"}
FEATURES = {"tense": "TENSE", "number": "NUM"}

_UNCOUNTED = ("cvarsort", mrs.INDEX[0])


Item = tuple[int, Hashable, tuple[str, ...], tuple[object, ...]]
"""Where in the passage it starts, spaces aside; what must match; the parts of the breakdown that
it counts in; and, if it counts in `ALL`, its predicate and arguments as a user reads them."""


class Items(NamedTuple):
    gold: list[Item]
    predicted: list[Item]
    gap: int = 0
    """How many more might match, had Smatch's solver finished."""


class Counting(NamedTuple):
    """What EDM counts, of all that DMRS and EDS may say."""

    as_eds: bool
    variables: bool
    """Whether the variables' properties are triples. Gold must give them, in the same notation."""
    features: bool
    """Whether `FEATURES` are scored, apart from the triples."""

    @classmethod
    def of(cls, passages: Sequence[Passage]) -> Counting:
        gold, found = ([g for each in passages for g in each[side] if g.nodes] for side in (0, 1))
        in_dmrs = set(map(mrs.is_dmrs, gold + found))
        features = any(map(has_variables, found))
        # A profile's EDS has its tense and number in the MRS that it carries.
        as_eds = False in in_dmrs and (True in in_dmrs or features)
        of_mrs = all(graph.origin.framework in ("eds", "dmrs") for graph in gold)
        variables = not of_mrs or (len(in_dmrs) == 1 and any(map(has_variables, gold)))
        return cls(as_eds, variables, features)


def has_variables(graph: Graph) -> bool:
    return any(_of_variable(name) for node in graph.nodes for name, _ in node.properties)


@cache
def _of_variable(name: str) -> bool:
    return name == "type" or (name.isupper() and name != "CARG")


def edm_items(passage: Passage, counting: Counting) -> Items:
    """EDM names each node by its anchors (Dridan and Oepen 2011). If the two sides' texts differ
    in spaces or breaks, anchors count the other characters alone."""
    texts = [[graph.text for graph in side] for side in passage]
    as_given = len(passage.gold) == 1 and texts[0] in (texts[1], [""])
    sides = list[Item](), list[Item]()
    named: list[dict[Hashable, tuple[int, Node]]] = [{}, {}]
    for side, graphs in enumerate(passage):
        start = 0
        for graph in map(_as_eds if side else mrs.as_eds, graphs) if counting.as_eds else graphs:
            anchors = {node.id: node.anchors for node in graph.nodes}
            if not as_given:
                before = character_offsets(graph.text)
                anchors = {node: _moved(spans, before, start) for node, spans in anchors.items()}
            sides[side].extend(_edm_triples(graph, anchors, start, counting.variables))
            if counting.features:
                named[side] |= {(anchors[n.id], n.label): (start, n) for n in graph.nodes}
            start += len(characters(graph.text))
    for name, (part, feature) in product(named[0].keys() & named[1].keys(), FEATURES.items()):
        start, gold = named[0][name]
        for side in (0, 1) if gold.get(feature) else ():
            value = str(named[side][name][1].get(feature)).lower()
            sides[side].append((start, (part, name, value), (part,), ()))
    return Items(*sides)


def _as_eds(graph: Graph) -> Graph:
    """A prediction that PyDelphin cannot convert is missing."""
    try:
        return mrs.as_eds(graph)
    except InputError:
        return Graph(graph.text)


def _moved(spans: tuple[Span, ...], before: list[int], start: int) -> tuple[Span, ...]:
    last = len(before) - 1
    return tuple((start + before[min(a, last)], start + before[min(b, last)]) for a, b in spans)


def _edm_triples(
    graph: Graph, anchors: Mapping[int, tuple[Span, ...]], start: int, variables: bool
) -> Iterator[Item]:
    at = {node: spans[0][0] if spans else start for node, spans in anchors.items()}
    word_starts = [match.start() for match in re.finditer(r"\S+", graph.text)]
    said, word, in_dmrs = {}, {}, mrs.is_dmrs(graph)
    for node in graph.nodes:
        place, name = at[node.id], anchors[node.id]
        first, last = (node.anchors[0][0], node.anchors[-1][1]) if node.anchors else (-1, -1)
        said[node.id] = text = graph.text[first:last]
        word[node.id] = bisect_right(word_starts, first)
        yield place, ("name", name, node.label), (ALL, "names"), (node.label, text)
        for key, value in node.properties:
            if not (in_dmrs and key in _UNCOUNTED) and (variables or not _of_variable(key)):
                fact = "property", name, key, str(value)
                yield place, fact, (ALL, "properties"), (key, text, value)
    for top in graph.tops:
        yield at[top], ("top", anchors[top]), (ALL, "tops"), ("top", said[top])
    # An arc runs between the first words of its nodes' anchors.
    classes = arc_classes([(word[edge.source], word[edge.target]) for edge in graph.edges])
    for edge, parts in zip(graph.edges, classes, strict=True):
        role = f"{edge.label}/{edge.get('post')}" if in_dmrs else edge.label
        triple = "argument", anchors[edge.source], role, anchors[edge.target]
        shown = role, said[edge.source], said[edge.target]
        yield at[edge.source], triple, (ALL, "arguments", *parts), shown


def arc_classes(ends: Sequence[Span]) -> Iterator[tuple[str, ...]]:
    """An end of -1 is the left margin, from which a tree's root hangs."""
    lengths = (-1 if a < 0 or b < 0 else abs(a - b) for a, b in ends)
    return map(_arc_class, np.any(crossing_pairs(ends), 0).tolist(), lengths)


@cache
def _arc_class(crosses: bool, length: int) -> tuple[str, ...]:
    lengths = () if length < 0 else (f"arcs of length {band(ARC_LENGTHS, length)}",)
    return "crossing arcs" if crosses else "non-crossing arcs", *lengths


def shared(keys: Sequence[Hashable], others: Sequence[Hashable]) -> list[bool]:
    """Which keys the other side has. Each of its own answers for one at most."""
    left, hits = Counter(others), []
    for key in keys:
        hits.append(left[key] > 0)
        left[key] -= 1
    return hits


def band(bands: dict[int, str], value: int) -> str:
    starts = list(bands)
    return bands[starts[bisect_right(starts, value) - 1]]
