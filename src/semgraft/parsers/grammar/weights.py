"""How likely each word is to head each rule and to play each role.

A word's own counts are smoothed towards those of words that behave like it, so that a verb seen
only in the passive has an active.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Generic, TypeVar

from semgraft.parsers.grammar.rules import SENTENCE, Grammar, Rule, class_name
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.logical.lexicon import Reading
from semgraft.text.tokens import is_word

_FROM_ALL_WORDS = 0.02
"""The part of what a word borrows that comes from its whole class, so nothing is impossible."""
_RECOMBINED = math.log(1e-3)
_GUESSED = math.log(1e-4)
_CACHED_WORDS = 1 << 15

Event = TypeVar("Event", bound=Hashable)


class SmoothedCounts(Generic[Event]):
    """P(event | word) for one class of words, with similarity-based smoothing."""

    def __init__(self, words: Mapping[str, Mapping[Event, float]], smoothing: float) -> None:
        self.words, self.smoothing = words, smoothing
        self.overall: dict[Event, float] = {}
        self.along_with: dict[Event, dict[Event, float]] = {}
        for counts in words.values():
            shares, total = _shares(counts), sum(counts.values())
            # A word seen once says nothing about what goes with what.
            evidence = max(total - 1, 0) / (total + 1)
            for event, share in shares.items():
                self.overall[event] = self.overall.get(event, 0) + share / len(words)
                row = self.along_with.setdefault(event, {})
                for other, other_share in shares.items() if evidence else ():
                    row[other] = row.get(other, 0) + evidence * share * other_share

    def of(self, word: str) -> dict[Event, float]:
        counts = self.words.get(word)
        if not counts:
            return self.overall
        borrowed = {event: _FROM_ALL_WORDS * share for event, share in self.overall.items()}
        for event, share in _shares(counts).items():
            for other, chance in (_shares(self.along_with[event]) or self.overall).items():
                borrowed[other] += (1 - _FROM_ALL_WORDS) * share * chance
        return _shares({e: counts.get(e, 0) + self.smoothing * b for e, b in borrowed.items()})


def _shares(counts: Mapping[Event, float]) -> dict[Event, float]:
    total = math.fsum(counts.values())
    return {event: count / total for event, count in counts.items() if count > 0}


class Word:
    """One reading of a word, with its log-weights."""

    __slots__ = ("fit", "guessed", "head_class", "reading", "rules")

    def __init__(
        self,
        reading: Reading | None,
        head_class: str,
        rules: dict[int, float],
        fit: dict[str, float],
        guessed: bool = False,
    ) -> None:
        self.reading, self.head_class, self.guessed = reading, head_class, guessed
        self.rules = rules
        """log P(rule | word), by rule number. A rule that is absent is impossible."""
        self.fit = fit
        """log P(role | word) / P(role), which is log P(word | role) up to a constant."""


class Weights:
    def __init__(self, grammar: Grammar, settings: Settings, recombined: dict[Rule, float]) -> None:
        self.grammar, self.settings = grammar, settings
        self._rules = {
            c: SmoothedCounts(words, settings.smoothing) for c, words in grammar.word_rules.items()
        }
        # Roles are smoothed over all classes at once: names and nouns play the same ones.
        players = {
            f"{c} {w}": n for c, words in grammar.word_roles.items() for w, n in words.items()
        }
        self._roles = SmoothedCounts(players, settings.smoothing or 1.0)
        role_counts = Counter[str]()
        for counts in players.values():
            role_counts.update(counts)
        self._role_shares = _shares(role_counts)
        self._recombined: dict[str, dict[int, float]] = {}
        for number, (rule, share) in enumerate(recombined.items(), len(grammar.rules)):
            self._recombined.setdefault(rule.head_class, {})[number] = _RECOMBINED + math.log(share)
        totals = {
            number: counts.total
            for number, counts in enumerate(grammar.counts)
            if grammar.rules[number].type == SENTENCE
        }
        sentence_rules = {number: math.log(share) for number, share in _shares(totals).items()}
        self.sentence = Word(None, SENTENCE, sentence_rules, {})
        """Stands in as the head of a whole sentence."""
        self.readings = lru_cache(_CACHED_WORDS)(self._readings)

    def _readings(self, token: str) -> Sequence[Word]:
        word, lexicon = token.casefold(), self.grammar.lexicon
        if lexicon.knows(word) or not is_word(word) or not self.settings.guess_words:
            return [self._weigh(word, r, False, 0.0) for r in lexicon.readings.get(word, ())]
        relatives = lexicon.relatives(word)
        others = [g for g in lexicon.guesses(token) if all(g[1] != r[1] for r in relatives)]
        return [self._weigh(word, reading, True, 0.0) for reading in relatives] + [
            self._weigh(word, reading, True, _GUESSED) for reading in others
        ]

    def _weigh(self, word: str, reading: Reading, guessed: bool, penalty: float) -> Word:
        stands_in = word in self.grammar.lexicon.stand_ins
        head_class, key = (
            class_name(reading.word_class, stands_in),
            word if stands_in else reading.label,
        )
        chances = self._rules[head_class].of(key) if head_class in self._rules else {}
        rules = {number: math.log(chance) for number, chance in chances.items()}
        rules |= self._recombined.get(head_class, {})
        fit = dict.fromkeys(self._role_shares, 0.0)
        if self.settings.role_fit and f"{head_class} {key}" in self._roles.words:
            for role, chance in self._roles.of(f"{head_class} {key}").items():
                fit[role] = math.log(chance / self._role_shares[role])
        weighted = {number: weight + penalty for number, weight in rules.items()}
        return Word(reading, head_class, weighted, fit, guessed)
