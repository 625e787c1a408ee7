"""From a word to the open part of a label or property: `ate` to `eat`, `cats` to `cat`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct

_ENDING = 4

Rule = tuple[bool, int, str]
"""Whether to lower the case, how many characters to drop from the end, and what to add."""


class Speller(Struct, frozen=True):
    """A slot is a place to fill, such as the lemma of `_*_v_1`. A family's slots inflect alike."""

    seen: dict[str, dict[str, str]]
    """For a slot or a family: each form's usual value."""
    rules: dict[str, dict[str, list[Rule]]]
    """For a family: the rules of each ending, commonest first."""
    values: dict[str, set[str]]
    """Everything that has filled a slot."""

    @classmethod
    def learn(cls, fillings: Iterable[tuple[str, str, str, str]]) -> Speller:
        """From `(slot, family, form, value)`."""
        seen = defaultdict[str, dict[str, Counter[str]]](lambda: defaultdict(Counter))
        rules = defaultdict[str, dict[str, Counter[Rule]]](lambda: defaultdict(Counter))
        values = defaultdict[str, set[str]](set)
        for (slot, family, form, value), count in Counter(fillings).items():
            for key in {slot, family}:
                seen[key][form][value] += count
            values[slot].add(value)
            rule = _rule(form, value)
            # A rule must keep some of its word, and is for endings that hold all that it drops.
            for size in range(rule[1], _ENDING + 1 if rule[1] < len(form) else 0):
                rules[family][_ending(form, size)][rule] += 1
        return cls(
            {key: {f: c.most_common(1)[0][0] for f, c in own.items()} for key, own in seen.items()},
            {
                family: {end: [rule for rule, _ in c.most_common(4)] for end, c in own.items()}
                for family, own in rules.items()
            },
            dict(values),
        )

    def spell(self, slot: str, family: str, form: str) -> str:
        if form in self.seen[slot]:
            return self.seen[slot][form]
        known, rules = self.seen[family], self.rules.get(family, {})
        guesses = [known[form]] if form in known else []
        for size in range(min(_ENDING, len(form)), -1, -1):
            for lower, dropped, added in rules.get(_ending(form, size), ()):
                guesses.append((form.lower() if lower else form)[: len(form) - dropped] + added)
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
