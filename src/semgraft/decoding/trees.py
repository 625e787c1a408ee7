"""The best tree of a class, exactly.

`scores[d, h]` is the score of word `d` having the head `h`, and `scores[d, d]` that of its being
the root. A tree is each word's head, with the one root as its own.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semgraft.graph.crossing import has_crossing

CLASSES = ("projective", "mh4", "unrestricted")
"""Each holds the one before it."""

MH4_WORDS = 250
"""Its chart grows with the cube of the length, and its time with the fourth power."""

_BARRED = -1e9


def best_tree(scores: ArrayLike, kind: str) -> NDArray[np.int64]:
    finite = np.ascontiguousarray(np.fmax(np.asarray(scores, np.float64), _BARRED))
    heads = best_unrestricted(finite)
    # The best of all trees is also the best of any class that holds it, which spares most charts.
    if kind == "unrestricted" or is_projective(heads):
        return heads
    # The charts are compiled, and numba is slow to import.
    from semgraft.decoding.charts import best_mh4, best_projective

    return {"projective": best_projective, "mh4": best_mh4}[kind](finite)


def is_projective(heads: NDArray[np.int64]) -> bool:
    """Whether no two arcs cross, counting one from the left margin to the root."""
    arcs = enumerate(heads.tolist())
    return not has_crossing((-1 if head == word else head, word) for word, head in arcs)


def expresses(heads: NDArray[np.int64], kind: str) -> bool:
    """Whether a class holds this tree."""
    return bool((best_tree(np.eye(len(heads))[heads], kind) == heads).all())


def best_unrestricted(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """Any tree with one root (Chu and Liu 1965; Edmonds 1967), in quadratic time.

    This is not compiled: the shipped models need it, and must start at once.
    """
    heads: NDArray[np.int64] = scores.argmax(1)
    above = heads
    for _ in range(len(heads).bit_length()):
        above = above[above]
    # Each word's best head makes a tree in most sentences.
    is_tree = heads[above[0]] == above[0] and (above == above[0]).all()
    return heads if is_tree else _contract(scores)


def _contract(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """Follow best heads and contract each cycle into a group, until one group holds every word.

    Only then is a root chosen, so there is exactly one (Gabow and Tarjan 1984).
    """
    size = len(scores)
    # For each group and each word outside it: the gain of that word's best arc in, and its end.
    # The last column is for being the root.
    gain, enters = np.zeros((2 * size, size + 1)), np.zeros((2 * size, size + 1), np.int64)
    gain[:size, :size], gain[:size, size] = scores, scores.diagonal()
    enters[:size] = np.arange(size)[:, None]
    group_of, inside = np.arange(size), np.full(2 * size, -1)
    source, columns = [size] * (2 * size), np.arange(size + 1)
    path, groups = [0], size
    while (outside := group_of != path[-1]).any():
        group = path[-1]
        source[group] = int(np.where(outside, gain[group, :size], -np.inf).argmax())
        following = int(group_of[source[group]])
        if following not in path:
            path.append(following)
            continue
        start = path.index(following)
        cycle, path[start:] = path[start:], [groups]
        gains = gain[cycle] - gain[cycle, [source[member] for member in cycle]][:, None]
        best = gains.argmax(0)
        gain[groups], enters[groups] = gains[best, columns], enters[cycle][best, columns]
        inside[cycle] = groups
        group_of[inside[group_of] == groups] = groups
        groups += 1

    # A group's arc displaces that of every smaller group around the word that it enters.
    heads, displaced = np.zeros(size, np.int64), [False] * groups
    for group in range(groups - 1, -1, -1):
        if not displaced[group]:
            member = enters[group, source[group]]
            heads[member] = source[group] if source[group] < size else member
            while member != group:
                displaced[member] = True
                member = inside[member]
    return heads
