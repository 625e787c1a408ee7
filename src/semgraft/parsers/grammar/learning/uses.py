"""Rules as they are seen in use, perhaps with a slot missing, and the full rules behind them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from semgraft.parsers.grammar.rules import Absence, Rule, Side, Slot, Symbols, slots_of, without

_MARKERS: tuple[Side | None, ...] = (None, "left", "right")

Vanished = tuple[tuple[Absence, Side], ...]


class Piece(NamedTuple):
    """Where a rule breaks in two, or where the second piece of the phrase in a `slot` stands."""

    boundary: int
    side: Side
    slot: Slot | None


class Use(NamedTuple):
    seen: Rule
    missing: tuple[tuple[Absence, Slot], ...] = ()
    pieces: tuple[Piece, ...] = ()

    def fixed_roles(self) -> Iterator[str]:
        """Roles that must stay in the rule: no part can be open, split or in a second piece."""
        yield from (slot.role for _, slot in self.missing)
        for boundary, side, slot in self.pieces:
            far = self.seen.symbols[:boundary] if side == "left" else self.seen.symbols[boundary:]
            yield from (each.role for each in ([slot] if slot else slots_of(far)))


class Inventory:
    """The full rules that a set of uses comes from, with their counts."""

    def __init__(self, uses: Counter[Use]) -> None:
        whole = Counter({use.seen: n for use, n in uses.items() if n and not use.missing})
        self._whole = [rule for rule, _ in whole.most_common()]
        self._sources: dict[Use, tuple[Rule, Vanished]] = {}
        self.counts = Counter[Rule]()
        for use, count in uses.items():
            if count:
                self.counts[self.source(use)[0]] += count

    def source(self, use: Use) -> tuple[Rule, Vanished]:
        """The rule behind a use, and the function words that went missing with its slots.

        A use that is part of no whole rule is a rule of its own.
        """
        if use not in self._sources:
            self._sources[use] = self._find(use) if use.missing else (use.seen, ())
        return self._sources[use]

    def _find(self, use: Use) -> tuple[Rule, Vanished]:
        missing, seen = use.missing, use.seen
        matches = [
            (rule, vanished)
            for rule in self._whole
            if rule[:3] == seen[:3]
            and (vanished := _reductions(rule.symbols, missing).get(seen.symbols)) is not None
        ]
        unplaced = tuple(slot._replace(only=absence) for absence, slot in missing)
        own = seen._replace(symbols=seen.symbols + unplaced), ()
        return min(matches, key=lambda match: len(match[1]), default=own)


@lru_cache(maxsize=1 << 14)
def _reductions(
    symbols: Symbols, missing: tuple[tuple[Absence, Slot], ...]
) -> dict[Symbols, Vanished]:
    return dict(reversed(list(_reduce(symbols, missing))))


def _reduce(
    symbols: Symbols, missing: tuple[tuple[Absence, Slot], ...]
) -> Iterator[tuple[Symbols, Vanished]]:
    if not missing:
        yield symbols, ()
        return
    absence, slot = missing[0]
    for marker in _MARKERS if slot in symbols else ():
        if (shorter := without(symbols, slot, marker)) is not None:
            for result, vanished in _reduce(shorter, missing[1:]):
                yield result, vanished + (((absence, marker),) if marker else ())
