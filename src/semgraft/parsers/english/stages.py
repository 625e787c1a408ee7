"""The network as decoding sees it: named functions from arrays to arrays.

With B sentences of up to W words, states of width D, and N words or stretches in all:

    encode         pieces, shapes, places, pooling (see `Inputs`) -> states [B, W, D]
    word_starts    characters [L, 2] -> scores [L]
    arc_scores     states, present [B, W] -> log-probabilities [B, dependent, head]
    label_scores   dependents [N, D], heads [N, D] -> log-probabilities of relations and taggings
    anchor_scores  states, present -> scores [B, first, last]
    best_bundles   states, stretches [N, 3] -> candidates, their log-probabilities, and
                   the stretches' own states
    edge_scores    those states, nodes [B, M, 4] -> scores [B, role, source, target], tops [B, M];
                   for a DMRS also variables [B, M, V], and posts [B, M, source or target, role, 4]
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BARRED = -1e9


class Stages(Protocol):
    def __call__(self, name: str, *inputs: Array) -> Sequence[Array]: ...


class Encoded(NamedTuple):
    states: Array
    """`[sentences, words, width]`"""
    present: Array
    """`[sentences, words]`, false in the padding."""


def stacked(rows: Sequence[Sequence[Any]], filler: int, *inner: int) -> Array:
    """`[rows, longest, *inner]` whole numbers, filled out on the right."""
    table = np.full((len(rows), max(map(len, rows)), *inner), filler, np.int64)
    for own, row in zip(table, rows, strict=True):
        own[: len(row)] = row
    return table


def numbered(groups: Sequence[Sequence[tuple[int, ...]]]) -> Array:
    """The groups' rows, each after its group's number."""
    return np.array([(at, *row) for at, group in enumerate(groups) for row in group], np.int64)


def components(size: int, pairs: Iterable[Sequence[Any]]) -> list[int]:
    """For each node, one node that stands for all that it is joined to. A row ends in a pair."""
    above = list(range(size))

    def top(node: int) -> int:
        while above[node] != node:
            above[node] = above[above[node]]
            node = above[node]
        return node

    for row in pairs:
        above[top(row[-2])] = top(row[-1])
    return [*map(top, range(size))]
