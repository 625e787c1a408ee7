"""The best tree of a class, exactly.

`scores[d, h]` is the score of word `d` having the head `h`, and `scores[d, d]` that of its being
the root. A tree is each word's head, with the one root as its own.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semgraft.decoding.spanning import best_unrestricted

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
    from semgraft.decoding.eisner import best_projective
    from semgraft.decoding.mh4 import best_mh4

    return {"projective": best_projective, "mh4": best_mh4}[kind](finite)


def is_projective(heads: NDArray[np.int64]) -> bool:
    """Whether no two arcs cross, counting one from the left margin to the root."""
    words = np.arange(len(heads))
    above = np.where(heads == words, -1, heads)
    left, right = np.minimum(words, above), np.maximum(words, above)
    return not ((left[:, None] < left) & (left < right[:, None]) & (right[:, None] < right)).any()


def expresses(heads: NDArray[np.int64], kind: str) -> bool:
    """Whether a class holds this tree."""
    return bool((best_tree(np.eye(len(heads))[heads], kind) == heads).all())
