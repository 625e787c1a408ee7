"""Any tree with one root (Chu and Liu 1965; Edmonds 1967), in quadratic time."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from semgraft.decoding.compiling import compiled


@compiled
def best_unrestricted(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """Follow best heads and contract each cycle into a group, until one group holds every word.

    Only then is a root chosen, so there is exactly one (Gabow and Tarjan 1984).
    """
    size = len(scores)
    # For each group and each word outside it: the gain of that word's best arc in, and its end.
    # The last column is for being the root.
    gain, enters = np.zeros((2 * size, size + 1)), np.zeros((2 * size, size + 1), np.int64)
    for word in range(size):
        for head in range(size + 1):
            gain[word, head], enters[word, head] = scores[word, head if head < size else word], word
    group_of, inside = np.arange(size), np.full(2 * size, -1)
    source, on_path = np.full(2 * size, size), np.zeros(2 * size, np.bool_)
    path, groups = [0], size
    while True:
        group = path[-1]
        on_path[group], best = True, -np.inf
        for head in range(size):
            if group_of[head] != group and gain[group, head] > best:
                best, source[group] = gain[group, head], head
        if source[group] == size:
            break
        following = group_of[source[group]]
        if not on_path[following]:
            path.append(following)
            continue
        member = -1
        while member != following:
            member = path.pop()
            inside[member] = groups
            for head in range(size + 1):
                value = gain[member, head] - gain[member, source[member]]
                if member == group or value > gain[groups, head]:
                    gain[groups, head], enters[groups, head] = value, enters[member, head]
        for word in range(size):
            if inside[group_of[word]] == groups:
                group_of[word] = groups
        path.append(groups)
        groups += 1

    # A group's arc displaces that of every smaller group around the word that it enters.
    heads, displaced = np.zeros(size, np.int64), np.zeros(groups, np.bool_)
    for group in range(groups - 1, -1, -1):
        if not displaced[group]:
            member = enters[group, source[group]]
            heads[member] = source[group] if source[group] < size else member
            while member != group:
                displaced[member] = True
                member = inside[member]
    return heads
