"""Synchronous rules, what they derive, and the best derivations, by the slot that each rule fills.

Both sides of a rule are strings with one character for each token and a digit for each slot, so
that matching and filling are string operations.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import product
from math import log
from typing import NamedTuple

from numpy import logaddexp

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


Cover = tuple[Rule, tuple[str, ...]]
"""A rule that can stand at the top of a text, with what its slots then hold."""


class RuleSet:
    """Rules in the order of their arrival, indexed by what their sources hold."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._rules: dict[Rule, None] = {}
        self._whole: dict[str, list[Rule]] = defaultdict(list)
        self._by_ends: dict[tuple[str, str], list[tuple[Rule, frozenset[str]]]] = defaultdict(list)
        self._covers: dict[str, list[Cover]] = {}
        for rule in rules:
            self.add(rule)

    def __iter__(self) -> Iterator[Rule]:
        return iter(list(self._rules))

    def __contains__(self, rule: Rule) -> bool:
        return rule in self._rules

    def add(self, rule: Rule) -> None:
        if rule not in self._rules:
            self._rules[rule], self._covers = None, {}
            if rule.slots:
                self._by_ends[_ends(rule)].append((rule, _words(rule)))
            else:
                self._whole[rule.source].append(rule)

    def remove(self, rule: Rule) -> None:
        del self._rules[rule]
        self._covers = {}
        if rule.slots:
            self._by_ends[_ends(rule)].remove((rule, _words(rule)))
        else:
            self._whole[rule.source].remove(rule)

    def covering(self, text: str) -> list[Cover]:
        if text not in self._covers:
            self._covers[text] = [*self._cover(text)]
        return self._covers[text]

    def _cover(self, text: str) -> Iterator[Cover]:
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


MAX_TARGET = 100_000
"""Repeated slots multiply, so a short sentence could otherwise fill the memory."""

_ATOM, _ANYTHING = 1e-2, 1e-5
_FIRST_PASS_ROWS = 500
_MARGIN = 3
_CORRECTION_ROUNDS = 5

Slot = tuple[Rule, int] | None
"""None is the top of a derivation."""
Link = tuple[Slot, Rule]


class Derivation(NamedTuple):
    score: float
    rule: Rule
    text: str
    output: str
    fillers: tuple[Derivation, ...]

    def links(self, slot: Slot = None) -> Iterator[Link]:
        yield slot, self.rule
        for number, filler in enumerate(self.fillers):
            yield from filler.links((self.rule, number))


class Weights:
    """log P(rule | slot), plus corrections for mistakes.

    As in Witten and Bell's smoothing, a slot keeps some probability for rules that never filled
    it. That goes to the rules which fill the other slots where its own fillers stand.
    """

    def __init__(self, counts: Counter[Link], corrections: dict[Link, float] | None = None) -> None:
        self.counts, self.corrections = counts, corrections or {}
        self._fillers: dict[Slot, Counter[Rule]] = defaultdict(Counter)
        self._slots: dict[Rule, list[Slot]] = defaultdict(list)
        for (slot, rule), count in counts.items():
            self._fillers[slot][rule] = count
            if slot is not None:
                self._slots[rule].append(slot)
        self._known: dict[Link, float] = {}

    def __call__(self, slot: Slot, rule: Rule) -> float:
        link = slot, rule
        if link not in self._known:
            fillers = self._fillers[slot]
            kinds = len(fillers) or 1
            chance = fillers[rule] + kinds * self._by_analogy(fillers, rule)
            self._known[link] = log(chance / (fillers.total() + kinds))
        return self._known[link] + self.corrections.get(link, 0.0)

    def _by_analogy(self, fillers: Counter[Rule], rule: Rule) -> float:
        shared = sum(
            1 / (len(self._slots[other]) * len(self._fillers[slot]))
            for slot in self._slots[rule]
            for other in self._fillers[slot]
            if other in fillers
        )
        # A rule with no slots may stand wherever another such rule does.
        is_atom_among_atoms = not rule.slots and any(not other.slots for other in fillers)
        return shared / (len(fillers) or 1) + (_ATOM if is_atom_among_atoms else _ANYTHING)


class Search:
    """Keeps what it finds for each piece of text, so sentences that share pieces share the work."""

    def __init__(
        self, rules: RuleSet, weights: Weights, count: int = 1, target: str | None = None
    ) -> None:
        """With a `target`, only derivations of pieces of it are kept, and all of those."""
        self.rules, self.weights, self.count, self.target = rules, weights, count, target
        self._found: dict[str, list[Derivation]] = {}
        self._best: dict[tuple[Slot, str], list[Derivation]] = {}
        self._totals: dict[tuple[Slot, str], float] = {}

    def best(self, text: str, slot: Slot = None) -> list[Derivation]:
        """The best derivation of each of the best outputs."""
        if (slot, text) not in self._best:
            linked = (
                each._replace(score=each.score + self.weights(slot, each.rule))
                for each in self._derivations(text)
            )
            outputs: dict[str, Derivation] = {}
            for each in sorted(linked, key=lambda each: -each.score):
                outputs.setdefault(each.output, each)
            self._best[slot, text] = list(outputs.values())[: None if self.target else self.count]
        return self._best[slot, text]

    def total(self, text: str, slot: Slot = None) -> float:
        """The log of the summed weights of all derivations."""
        if (slot, text) not in self._totals:
            scores = [
                self.weights(slot, rule)
                + sum(self.total(t, (rule, n)) for n, t in enumerate(texts))
                for rule, texts in self.rules.covering(text)
            ]
            self._totals[slot, text] = float(logaddexp.reduce(scores))
        return self._totals[slot, text]

    def _derivations(self, text: str) -> list[Derivation]:
        if text not in self._found:
            self._found[text] = [
                Derivation(sum(each.score for each in fillers), rule, text, output, fillers)
                for rule, texts in self.rules.covering(text)
                for fillers in self._combinations(rule, texts)
                if len(output := rule.fill([each.output for each in fillers])) <= MAX_TARGET
                and (self.target is None or output in self.target)
            ]
        return self._found[text]

    def _combinations(self, rule: Rule, texts: Sequence[str]) -> Iterable[tuple[Derivation, ...]]:
        options = []
        for number, text in enumerate(texts):
            if not (found := self.best(text, (rule, number))):
                return []
            options.append(found)
        if self.target or self.count == 1:
            return product(*options)
        return nlargest(self.count, product(*options), lambda each: sum(f.score for f in each))


def fit_weights(rules: RuleSet, rows: Sequence[Rule]) -> Weights:
    """Count the links of each row's best derivation, then correct the mistakes that are left.

    Several derivations may give a row's target. A first pass of corrections finds the links that
    lead to wrong targets elsewhere, so that the derivations without them are the ones counted.
    """
    weights = Weights(Counter())
    _correct(rules, weights, rows[:_FIRST_PASS_ROWS])
    right = [found for row in rows if (found := derive(rules, weights, row))]
    weights = Weights(Counter(link for each in right for link in each.links()), weights.corrections)
    fewest, kept = len(rows) + 1, {}
    for _ in range(_CORRECTION_ROUNDS):
        search = Search(rules, weights)
        wrong = [each for each in right if search.best(each.text)[0].output != each.output]
        if len(wrong) < fewest:
            fewest, kept = len(wrong), weights.corrections.copy()
        if not wrong:
            break
        _correct(rules, weights, [Rule(each.text, each.output) for each in wrong])
    return Weights(weights.counts, kept)


def derive(rules: RuleSet, weights: Weights, row: Rule) -> Derivation | None:
    found = Search(rules, weights, target=row.target).best(row.source)
    return next((each for each in found if each.output == row.target), None)


def _correct(rules: RuleSet, weights: Weights, rows: Sequence[Rule]) -> None:
    """A perceptron's pass: each right derivation must lead the best wrong one by a margin."""
    for row in rows:
        best_two = Search(rules, weights, count=2).best(row.source)
        wrong = next((each for each in best_two if each.output != row.target), None)
        right = wrong and derive(rules, weights, row)
        if wrong and right and right.score < wrong.score + _MARGIN:
            for derivation, step in ((right, 1), (wrong, -1)):
                for link in derivation.links():
                    weights.corrections[link] = weights.corrections.get(link, 0.0) + step
