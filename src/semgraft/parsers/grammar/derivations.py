"""A derivation, and the cues that each of its phrases shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from semgraft.parsers.grammar.productions import Production
from semgraft.parsers.grammar.rules import (
    HEAD,
    NO_SLOT,
    Slot,
    Symbols,
    words_of,
)
from semgraft.parsers.grammar.weights import Word


class Derivation(NamedTuple):
    production: Production
    word: Word
    position: int
    """The head's token, or -1 for a whole sentence or a part."""
    ends: tuple[int, ...]
    """The lattice state after each of the production's symbols."""
    children: tuple[Derivation, ...]
    """What fills its slots, and then its runs. A run is a part, which may hold the next."""
    runs: tuple[int, ...] = ()
    """The boundary at which each run stands."""

    def parts(self) -> list[tuple[int, Derivation]]:
        """Each part with its boundary, from left to right."""
        found = []
        for boundary, part in zip(self.runs, self.children[-len(self.runs) :], strict=False):
            found.append((boundary, part))
            while part.runs:
                found.append((boundary, part := part.children[-1]))
        return found

    def holders(self) -> list[Derivation]:
        """Itself and its parts."""
        return [self, *(part for _, part in self.parts())]

    def dependents(self) -> list[tuple[Symbols, int, Derivation]]:
        """Each phrase below, in the order of its slot: the symbols that hold it, and where."""
        holders = [(-1, self), *self.parts()] if self.runs else [(-1, self)]
        found = [
            (at if boundary < 0 else boundary - 0.5, (holder.production.symbols, at, child))
            for boundary, holder in holders
            for at, child in zip(holder.production.places, holder.children, strict=False)
        ]
        return [each for _, each in sorted(found, key=lambda pair: pair[0])]


class Context(NamedTuple):
    """Where a phrase stands."""

    symbols: Symbols = (NO_SLOT,)
    at: int = 0
    """Its slot's place among the `symbols` of the rule or part above."""
    above: Derivation | None = None
    ends: tuple[str, str] = ("", "")
    """The punctuation around the sentence, for its main phrase."""

    @property
    def slot(self) -> Slot:
        return cast(Slot, self.symbols[self.at])


def walk(
    pieces: Sequence[Derivation], ends: tuple[str, str] = ("", "")
) -> Iterator[tuple[int, Context, Derivation]]:
    """Each phrase from the top down and left to right, with its depth."""
    pending = [(0, Context(), piece) for piece in reversed(pieces)]
    while pending:
        depth, _, phrase = found = pending.pop()
        yield found
        around = ends if phrase.position < 0 else ("", "")
        for symbols, at, child in reversed(phrase.dependents()):
            pending.append((depth + 1, Context(symbols, at, phrase, around), child))


def _beside(symbols: Symbols, at: int) -> list[str]:
    return words_of(symbols[max(at - 1, 0) : at] + symbols[at + 1 : at + 2])


def _helpers(phrase: Derivation) -> list[str]:
    """The function words of a phrase's parts, and the words of its operators."""
    found = []
    for _, part in phrase.parts():
        found += part.production.words
        for child in part.children[: len(part.production.places)]:
            if not child.production.places:
                found += [child.word.spelling, *child.production.words]
    return found


def form_cues(phrase: Derivation, context: Context) -> list[str]:
    """What the form of a head word may depend on."""
    symbols = phrase.production.symbols
    head, parts = symbols.index(HEAD), [part.production for _, part in phrase.parts()]
    return [
        f"role {context.slot.role}",
        f"after {' '.join(_beside(symbols[: head + 1], head))}",
        f"before {' '.join(_beside(symbols[head:], 0))}",
        f"with {' '.join(word for part in parts if not part.places for word in part.words)}",
        f"beside {' '.join(_beside(context.symbols, context.at))}",
        f"operator {any(each.scopes for part in parts for each in part.rule.slots)}",
    ]


def cues(phrase: Derivation, context: Context) -> set[str]:
    """What may add a node to a phrase. Cues from outside the phrase open with `in`."""
    production, slot, above = phrase.production, context.slot, context.above
    found = {f"word {phrase.word.spelling}", *(f"form {affix}" for affix in phrase.word.affixes)}
    found.update(f"with {word}" for word in production.words + _helpers(phrase))
    slots = (each for holder in phrase.holders() for each in holder.production.rule.slots)
    found.update(f"has {each.role}" for each in slots)
    found.update(f"in {mark}" for mark in context.ends if mark)
    found.update(f"in a slot beside {word}" for word in _beside(context.symbols, context.at))
    if above is not None:
        role = slot.role or "of a sentence"
        found.add("in the filler" if slot.is_filler else f"in the role {role}")
        found.update(f"in a phrase with {w}" for w in above.production.words + _helpers(above))
        found.update(f"in a phrase of the form {affix}" for affix in above.word.affixes)
        if slot.scopes:
            found.add(f"in a phrase of {above.word.spelling}")
    return found
