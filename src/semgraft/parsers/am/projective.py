"""The best projective well-typed tree, exactly, in time that grows with the fourth power.

A head collects its dependents on each side apart. A *half* is one side of a head, with its type
and the sources filled so far, out to some word. A *phrase* is a span with its head and the type
that it ends with. It is made of two halves that fill different sources.
"""

from __future__ import annotations

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.decoding import compiled
from semgraft.parsers.am.signature import IGNORED, ROOTED, Floats, Found, Ints, Scores, Signature

_WIDTHS_UNTIMED = 24
"""So narrow a chart is quick at any length, and is filled in one call."""


class _Chart(NamedTuple):
    types: Floats
    arcs: Floats
    """`[heads, dependents, links]`."""
    fills: Ints
    subsets: Ints
    link_term: Ints
    use_type: Ints
    use_bits: Ints
    use_term: Ints
    rows: Ints
    """`[words, types]`: the first of a head's rows in `halves`. The bits filled are added to it."""
    halves: Floats
    """`[end, row]`, where the end's place tells the side. A head's own place is both sides'."""
    back: NDArray[np.int16]
    """For each half: where it ended before its outermost dependent, that word, and its link."""
    starts: Ints
    """`[left, right]`: the span's first row in `phrases`, which has one for each head."""
    phrases: Floats
    """`[row, links]`."""


def best_projective(signature: Signature, scores: Scores, seconds: float) -> Found | None:
    """Raises `TimeoutError` after that many seconds of processor time."""
    size, links = len(scores.types), signature.link_operation
    heights = np.where(scores.types > -np.inf, signature.subsets, 0)
    widths = np.maximum(0, np.arange(1, size + 1) - np.arange(size)[:, None])
    chart = _Chart(
        scores.types,
        np.ascontiguousarray(scores.arcs.transpose(1, 0, 2)[:, :, links]),
        signature.fills,
        signature.subsets,
        signature.link_term,
        signature.use_type,
        signature.use_bits,
        signature.use_term,
        heights.cumsum().reshape(heights.shape) - heights,
        np.full((size, heights.sum()), -np.inf, np.float32),
        np.empty((size, heights.sum(), 3), np.int16),
        widths.cumsum().reshape(widths.shape) - widths,
        np.empty((widths.sum(), len(links)), np.float32),
    )
    _fill(chart, 0, min(size, _WIDTHS_UNTIMED))
    # The clock starts only now, so that compiling does not count.
    deadline = time.thread_time() + seconds
    for width in range(_WIDTHS_UNTIMED, size):
        if time.thread_time() > deadline:
            raise TimeoutError
        _fill(chart, width, width + 1)
    whole = chart.phrases[chart.starts[0, -1] :][:size, ROOTED] + chart.arcs.diagonal()[ROOTED]
    if whole.max() == -np.inf:
        return None
    types, heads, chosen = _trace(chart, int(whole.argmax()))
    return Found(float(whole.max()), types, heads, links[chosen])


@compiled
def _fill(chart: _Chart, narrowest: int, too_wide: int) -> None:
    size, phrases, link_term = len(chart.types), chart.phrases, chart.link_term
    best = np.empty(link_term.max() + 1, np.float32)
    how = np.empty((len(best), 3), np.int64)
    for width in range(narrowest, too_wide):
        for left in range(size - width):
            right = left + width
            _extend(chart, left, right)
            _extend(chart, right, left)
        for left in range(size - width):
            right = left + width
            for head in range(left, right + 1):
                _join(chart, left, head, right, best, how)
                row = chart.starts[left, right] + head - left
                for link in range(len(link_term)):
                    phrases[row, link] = best[link_term[link]]


@compiled
def _extend(chart: _Chart, head: int, end: int) -> None:
    """Fill the head's halves that reach `end`, by an ignored word or by a dependent's phrase."""
    halves, back, arcs, phrases = chart.halves, chart.back, chart.arcs, chart.phrases
    fills, subsets, rows, types = chart.fills, chart.subsets, chart.rows, chart.types
    links = fills.shape[1]
    if head == end:
        for own in range(len(subsets)):
            if types[head, own] > -np.inf:
                halves[end, rows[head, own]] = 0
        return
    step = 1 if end > head else -1
    gains, words = np.empty(links, np.float32), np.empty(links, np.int64)
    for before in range(head, end, step):
        left, right = min(before + step, end), max(before + step, end)
        gains[:] = -np.inf
        first = chart.starts[left, right] - left
        for word in range(left, right + 1):
            for link in range(ROOTED + 1, links):
                gain = phrases[first + word, link] + arcs[head, word, link]
                if gain > gains[link]:
                    gains[link], words[link] = gain, word
        if left == right:
            gains[IGNORED], words[IGNORED] = arcs[end, end, IGNORED], end
        for own in range(len(subsets)):
            if types[head, own] == -np.inf:
                continue
            row = rows[head, own]
            for link in range(links):
                bit = 0 if link == IGNORED else fills[own, link]
                if bit < 0 or gains[link] == -np.inf:
                    continue
                for bits in range(subsets[own]):
                    score, to = halves[before, row + bits] + gains[link], row + (bits | bit)
                    if not bits & bit and score > halves[end, to]:
                        halves[end, to] = score
                        back[end, to, 0], back[end, to, 1] = before, words[link]
                        back[end, to, 2] = link


@compiled
def _join(chart: _Chart, left: int, head: int, right: int, best: Floats, how: Ints) -> None:
    """For each ending: the best phrase's score, and its type with the bits of its two halves."""
    halves, types, rows = chart.halves, chart.types, chart.rows
    use_type, use_bits, use_term = chart.use_type, chart.use_bits, chart.use_term
    best[:] = -np.inf
    for use in range(1, len(use_type)):
        own, bits, term = use_type[use], use_bits[use], use_term[use]
        if types[head, own] == -np.inf:
            continue
        row, part = rows[head, own], bits
        while True:
            score = types[head, own] + halves[left, row + part] + halves[right, row + bits - part]
            if score > best[term]:
                best[term] = score
                how[term, 0], how[term, 1], how[term, 2] = own, part, bits - part
            if part == 0:
                break
            part = (part - 1) & bits


@compiled
def _trace(chart: _Chart, root: int) -> tuple[Ints, Ints, Ints]:
    size = len(chart.types)
    types, heads, links = np.full(size, -1), np.arange(size), np.full(size, IGNORED)
    best = np.empty(chart.link_term.max() + 1, np.float32)
    how = np.empty((len(best), 3), np.int64)
    links[root] = ROOTED
    pending = [(0, root, size - 1)]
    while pending:
        left, head, right = pending.pop()
        _join(chart, left, head, right, best, how)
        term = chart.link_term[links[head]]
        own = types[head] = how[term, 0]
        for end, bits, step in ((left, how[term, 1], -1), (right, how[term, 2], 1)):
            while end != head:
                pointer = chart.back[end, chart.rows[head, own] + bits]
                before, word, link = int(pointer[0]), int(pointer[1]), int(pointer[2])
                if link != IGNORED:
                    heads[word], links[word] = head, link
                    bits -= chart.fills[own, link]
                    pending.append((min(before + step, end), word + 0, max(before + step, end)))
                end = before
    return types, heads, links
