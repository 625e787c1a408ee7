"""The grammar as it is stored: flat rules, and how often each word used them."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple

from msgspec import Struct

from semgraft.graph import Pairs
from semgraft.parsers.logical.lexicon import Lexicon, WordClass

HEAD = ""
"""The head word's place among a rule's symbols. No function word is empty."""
SENTENCE = ""
"""The type, and the head class, of the rules for a whole sentence."""

Absence = Literal["gap", "control"]
Side = Literal["left", "right"]


class Slot(NamedTuple):
    """A place for any phrase of one type."""

    role: str
    type: str
    inverse: bool = False
    """The edge runs from the phrase to the head."""
    binds: str = ""
    """The phrase has a gap of this type, which the head or the sentence's filler fills."""
    lacks: str = ""
    """The phrase lacks this role, which is filled by the head's role `shares`."""
    shares: str = ""
    is_filler: bool = False
    only: Absence | None = None
    """Seen only as a gap or under control, so its place in the rule is unknown."""


Symbols = tuple[str | Slot, ...]


class Rule(NamedTuple):
    """One head with its slots and function words, in order."""

    type: str
    head_class: str
    properties: Pairs
    symbols: Symbols

    @property
    def slots(self) -> list[Slot]:
        return [symbol for symbol in self.symbols if isinstance(symbol, Slot)]


class RuleCounts(Struct):
    total: int = 0
    gap: dict[str, int] = {}
    """How often each role was the gap."""
    control: dict[str, int] = {}


class Grammar(Struct, frozen=True):
    lexicon: Lexicon
    rules: list[Rule]
    counts: list[RuleCounts]
    vanishing: list[tuple[Absence, Side]]
    """The sides on which a function word may go missing along with its slot."""
    word_rules: dict[str, dict[str, dict[int, float]]]
    """Head class, then word, then rule number, to count."""
    word_roles: dict[str, dict[str, dict[str, float]]]


def class_name(word_class: WordClass, stands_in: bool) -> str:
    return f"{word_class.sort} stand-in" if stands_in else str(word_class)


@lru_cache(maxsize=1 << 14)
def without(symbols: Symbols, slot: Slot, marker: Side | None = None) -> Symbols | None:
    """The symbols less one slot, and less the function word on its `marker` side if asked."""
    start = symbols.index(slot)
    end = start + 1
    if marker is not None:
        beside = start - 1 if marker == "left" else end
        if not 0 <= beside < len(symbols) or not symbols[beside]:
            return None
        if isinstance(symbols[beside], Slot):
            return None
        start, end = min(start, beside), max(end, beside + 1)
    return symbols[:start] + symbols[end:]
