"""What both kinds of rule learn from and give back: sentences and targets as tokens."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from msgspec import Struct

from semgraft.text.tokens import tidy, words

Tokens = tuple[str, ...]

BRACKETS = ("(", ")")
COMMA = ","
_CLOSING_MARKS = frozenset(".?!…。？！؟।")
_UNSPACED = re.compile("([\u0e00-\u0eff\u3001-\u30ff\u3400-\u9fff\uff01\uff0c\uff1f])")
"""Thai, Lao, kana and Han characters, and the punctuation that goes with them."""
_NEARLY_ALL = 0.9


class Pair(NamedTuple):
    """A sentence's words and its target's tokens. A term's brackets and commas are tokens."""

    words: Tokens
    target: Tokens


class Step(NamedTuple):
    """One use of a rule, with the steps that fill its slots, in the order of their numbers."""

    source: Tokens
    target: Tokens
    words: Tokens
    fillers: tuple[Step, ...] = ()

    def walk(self, depth: int = 0) -> Iterator[tuple[int, Step]]:
        yield depth, self
        for filler in self.fillers:
            yield from filler.walk(depth + 1)


class Analysis(NamedTuple):
    target: Tokens
    probability: float
    derivation: Step
    guessed: Tokens = ()
    """Words that training never showed."""
    left_out: Tokens = ()
    """Words that had to be taken out of the sentence before any rules covered it."""


class RuleUse(Struct, frozen=True):
    source: Tokens
    target: Tokens
    count: int
    example: Tokens


class Grammar(Protocol):
    """Exact rules, or anchored ones."""

    def analyse(self, sentences: Sequence[Tokens], count: int) -> list[list[Analysis]]:
        """Up to `count` targets for each sentence, the likeliest first."""

    def files(self) -> dict[str, bytes]:
        """What to store."""


class Learned(NamedTuple):
    grammar: Grammar
    derivations: dict[Pair, Step]
    """How the rules derive the training pairs, where they can."""


def slot_name(number: int) -> str:
    return f"[{number + 1}]"


class Reader(Struct, frozen=True, dict=True):
    cased: frozenset[str]
    """The known words with capitals: those that a target spells just so. Others lose theirs."""
    known: frozenset[str]
    by_character: bool

    def read(self, sentence: str) -> Tokens:
        """A closing mark is left off, unless the training data gave it a meaning."""
        tokens = _tokens(sentence, self.by_character)
        while tokens and tokens[-1] in _CLOSING_MARKS and tokens[-1] not in self.known:
            tokens.pop()
        return tuple(map(self._spelled, tokens))

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {word.lower(): word for word in sorted(self.known)}

    def _spelled(self, word: str) -> str:
        """As in training, however it was typed. A new word keeps its capitals if names do."""
        new = word if self.cased else word.lower()
        return word if word in self.cased else self._by_lower_case.get(word.lower(), new)


def learn_reader(sentences: Sequence[str], targets: Sequence[Tokens]) -> Reader:
    unspaced = sum(" " not in text and bool(_UNSPACED.search(text)) for text in sentences)
    by_character = 2 * unspaced > len(sentences)
    cut = [_tokens(sentence, by_character) for sentence in sentences]
    seen = {word for tokens in cut for word in tokens}
    cased = {token for target in targets for token in target if token != token.lower()} & seen
    closers = Counter(tokens[-1] for tokens in cut if tokens and tokens[-1] in _CLOSING_MARKS)
    idle = {mark for mark, count in closers.items() if count >= _NEARLY_ALL * len(cut)}
    known = {word if word in cased else word.lower() for word in seen} - idle
    return Reader(frozenset(cased), frozenset(known), by_character)


def _tokens(sentence: str, by_character: bool) -> list[str]:
    tokens = words(tidy(_UNSPACED.sub(r" \1 ", sentence) if by_character else sentence))
    if tokens and len(tokens[-1]) > 1 and tokens[-1][-1] in _CLOSING_MARKS:
        tokens[-1:] = tokens[-1][:-1], tokens[-1][-1]
    return tokens
