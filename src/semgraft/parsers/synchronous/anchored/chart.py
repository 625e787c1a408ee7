"""Inside, outside and sampling for a binary context-free grammar whose weights vary by place.

A grammar is a table with one row for each rule. A rule's weight is `bias[rule]` times
`weights[column, place]`, where the place is that of the word which it reads, of its split, or of
its start. Rules that read nothing must come after those that build their child. A chart is
`[width, nonterminal, start]`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from semgraft.decoding import compiled

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

WORD, WORD_FIRST, WORD_LAST, TWO, ONE = range(5)
"""The shapes of rules: A -> word, A -> word B, A -> B word, A -> B C and A -> B."""

SHAPE, HEAD, CHILD, SECOND, COLUMN = range(5)
"""The fields of a rule."""


@compiled
def inside(rules: Ints, bias: Floats, weights: Floats, best: bool) -> Floats:
    """The sum of the weights of each span's derivations, or the `best` of them."""
    length = weights.shape[1]
    chart = np.zeros((length + 1, rules[:, HEAD:COLUMN].max() + 1, length))
    for width in range(1, length + 1):
        for rule in range(len(rules)):
            shape, head, child = rules[rule, SHAPE], rules[rule, HEAD], rules[rule, CHILD]
            second, column = rules[rule, SECOND], rules[rule, COLUMN]
            low, high, child_width, shift, offset = _reach(shape, width)
            for split in range(low, high):
                for start in range(length - width + 1):
                    value = bias[rule] * weights[column, start + offset + split]
                    if shape == TWO:
                        value *= chart[split, child, start]
                        value *= chart[width - split, second, start + split]
                    elif shape != WORD:
                        value *= chart[child_width, child, start + shift]
                    so_far = chart[width, head, start]
                    chart[width, head, start] = max(so_far, value) if best else so_far + value
    return chart


@compiled
def _reach(shape: int, width: int) -> tuple[int, int, int, int, int]:
    """A rule's range of splits, its only child's width and offset, and its weight's offset."""
    if shape == ONE:
        return 0, 1, width, 0, 0
    if shape == WORD_FIRST:
        return 0, 1, width - 1, 1, 0
    if shape == WORD_LAST:
        return 0, 1, width - 1, 0, width - 1
    if shape == TWO:
        return 1, width, 0, 0, 0
    return 0, int(width == 1), 0, 0, 0


@compiled
def expected_uses(
    rules: Ints, bias: Floats, weights: Floats, chart: Floats, top: int
) -> tuple[Floats, Floats]:
    """How often each rule, and each column at each place, is expected in a derivation."""
    length = weights.shape[1]
    outside = np.zeros_like(chart)
    outside[length, top, 0] = 1 / chart[length, top, 0]
    rule_uses, column_uses = np.zeros_like(bias), np.zeros_like(weights)
    for width in range(length, 0, -1):
        for rule in range(len(rules) - 1, -1, -1):
            shape, head, child = rules[rule, SHAPE], rules[rule, HEAD], rules[rule, CHILD]
            second, column = rules[rule, SECOND], rules[rule, COLUMN]
            low, high, child_width, shift, offset = _reach(shape, width)
            total = 0.0
            for split in range(low, high):
                for start in range(length - width + 1):
                    place = start + offset + split
                    value = outside[width, head, start] * bias[rule] * weights[column, place]
                    if shape == TWO:
                        left = chart[split, child, start]
                        right = chart[width - split, second, place]
                        outside[split, child, start] += value * right
                        outside[width - split, second, place] += value * left
                        value *= left * right
                    elif shape != WORD:
                        outside[child_width, child, start + shift] += value
                        value *= chart[child_width, child, start + shift]
                    total += value
                    column_uses[column, place] += value
            rule_uses[rule] += total
    return rule_uses, column_uses


@compiled
def trace(
    rules: Ints, bias: Floats, weights: Floats, chart: Floats, top: int, chances: Floats
) -> list[tuple[int, int]]:
    """The rules of one derivation with their places, parents first and then left to right.

    With no `chances` it is the best one. Otherwise they are uniform numbers that draw a sample.
    """
    steps: list[tuple[int, int]] = []
    stack = [(top, 0, weights.shape[1])]
    while stack:
        head, start, width = stack.pop()
        wanted = chart[width, head, start]
        if len(chances):
            wanted *= chances[len(steps) % len(chances)]
        chosen, chosen_split, reached = -1, 0, 0.0
        for rule in range(len(rules)):
            if rules[rule, HEAD] != head:
                continue
            shape, child = rules[rule, SHAPE], rules[rule, CHILD]
            low, high, child_width, shift, offset = _reach(shape, width)
            for split in range(low, high):
                value = bias[rule] * weights[rules[rule, COLUMN], start + offset + split]
                if shape == TWO:
                    value *= chart[split, child, start]
                    value *= chart[width - split, rules[rule, SECOND], start + split]
                elif shape != WORD:
                    value *= chart[child_width, child, start + shift]
                if value > 0 and (chosen < 0 or reached < wanted):
                    chosen, chosen_split = rule, split
                    reached = reached + value if len(chances) else value
        shape, child = rules[chosen, SHAPE], rules[chosen, CHILD]
        _, _, child_width, shift, offset = _reach(shape, width)
        steps.append((chosen, start + offset + chosen_split))
        if shape == TWO:
            stack.append((rules[chosen, SECOND], start + chosen_split, width - chosen_split))
            stack.append((child, start, chosen_split))
        elif shape != WORD:
            stack.append((child, start + shift, child_width))
    return steps
