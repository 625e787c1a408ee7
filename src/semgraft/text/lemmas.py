"""Lemmas by analogy: a word changes as the known words with its longest ending do."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct

_ENDING = 4

Rule = tuple[bool, int, str]
"""Whether to lower the case, how many characters to drop from the end, and what to add."""


Rules = dict[str, list[Rule]]
"""The rules of each ending, commonest first."""


def learn_rules(uses: Iterable[tuple[str, Rule, range]], most: int | None = None) -> Rules:
    """Count each form's rule under its endings of the given sizes, and keep the `most` common."""
    counts = defaultdict[str, Counter[Rule]](Counter)
    for form, rule, sizes in uses:
        for size in sizes:
            counts[_ending(form, size)][rule] += 1
    return {ending: [rule for rule, _ in own.most_common(most)] for ending, own in counts.items()}


def guess_lemmas(rules: Rules, form: str, longest: int) -> list[str]:
    """What the rules make of a form, from its ending of `longest` characters down."""
    return [
        (form.lower() if lower else form)[: len(form) - dropped] + added
        for size in range(min(longest, len(form)), -1, -1)
        for lower, dropped, added in rules.get(_ending(form, size), ())
    ]


class Speller(Struct, frozen=True):
    """A slot is a place to fill, such as the lemma of `_*_v_1`. A family's slots inflect alike."""

    seen: dict[str, dict[str, str]]
    """For a slot or a family: each form's usual value."""
    rules: dict[str, Rules]
    """For each family."""
    values: dict[str, set[str]]
    """Everything that has filled a slot."""

    @classmethod
    def learn(cls, fillings: Iterable[tuple[str, str, str, str]]) -> Speller:
        """From `(slot, family, form, value)`."""
        seen = defaultdict[str, dict[str, Counter[str]]](lambda: defaultdict(Counter))
        uses = defaultdict[str, list[tuple[str, Rule, range]]](list)
        values = defaultdict[str, set[str]](set)
        for (slot, family, form, value), count in Counter(fillings).items():
            for key in {slot, family}:
                seen[key][form][value] += count
            values[slot].add(value)
            rule = _rule(form, value)
            # A rule must keep some of its word, and is for endings that hold all that it drops.
            if rule[1] < min(len(form), _ENDING + 1):
                uses[family].append((form, rule, range(rule[1], _ENDING + 1)))
        return cls(
            {key: {f: c.most_common(1)[0][0] for f, c in own.items()} for key, own in seen.items()},
            {family: learn_rules(own, most=4) for family, own in uses.items()},
            dict(values),
        )

    def spell(self, slot: str, family: str, form: str) -> str:
        if form in self.seen[slot]:
            return self.seen[slot][form]
        known = [self.seen[family].get(form, "")]
        guesses = known + guess_lemmas(self.rules.get(family, {}), form, _ENDING)
        guesses = [guess for guess in guesses if guess] or [form]
        return next((guess for guess in guesses if guess in self.values[slot]), guesses[0])


def shared_start(first: str, second: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _ending(form: str, size: int) -> str:
    return form[max(0, len(form) - size) :].lower()


def _rule(form: str, value: str) -> Rule:
    lower = value == value.lower() and value != value.upper()
    kept = shared_start(form.lower() if lower else form, value)
    return lower, len(form) - kept, value[kept:]
