"""Scores over a forest: each phrase's total weight, and its best derivations, exactly."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import product
from operator import itemgetter
from typing import NamedTuple

from semgraft.parsers.grammar.chart import MAX_STEPS, Forest, Item, Lattice, TooAmbiguous
from semgraft.parsers.grammar.productions import Production
from semgraft.parsers.grammar.weights import Word

LOW_ATTACHMENT = 1e-9
"""Exact ties go to the parse with longer inner phrases, which reads the same in a mirror."""

_SCORE = itemgetter(0)


class Derivation(NamedTuple):
    production: Production
    word: Word
    position: int
    """The head's token, or -1 for a whole sentence."""
    cuts: tuple[int, ...]
    children: tuple[Derivation, ...]


Ranked = list[tuple[float, Derivation]]


class Cell:
    """A phrase's derivations that a head above cannot tell apart: one word, one role as the gap."""

    __slots__ = ("best", "gap_role", "total", "word")

    def __init__(self, word: Word, gap_role: str | None, total: float, best: Ranked) -> None:
        self.word, self.gap_role, self.total, self.best = word, gap_role, total, best


def log_add(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))


def rank(
    forest: Forest,
    goals: Iterable[Item],
    lattice: Lattice,
    words: Sequence[Sequence[Word]],
    sentence: Word,
    count: int,
) -> dict[Item, list[Cell]]:
    """The cells of the goals and of all below them, each with its `count` best derivations."""
    table: dict[Item, list[Cell]] = {}
    steps = 0
    for item in _bottom_up(forest, goals):
        cells: dict[tuple[Word, str | None], Cell] = {}
        tie = LOW_ATTACHMENT * (item[2] - item[1])
        for (_, head, slots, productions), cuts in forest[item]:
            below = [table[category, cuts[at], cuts[at + 1]] for at, category in slots]
            position = lattice.tokens[cuts[head + 1]] if head >= 0 else -1
            for word in words[position] if head >= 0 else (sentence,):
                for production, filled in productions:
                    weight = word.rules.get(production.number)
                    if weight is None:
                        continue
                    for children in product(*below):
                        steps += 1
                        own, filler, bound = weight + tie, word, None
                        gap_role = production.gap.role if production.gap else None
                        for slot, child in zip(filled, children, strict=True):
                            if slot.is_filler:
                                filler = child.word
                                continue
                            own += child.word.fit[slot.role]
                            if slot.binds:
                                bound = child.gap_role
                            elif child.gap_role is not None:
                                gap_role = child.gap_role
                        if bound is not None:
                            own += filler.fit[bound]
                        total, choices = _combine(own, children, count)
                        best = [
                            (score, Derivation(production, word, position, cuts, chosen))
                            for score, chosen in choices
                        ]
                        if cell := cells.get((word, gap_role)):
                            cell.total = log_add(cell.total, total)
                            cell.best = sorted(cell.best + best, key=_SCORE, reverse=True)[:count]
                        else:
                            cells[word, gap_role] = Cell(word, gap_role, total, best)
            if steps > MAX_STEPS:
                raise TooAmbiguous
        table[item] = list(cells.values())
    return table


def _combine(
    own: float, children: tuple[Cell, ...], count: int
) -> tuple[float, list[tuple[float, tuple[Derivation, ...]]]]:
    """The total weight of a phrase over these children, and the best choices of them."""
    total = own
    choices: list[tuple[float, tuple[Derivation, ...]]] = [(own, ())]
    for child in children:
        total += child.total
        choices = [(a + b, (*chosen, last)) for a, chosen in choices for b, last in child.best]
        if len(choices) > 1:
            choices = sorted(choices, key=_SCORE, reverse=True)[:count]
    return total, choices


def _bottom_up(forest: Forest, goals: Iterable[Item]) -> list[Item]:
    """The items that the goals are built from, each after its parts."""
    order: dict[Item, None] = {}
    pending = [(goal, False) for goal in goals]
    while pending:
        item, ready = pending.pop()
        if ready:
            order[item] = None
        elif item not in order:
            pending.append((item, True))
            for shape, cuts in forest[item]:
                for at, category in shape.slots:
                    pending.append(((category, cuts[at], cuts[at + 1]), False))
    return list(order)
