"""Synchronous rules, and finding what they derive.

Both sides of a rule are strings with one character for each token and a digit for each slot, so
that matching and filling are string operations.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from semgraft.parsers.synchronous.pairs import BRACKETS, COMMA, Tokens, slot_name

SLOTS = "012345678"

_FIRST_CODE = 0x100


class Rule(NamedTuple):
    source: str
    """Its slots are numbered from the left. Each stands once here, and also in `target`."""
    target: str

    @property
    def slots(self) -> int:
        return sum(symbol in SLOTS for symbol in self.source)

    def fill(self, fillers: Sequence[str]) -> str:
        return self.target.translate(dict(enumerate(fillers, ord(SLOTS[0]))))


def renumbered(source: str, target: str) -> Rule:
    slots = "".join(symbol for symbol in source if symbol in SLOTS)
    table = str.maketrans(slots, SLOTS[: len(slots)])
    return Rule(source.translate(table), target.translate(table))


class Alphabet:
    """The character of each token. A word and a target token that are spelled alike share one."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(dict.fromkeys([*BRACKETS, COMMA, *tokens]))
        self._codes = {token: chr(code) for code, token in enumerate(self.tokens, _FIRST_CODE)}
        self._names = {code: token for token, code in self._codes.items()}
        self._names |= {slot: slot_name(number) for number, slot in enumerate(SLOTS)}

    def encode(self, tokens: Iterable[str | int]) -> str:
        return "".join(SLOTS[t] if isinstance(t, int) else self._codes[t] for t in tokens)

    def decode(self, text: str) -> tuple[str | int, ...]:
        return tuple(int(c) if c in SLOTS else self.tokens[ord(c) - _FIRST_CODE] for c in text)

    def spell(self, text: str) -> Tokens:
        return tuple(map(self._names.__getitem__, text))


OPEN, CLOSE, SEPARATOR = (Alphabet(()).encode([mark]) for mark in (*BRACKETS, COMMA))


def matches(pattern: str, text: str) -> Iterator[tuple[str, ...]]:
    """Each way in which a rule's source covers a text: what each slot then holds."""
    fixed = 0
    while fixed < len(pattern) and pattern[fixed] not in SLOTS:
        fixed += 1
    if fixed == len(pattern):
        if pattern == text:
            yield ()
    elif text.startswith(pattern[:fixed]):
        rest = pattern[fixed + 1 :]
        last = len(text) - len(rest)
        for end in range(fixed + 1 if rest else max(last, fixed + 1), last + 1):
            if not rest or rest[0] in SLOTS or rest[0] == text[end]:
                for others in matches(rest, text[end:]):
                    yield (text[fixed:end], *others)


class RuleSet:
    """Rules in the order of their arrival, indexed by what their sources hold."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._rules: dict[Rule, None] = {}
        self._whole: dict[str, list[Rule]] = defaultdict(list)
        self._by_ends: dict[tuple[str, str], list[tuple[Rule, frozenset[str]]]] = defaultdict(list)
        for rule in rules:
            self.add(rule)

    def __iter__(self) -> Iterator[Rule]:
        return iter(list(self._rules))

    def __contains__(self, rule: Rule) -> bool:
        return rule in self._rules

    def add(self, rule: Rule) -> None:
        if rule not in self._rules:
            self._rules[rule] = None
            if rule.slots:
                self._by_ends[_ends(rule)].append((rule, _words(rule)))
            else:
                self._whole[rule.source].append(rule)

    def remove(self, rule: Rule) -> None:
        del self._rules[rule]
        if rule.slots:
            self._by_ends[_ends(rule)].remove((rule, _words(rule)))
        else:
            self._whole[rule.source].remove(rule)

    def covering(self, text: str) -> Iterator[tuple[Rule, tuple[str, ...]]]:
        """The rules that can stand at the top of a text, with what their slots hold."""
        for rule in self._whole.get(text, ()):
            yield rule, ()
        held = set(text)
        for ends in product((text[0], ""), (text[-1], "")):
            for rule, words in self._by_ends.get(ends, ()):
                if words <= held:
                    for fillers in matches(rule.source, text):
                        yield rule, fillers


def _ends(rule: Rule) -> tuple[str, str]:
    return rule.source[0].strip(SLOTS), rule.source[-1].strip(SLOTS)


def _words(rule: Rule) -> frozenset[str]:
    return frozenset(rule.source).difference(SLOTS)


class Pieces:
    """The pieces of a goal's target that rules derive from each piece of its source."""

    def __init__(self, rules: RuleSet, goal: Rule, without: Rule | None = None) -> None:
        self.rules, self.goal, self.without = rules, goal, without
        self._found: dict[str, list[str]] = {slot: [slot] for slot in SLOTS}

    def of(self, text: str) -> list[str]:
        if text not in self._found:
            outputs = (
                rule.fill(filled)
                for rule, fillers in self.rules.covering(text)
                if rule != self.without
                for filled in product(*map(self.of, fillers))
            )
            self._found[text] = [o for o in dict.fromkeys(outputs) if o in self.goal.target]
        return self._found[text]

    def reach_goal(self) -> bool:
        return self.goal.target in self.of(self.goal.source)
