"""Whether arcs cross, drawn above their sentence. A top hangs from the margin, at -1."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Arc = tuple[int, int]
"""The positions of an arc's two ends, in either order."""


def crossing_pairs(arcs: Sequence[Arc]) -> NDArray[np.bool_]:
    """[arcs, arcs]: whether the two interleave. Arcs that share an end do not."""
    left, right = np.sort(np.array(arcs, int).reshape(-1, 2), 1).T
    before = (left[:, None] < left) & (left < right[:, None]) & (right[:, None] < right)
    either: NDArray[np.bool_] = before | before.T
    return either


def has_crossing(arcs: Iterable[Arc]) -> bool:
    """`crossing_pairs(arcs).any()`, by a stack, in time near linear."""
    still_open: list[int] = []
    for left, right in sorted((sorted(arc) for arc in arcs), key=lambda p: (p[0], -p[1])):
        while still_open and still_open[-1] <= left:
            still_open.pop()
        if still_open and still_open[-1] < right:
            return True
        still_open.append(right)
    return False


def count_crossings(arcs: Sequence[Arc], others: Sequence[Arc] = ()) -> int:
    """How often `arcs` cross each other or `others`. For a few arcs, this beats NumPy."""
    spans = [(min(arc), max(arc)) for arc in (*arcs, *others)]
    return sum(
        a < c < b < d or c < a < d < b
        for number, (a, b) in enumerate(spans[: len(arcs)])
        for c, d in spans[number + 1 :]
    )
