"""The phrases that the goals are built from, and each one's total weight and best derivations.

A forest depends on the classes of a sentence's words. Only its scores depend on the words.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from operator import itemgetter
from typing import NamedTuple

from semgraft.parsers.grammar.chart import MAX_STEPS, Chart, Match, Matches, Shape, TooAmbiguous
from semgraft.parsers.grammar.derivations import Derivation
from semgraft.parsers.grammar.weights import Weights, Word

Phrase = tuple[int, ...]
"""A category's symbol, the states around its head's piece, and those around any second piece."""
LOW_ATTACHMENT = 1e-9
"""Exact ties go to the parse with longer inner phrases, which reads the same in a mirror."""

_SCORE = itemgetter(0)

Ranked = list[tuple[float, Derivation]]


class Way(NamedTuple):
    shape: Shape
    ends: tuple[int, ...]
    """The state after each of the shape's symbols."""
    below: list[Phrase]
    """What fills its slots, and then its runs of parts."""
    runs: tuple[int, ...]
    """The boundary at which each run stands."""


class Forest(NamedTuple):
    goals: Sequence[Phrase]
    phrases: list[tuple[Phrase, int, list[Way]]]
    """From the bottom up, each with the number of states that it covers, or 0 for a run."""


def build_forest(chart: Chart, matches: Matches, goals: Sequence[Phrase]) -> Forest:
    ways: dict[Phrase, list[Way]] = {}
    order: dict[Phrase, int] = {}
    pending, steps = [(goal, False) for goal in goals], 0
    while pending:
        phrase, ready = pending.pop()
        if ready:
            length = sum(phrase[2::2]) - sum(phrase[1::2])
            order[phrase] = 0 if phrase[0] in chart.runs else length
        elif phrase not in ways:
            found = matches[phrase[0], phrase[1], phrase[2]]
            if len(phrase) > 3:
                far = matches[chart.far[phrase[0]], phrase[3], phrase[4]]
                steps += len(found) + len(far)
                ways[phrase] = list(_pair(found, far, far_first=phrase[3] < phrase[1]))
            else:
                ways[phrase] = [way for match in found if (way := _whole(match))]
            pending.append((phrase, True))
            pending += [(below, False) for way in ways[phrase] for below in way.below]
            steps += len(ways[phrase])
            if steps > MAX_STEPS:
                raise TooAmbiguous
    return Forest(goals, [(phrase, length, ways[phrase]) for phrase, length in order.items()])


def _whole(match: Match) -> Way | None:
    shape, cuts, runs = match
    if runs or shape.is_split:
        return _read([match])
    return Way(shape, cuts[1:], [(kind, cuts[at], cuts[at + 1]) for at, kind in shape.slots], ())


def _pair(near: list[Match], far: list[Match], far_first: bool) -> Iterator[Way]:
    by_shape: dict[int, list[Match]] = {}
    for match in far:
        by_shape.setdefault(id(match[0]), []).append(match)
    for match in near:
        for other in by_shape.get(id(match[0]), ()):
            if way := _read([other, match] if far_first else [match, other]):
                yield way


def _read(matches: list[Match]) -> Way | None:
    """Tell the steps that read a shape's symbols from those that read runs or a landed piece."""
    shape = matches[0][0]
    spans: list[tuple[int, int]] = []
    landed: dict[int, tuple[int, int]] = {}
    runs: list[Phrase] = []
    boundaries: list[int] = []
    for piece, (_, cuts, run_steps) in zip(shape.pieces, matches, strict=True):
        symbols, run_at = iter(piece), dict(run_steps)
        for step in range(len(cuts) - 1):
            span = cuts[step], cuts[step + 1]
            if step in run_at:
                if run_at[step] != shape.run:
                    return None
                runs.append((shape.run, *span))
                boundaries.append(len(spans))
            elif (symbol := next(symbols))[1]:
                landed[symbol[0]] = span
            else:
                spans.append(span)
    below = [(kind, *spans[at], *landed.get(at, ())) for at, kind in shape.slots]
    return Way(shape, tuple(end for _, end in spans), below + runs, tuple(boundaries))


@dataclass(slots=True)
class Cell:
    """A phrase's derivations that a head above cannot tell apart: one word, one role as the gap."""

    word: Word
    gap_role: str | None
    total: float
    best: Ranked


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
