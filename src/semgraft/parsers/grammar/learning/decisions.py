"""Decision lists that say which wordless nodes a phrase brings, from the cues that it shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from semgraft.parsers.grammar.rules import Addition, Decision

_PURE = 0.9
_FROM_OUTSIDE = 0.7
"""A cue within the phrase is preferred to an equally good one around it."""
_FROM_ROLES = 0.1
"""In a small corpus, a role often goes with a tense by accident. A word seldom does."""
_FROM_ONE_WORD = 0.5
_LAST_RESORT = 0.3
"""A line for the outcome that the last line gives anyway may hide the lines after it."""

Outcome = tuple[Addition, ...]
Cases = Counter[tuple[frozenset[str], Outcome]]


class Seen(NamedTuple):
    type: str
    cues: frozenset[str]
    adds: Outcome


def learn_decisions(seen: Sequence[Seen]) -> dict[str, list[list[Decision]]]:
    found: dict[str, list[list[Decision]]] = {}
    for type in sorted({each.type for each in seen if each.adds}):
        own = [each for each in seen if each.type == type]
        found[type] = [
            _decision_list(Counter((e.cues, tuple(a for a in e.adds if a in rivals)) for e in own))
            for rivals in _rivals({each.adds for each in own})
        ]
    return found


def _rivals(outcomes: set[Outcome]) -> Iterator[set[Addition]]:
    """Sets of additions for which one list decides: a role's values that exclude each other."""
    additions = sorted({each for outcome in outcomes for each in outcome}, key=repr)
    groups: list[tuple[str, set[Addition]]] = []
    for addition in (each for each in additions if not each.scopes):
        beside = {other for outcome in outcomes if addition in outcome for other in outcome}
        group = next((g for role, g in groups if role == addition.role and not g & beside), None)
        if group is None:
            groups.append((addition.role, group := set()))
        group.add(addition)
    yield from (group for _, group in groups)
    if operators := {each for each in additions if each.scopes}:
        yield operators


def _decision_list(cases: Cases) -> list[Decision]:
    """Each line takes the cue that best covers what is left of one outcome.

    The last is for the outcome that has most different forms, since a new form may have it too.
    """
    forms = {(outcome, cue) for shown, outcome in cases for cue in shown if cue.startswith("form ")}
    variety = Counter(outcome for outcome, _ in forms)
    usual = max(_tally(cases)[0].most_common(), key=lambda counted: variety[counted[0]])[0]
    lines: list[Decision] = []
    while not lines or lines[-1].cues:
        cue, outcome = _best_cue(cases, usual)
        covered = Counter({case: n for case, n in cases.items() if not cue or cue[0] in case[0]})
        lines += _exceptions(covered, cue, outcome)
        lines.append(Decision(cue, outcome, sum(n for c, n in covered.items() if c[1] == outcome)))
        cases -= covered
    return lines


def _tally(cases: Cases) -> tuple[Counter[Outcome], Counter[str], Counter[tuple[str, Outcome]]]:
    outcomes, cues, both = Counter[Outcome](), Counter[str](), Counter[tuple[str, Outcome]]()
    for (shown, outcome), count in cases.items():
        outcomes[outcome] += count
        for cue in sorted(shown):
            cues[cue] += count
            both[cue, outcome] += count
    return outcomes, cues, both


def _trust(cue: str) -> float:
    if cue.startswith(("has ", "in the role ")):
        return _FROM_ROLES
    if cue.startswith("word "):
        return _FROM_ONE_WORD
    return _FROM_OUTSIDE if cue.startswith("in ") else 1


def _best_cue(cases: Cases, usual: Outcome) -> tuple[tuple[str, ...], Outcome]:
    """No cue at all, if only the `usual` outcome is left or no cue tells them apart."""
    outcomes, cues, both = _tally(cases)
    merits = {
        (cue, outcome): (count / (cues[cue] + 0.1)) ** 10
        * count
        / outcomes[outcome]
        * _trust(cue)
        * (_LAST_RESORT if outcome == usual else 1)
        for (cue, outcome), count in both.items()
        if count >= _PURE * cues[cue]
        if count > 1 or cue.startswith("word ")
    }
    if outcomes.keys() <= {usual} or not merits:
        return (), max(outcomes, key=outcomes.__getitem__, default=usual)
    cue, outcome = max(
        merits, key=lambda line: (merits[line], len(line[1]), line[0].startswith("with "))
    )
    return (cue,), outcome


def _exceptions(covered: Cases, cue: tuple[str, ...], usual: Outcome) -> list[Decision]:
    """Lines with a second cue, for the cases that a line would get wrong."""
    lines: list[Decision] = []
    while True:
        _, cues, both = _tally(covered)
        found = {key: n for key, n in both.items() if key[1] != usual and 1 < n == cues[key[0]]}
        if not found:
            return lines
        second, outcome = max(found, key=lambda key: found[key] * _trust(key[0]))
        lines.append(Decision((*cue, second), outcome, found[second, outcome]))
        covered = Counter({case: n for case, n in covered.items() if second not in case[0]})
