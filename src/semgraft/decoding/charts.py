"""The compiled charts: the best projective tree, and the best of the class MH4."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from semgraft.decoding import compiled


@compiled
def best_projective(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """Projective trees with one root, in cubic time (Eisner 1996).

    `whole[h, e]` is h with all that it heads as far as e; `arc[h, d]` ends in the arc to d.
    """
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


_Chart = NDArray[np.float64]


@compiled
def best_mh4(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """Mildly non-projective trees: the class MH4 (Gómez-Rodríguez, Carroll and Weir 2011).

    An item lists two to four words, between which every other word already has its head. Items
    that share an end word join, and an inner word leaves an item by taking one of the others as
    its head. Words count from 1 here, between two margins that head nothing.
    """
    end = len(scores) + 1
    arcs = np.full((end + 1, end + 1), -np.inf)
    for word in range(1, end):
        for head in range(1, end):
            arcs[word, head] = scores[word - 1, head - 1]
    two, three = np.zeros((end + 1, end + 1)), np.zeros((end + 1, end + 1, end + 1))
    middle = np.zeros((end + 1, end + 1), np.int64)
    for width in range(2, end + 1):
        for a in range(end + 1 - width):
            d = a + width
            two[a, d] = -np.inf
            for b in range(a + 1, d):
                three[a, b, d] = _best_three(two, three, arcs, a, b, d)[0]
                link = scores[b - 1, b - 1] if width == end else max(arcs[b, a], arcs[b, d])
                if three[a, b, d] + link > two[a, d]:
                    two[a, d], middle[a, d] = three[a, b, d] + link, b

    heads = np.zeros(end + 1, np.int64)
    pending = [(0, -1, end)]
    while pending:
        a, b, d = pending.pop()
        if b < 0:
            if d - a > 1:
                b = middle[a, d]
                heads[b] = b if d - a == end else a if arcs[b, a] >= arcs[b, d] else d
                pending.append((a, b, d))
            continue
        left = _best_three(two, three, arcs, a, b, d)[1]
        if left < 0:
            pending.extend([(a, -1, b), (b, -1, d)])
            continue
        heads[left] = a
        for head in (b, d):
            if arcs[left, head] > arcs[left, heads[left]]:
                heads[left] = head
        b, c = min(b, left), max(b, left)
        if two[a, b] + three[b, c, d] >= three[a, b, c] + two[c, d]:
            pending.extend([(a, -1, b), (b, c, d)])
        else:
            pending.extend([(a, b, c), (c, -1, d)])
    return heads[1:end] - 1


@compiled
def _best_three(
    two: _Chart, three: _Chart, arcs: _Chart, a: int, kept: int, d: int
) -> tuple[float, int]:
    """The item's score, and the fourth word that left it, or -1 if it is two items joined."""
    best, left = two[a, kept] + two[kept, d], -1
    for word in range(a + 1, d):
        if word != kept:
            b, c = min(word, kept), max(word, kept)
            value = max(two[a, b] + three[b, c, d], three[a, b, c] + two[c, d])
            value += max(arcs[word, a], arcs[word, kept], arcs[word, d])
            if value > best:
                best, left = value, word
    return best, left
