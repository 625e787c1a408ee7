"""Projective trees with one root, in cubic time (Eisner 1996)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from semgraft.decoding.compiling import compiled


@compiled
def best_projective(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """`whole[h, e]` is h with all that it heads as far as e; `arc[h, d]` ends in the arc to d."""
    size = len(scores)
    whole, arc = np.zeros((size, size)), np.zeros((size, size))
    whole_split, arc_split = np.zeros((size, size), np.int64), np.zeros((size, size), np.int64)
    for width in range(1, size):
        for left in range(size - width):
            right = left + width
            best, where = -np.inf, left
            for split in range(left, right):
                value = whole[left, split] + whole[right, split + 1]
                if value > best:
                    best, where = value, split
            for head, end in ((left, right), (right, left)):
                arc[head, end], arc_split[head, end] = best + scores[end, head], where
                whole[head, end] = -np.inf
                for child in range(left, right + 1):
                    value = arc[head, child] + whole[child, end]
                    if child != head and value > whole[head, end]:
                        whole[head, end], whole_split[head, end] = value, child

    root = int(np.argmax(whole[:, 0] + whole[:, size - 1] + np.diag(scores)))
    heads = np.full(size, root)
    pending = [(root, 0), (root, size - 1)]
    while pending:
        head, end = pending.pop()
        if head != end:
            child = whole_split[head, end]
            heads[child], split = head, arc_split[head, child]
            pending.append((child, end))
            pending.append((min(head, child), split))
            pending.append((max(head, child), split + 1))
    return heads
