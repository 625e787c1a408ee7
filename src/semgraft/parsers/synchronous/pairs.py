"""What both kinds of rule learn from, and what they give back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

Tokens = tuple[str, ...]

BRACKETS = ("(", ")")
COMMA = ","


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
