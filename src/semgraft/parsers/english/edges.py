"""Choosing a graph's edges from their scores."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from semgraft.parsers.english.frames import GraphTables
from semgraft.parsers.english.stages import BARRED, Array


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


def components(size: int, edges: Iterable[Sequence[int]]) -> list[int]:
    """For each node, one node that stands for all that it is joined to."""
    above = list(range(size))

    def top(node: int) -> int:
        while above[node] != node:
            above[node] = above[above[node]]
            node = above[node]
        return node

    for _, source, target in edges:
        above[top(source)] = top(target)
    return [*map(top, range(size))]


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
