"""Affixes and articles that predict a phrase's role, or choose among rules that look alike."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple, TypeVar

from semgraft.parsers.grammar.rules import Rule, Slot
from semgraft.parsers.grammar.weights import article_mark, find_articles

_PREDICTS_ROLES = 0.35
_PREDICTS_RULES = 0.6
_UNSEEN = 0.05
_PRIORS = (1, 8, 100)

Event = TypeVar("Event", bound=Hashable)


class Form(NamedTuple):
    """One use of a word."""

    affix: str
    is_regular: bool
    rule: int
    role: str


def explained_share(pairs: Counter[tuple[str, Event]]) -> float:
    """The part of the second item's entropy that knowing the first removes."""
    marks, events = Counter[str](), Counter[Event]()
    for (mark, event), count in pairs.items():
        marks[mark] += count
        events[event] += count

    def entropy(counts: Iterable[int]) -> float:
        return -math.fsum(count * math.log(count / pairs.total()) for count in counts)

    if len(events) < 2:
        return 0.0
    return 1 - (entropy(pairs.values()) - entropy(marks.values())) / entropy(events.values())


def find_marks(
    forms: Counter[Form], rules: list[Rule], clause_type: str, inherited: Collection[str]
) -> dict[str, dict[str, dict[str, int]]]:
    """A conjunct has the case of its conjunction, so its `inherited` role is no evidence."""
    articles = find_articles(rules)
    seen: dict[tuple[str, bool], Counter[tuple[str, str]]] = {}
    evidence: dict[tuple[str, bool], Counter[tuple[str, str]]] = {}
    for form, count in forms.items():
        rule = rules[form.rule]
        for is_affix in (True, False) if rule.type != clause_type else ():
            mark = form.affix if is_affix else article_mark(rule.symbols, articles)
            seen.setdefault((rule.type, is_affix), Counter())[mark, form.role] += count
            if form.role not in inherited and (form.is_regular or not is_affix):
                evidence.setdefault((rule.type, is_affix), Counter())[mark, form.role] += count
    marks: dict[str, dict[str, dict[str, int]]] = {}
    for key, pairs in evidence.items():
        if explained_share(pairs) >= _PREDICTS_ROLES:
            for (mark, role), count in sorted(seen[key].items()):
                marks.setdefault(key[0], {}).setdefault(mark, {})[role] = count
    return marks


def find_form_rules(forms: Counter[Form], rules: list[Rule]) -> dict[str, dict[int, float]]:
    """log P(rule | affix) / P(rule), among rules that differ only in roles or properties."""
    alike: dict[Hashable, Counter[Form]] = {}
    for form, count in forms.items():
        rule = rules[form.rule]
        look = rule.head_class, *(s.type if isinstance(s, Slot) else (s,) for s in rule.symbols)
        alike.setdefault(look, Counter())[form] += count
    weights: dict[str, dict[int, float]] = {}
    for found in alike.values():
        pairs, regular = Counter[tuple[str, int]](), Counter[tuple[str, int]]()
        affixes, numbers = Counter[str](), Counter[int]()
        for form, count in found.items():
            pairs[form.affix, form.rule] += count
            affixes[form.affix] += count
            numbers[form.rule] += count
            if form.is_regular:
                regular[form.affix, form.rule] += count
        for affix in sorted(affixes) if explained_share(regular) >= _PREDICTS_RULES else ():
            for number, count in sorted(numbers.items()):
                share = count / numbers.total()
                chance = (pairs[affix, number] + _UNSEEN * share) / (affixes[affix] + _UNSEEN)
                weights.setdefault(affix, {})[number] = round(math.log(chance / share), 4)
    return weights


def interchangeable(table: dict[str, dict[str, dict[Event, float]]]) -> list[str]:
    """The classes in which a word's own counts predict a held-out use worse than the class's do."""
    found = []
    for head_class, words in table.items():
        overall = sum(map(Counter, words.values()), Counter[Event]())
        shares = {event: count / overall.total() for event, count in overall.items()}
        held_out = [
            math.fsum(
                count
                * math.log((count - 1 + prior * shares[event]) / (sum(own.values()) - 1 + prior))
                for own in words.values()
                for event, count in own.items()
                if count >= 1
            )
            for prior in _PRIORS
        ]
        if len(words) > 2 and held_out[-1] > max(held_out[:-1]) + 1e-6:
            found.append(head_class)
    return found
