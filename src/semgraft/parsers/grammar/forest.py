"""The phrases that the goals are built from, each after its parts, with their pieces paired.

A forest depends on the classes of a sentence's words, and not on the words themselves.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from semgraft.parsers.grammar.chart import MAX_STEPS, Chart, Match, Matches, Shape, TooAmbiguous

Phrase = tuple[int, ...]
"""A category's symbol, the states around its head's piece, and those around any second piece."""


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
