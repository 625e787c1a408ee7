"""Scores over a forest: each phrase's total weight, and its best derivations, exactly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from operator import itemgetter

from semgraft.parsers.grammar.chart import MAX_STEPS, TooAmbiguous
from semgraft.parsers.grammar.derivations import Derivation
from semgraft.parsers.grammar.forest import Forest, Phrase
from semgraft.parsers.grammar.weights import Weights, Word

LOW_ATTACHMENT = 1e-9
"""Exact ties go to the parse with longer inner phrases, which reads the same in a mirror."""

_SCORE = itemgetter(0)

Ranked = list[tuple[float, Derivation]]


class Cell:
    """A phrase's derivations that a head above cannot tell apart: one word, one role as the gap."""

    __slots__ = ("best", "gap_role", "total", "word")

    def __init__(self, word: Word, gap_role: str | None, total: float, best: Ranked) -> None:
        self.word, self.gap_role, self.total, self.best = word, gap_role, total, best


def log_add(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))


def rank(
    forest: Forest, tokens: list[int], words: Sequence[Sequence[Word]], weights: Weights, count: int
) -> dict[Phrase, list[Cell]]:
    """The cells of each phrase of the forest, each with its `count` best derivations.

    `tokens` gives the token that leads into each state, and `words` each token's readings.
    """
    table: dict[Phrase, list[Cell]] = {}
    steps, tagged = 0, weights.has_tags
    for phrase, length, ways in forest.phrases:
        cells: dict[tuple[Word, str | None], Cell] = {}
        tie = LOW_ATTACHMENT * length
        headless = (weights.sentence if length else weights.run,)
        for shape, ends, below, runs in ways:
            options = [table[each] for each in below]
            position = tokens[ends[shape.head]] if shape.head >= 0 else -1
            for word in words[position] if position >= 0 else headless:
                for production, filled in shape.productions:
                    weight = word.rules.get(production.number)
                    if weight is None:
                        continue
                    for children in product(*options):
                        steps += 1
                        own, seen_as = weight + production.weight + tie, word
                        fit, bound, wanted = word.gap_fit, None, ""
                        gap_role = production.gap.role if production.gap else None
                        for slot, child in zip(filled, children, strict=False):
                            if slot.is_filler:
                                fit, wanted = child.word.fit, slot.fills
                                continue
                            own += child.word.fit[slot.role]
                            if slot.binds:
                                bound = child.gap_role
                            elif child.gap_role is not None:
                                gap_role = child.gap_role
                        if bound is not None:
                            if wanted and wanted != bound:
                                continue
                            own += fit[bound]
                        if runs or tagged or not length:
                            held = tuple([child.word for child in children[len(filled) :]])
                            change, seen_as = weights.with_parts(word, production, runs, held)
                            if change is None:
                                continue
                            own += change
                        total, choices = _combine(own, children, count)
                        best = [
                            (score, Derivation(production, word, position, ends, chosen, runs))
                            for score, chosen in choices
                        ]
                        if cell := cells.get((seen_as, gap_role)):
                            cell.total = log_add(cell.total, total)
                            cell.best = sorted(cell.best + best, key=_SCORE, reverse=True)[:count]
                        else:
                            cells[seen_as, gap_role] = Cell(seen_as, gap_role, total, best)
            if steps > MAX_STEPS:
                raise TooAmbiguous
        table[phrase] = list(cells.values())
    return table


def _combine(
    own: float, children: tuple[Cell, ...], count: int
) -> tuple[float, list[tuple[float, tuple[Derivation, ...]]]]:
    """The total weight of a phrase over these children, and the best choices of them."""
    total = own
    if count == 1:
        chosen = []
        for child in children:
            score, derivation = child.best[0]
            own, total = own + score, total + child.total
            chosen.append(derivation)
        return total, [(own, tuple(chosen))]
    choices: list[tuple[float, tuple[Derivation, ...]]] = [(own, ())]
    for child in children:
        total += child.total
        choices = [(a + b, (*others, last)) for a, others in choices for b, last in child.best]
        choices = sorted(choices, key=_SCORE, reverse=True)[:count]
    return total, choices
