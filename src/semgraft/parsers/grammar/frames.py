"""Places within a rule: the sites between its symbols, and its slots left out or reordered."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain, permutations, product

from semgraft.parsers.grammar.rules import HEAD, Absence, Side, Slot, Symbols, slots_of, words_of

Markers = dict[str, Side]
Missing = tuple[tuple[Absence, Slot], ...]
Vanished = tuple[tuple[Absence, Side], ...]
"""The sides on which function words go missing along with their slots."""

SIDES: tuple[Side, Side] = ("left", "right")
_ANY: Vanished = tuple(product(("gap", "control"), SIDES))
_SITE_WEIGHTS = (None, math.log(0.1), 0.0)
_MOST_PERMUTED = 4


@lru_cache(maxsize=1 << 14)
def site(symbols: Symbols, boundary: int) -> tuple[str, str]:
    """The place before `symbols[boundary]`, by its two neighbours and its side of the head."""
    side = "left" if HEAD in symbols[boundary:] else "right"
    names = ["START", *map(_name, symbols), "END"]
    return f"{side}, after {names[boundary]}", f"{side}, before {names[boundary + 1]}"


def _name(symbol: str | Slot) -> str:
    return f"[{symbol.role}]" if isinstance(symbol, Slot) else symbol or "HEAD"


def site_weight(symbols: Symbols, boundary: int, seen: Collection[str]) -> float | None:
    """A log-weight, by how many of a site's neighbours were seen. None if neither was."""
    return _SITE_WEIGHTS[sum(neighbour in seen for neighbour in site(symbols, boundary))]


def missing_slots(gap: Slot | None, controlled: tuple[Slot, ...]) -> Missing:
    missing: Missing = (("gap", gap),) if gap else ()
    return (*missing, *(("control", slot) for slot in controlled))


@lru_cache(maxsize=1 << 14)
def reductions(
    symbols: Symbols, missing: Missing, allowed: Vanished = _ANY
) -> dict[Symbols, Vanished]:
    """What may be left of these symbols without the missing slots, and what vanished with them."""
    if not missing:
        return {symbols: ()}
    (absence, slot), found = missing[-1], dict[Symbols, Vanished]()
    for rest, vanished in reductions(symbols, missing[:-1], allowed).items():
        if slot in rest:
            at = rest.index(slot)
            found.setdefault(rest[:at] + rest[at + 1 :], vanished)
            for side, start, end in zip(SIDES, (max(at - 1, 0), at), (at + 1, at + 2), strict=True):
                if (absence, side) in allowed and not slot.only and words_of(rest[start:end]):
                    found.setdefault(rest[:start] + rest[end:], (*vanished, (absence, side)))
    return found


def units(symbols: Symbols, markers: Markers) -> list[Symbols]:
    """The head and each slot, each with its function words. Other words lean towards the head."""
    found: list[list[str | Slot]] = []
    waiting: list[str | Slot] = []
    for at, symbol in enumerate(symbols):
        towards_head = "right" if HEAD in symbols[at:] else "left"
        if isinstance(symbol, Slot) or symbol == HEAD:
            found.append([*waiting, symbol])
            waiting = []
        elif found and not waiting and markers.get(symbol, towards_head) == "left":
            found[-1].append(symbol)
        else:
            waiting.append(symbol)
    found[-1] += waiting
    return [tuple(unit) for unit in found]


def head_place(found: list[Symbols]) -> int:
    """The head's index among the units, or -1 if it is the last."""
    at = next(at for at, unit in enumerate(found) if HEAD in unit)
    return -1 if at == len(found) - 1 else at


def orders(found: list[Symbols], head_places: Collection[int] | None) -> Iterator[Symbols]:
    """Every order of these units that has the head in one of the places, or else anywhere."""
    if len(found) <= _MOST_PERMUTED + 1:
        for order in permutations(found):
            if head_places is None or head_place([*order]) in head_places:
                yield tuple(chain(*order))


def unmarked(found: list[Symbols], marked_types: Collection[str]) -> int:
    """How many slots only their place tells apart from another slot of the same type."""
    types = [s.type for unit in found if len(unit) == 1 for s in slots_of(unit)]
    return sum(types.count(type) > 1 for type in types if type not in marked_types)
