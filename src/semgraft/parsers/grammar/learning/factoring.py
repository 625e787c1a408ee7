"""From rules as they are seen in use to the full rules behind them, and their parts.

A part is what can be taken out of a rule and leave another, and so is learned only once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import product
from typing import NamedTuple

from semgraft.parsers.grammar.frames import Missing, Vanished, reductions
from semgraft.parsers.grammar.learning.tables import tally
from semgraft.parsers.grammar.rules import HEAD, SENTENCE, Rule, Side, Slot, Symbols, slots_of

_MOST_WORDS = 2
"""Function words on each side of a part's slot."""
_STACKED = 0.03
_LEAVES_A_RULE = 0.5
_MOSTLY = 0.75
_CONFUSING = 0.05

Unit = tuple[str, Symbols]
"""A type, and a stretch of one of its rules."""


class Piece(NamedTuple):
    """Where a rule breaks in two, or where the second piece of the phrase in a `slot` stands."""

    boundary: int
    side: Side
    slot: Slot | None


class Use(NamedTuple):
    seen: Rule
    missing: Missing = ()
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
        self.counts = tally((self.source(use)[0], n) for use, n in uses.items() if n)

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
            and (vanished := reductions(rule.symbols, missing).get(seen.symbols)) is not None
        ]
        unplaced = tuple(slot._replace(only=absence) for absence, slot in missing)
        own = seen._replace(symbols=seen.symbols + unplaced), ()
        return min(matches, key=lambda match: len(match[1]), default=own)


class Factored(NamedTuple):
    core: Rule
    parts: tuple[tuple[int, Symbols], ...]
    """Each with its boundary in the core."""
    boundaries: tuple[int, ...]
    """Where each boundary of the whole rule is in the core."""

    def less(self, start: int, end: int) -> Factored:
        def moved(boundary: int) -> int:
            return boundary if boundary <= start else max(start, boundary - end + start)

        symbols = self.core.symbols
        parts = [(moved(at), part) for at, part in self.parts] + [(start, symbols[start:end])]
        core = self.core._replace(symbols=symbols[:start] + symbols[end:])
        return Factored(core, tuple(parts), tuple(map(moved, self.boundaries)))


def _whole(rule: Rule) -> Factored:
    return Factored(rule, (), tuple(range(len(rule.symbols) + 1)))


def _confusions(rules: Counter[Symbols]) -> int:
    """How many uses are of a rule that differs from a commoner one only in its roles."""
    looks = Counter[tuple[object, ...]]()
    for symbols, count in rules.items():
        look = tuple((s.type,) if isinstance(s, Slot) else s for s in symbols)
        looks[look] = max(looks[look], count)
    return rules.total() - looks.total()


class Factoring:
    """Takes out one part at a time, the one that makes most rules the same first."""

    def __init__(
        self, uses: Counter[Use], core_roles: set[str], minor_types: Collection[str], on: bool
    ) -> None:
        self.counts = tally((use.seen, count) for use, count in uses.items())
        self.rules = {rule: _whole(rule) for rule in self.counts}
        self.fixed = {role for use in uses for role in use.fixed_roles()}
        self.core_roles = core_roles | self.fixed
        self.minor_types = minor_types
        self.stacked = self._stacked()
        while on and (unit := self._best(self._may_repeat)):
            self._take_out(unit)
        for rule in list(self.rules):
            for slot in (slot for slot in rule.slots if slot.wraps):
                self._take_out((rule.type, (slot,)))

    def loose_parts(self) -> dict[Rule, Factored]:
        """The cores factored further, by what is optional but was never seen to repeat."""
        further = self.rules
        self.rules = {each.core: _whole(each.core) for each in further.values()}
        while unit := self._best(self._is_optional):
            self._take_out(unit)
        self.rules, further = further, self.rules
        return further

    def _stacked(self) -> set[str]:
        """Roles that are seen twice in a rule, or beside another optional one."""
        uses, stacked = Counter[str](), Counter[str]()
        for rule, count in self.counts.items():
            roles = [s.role for s in rule.slots if not s.wraps and s.type not in self.minor_types]
            optional = sum(role not in self.core_roles for role in roles)
            for role in roles:
                uses[role] += count
                if roles.count(role) > 1 or (optional > 1 and role not in self.core_roles):
                    stacked[role] += count
        return {role for role, count in stacked.items() if count >= max(3, _STACKED * uses[role])}

    def _may_repeat(self, unit: Symbols, rests: list[Rule], merged: list[Rule]) -> bool:
        if not (slots := slots_of(unit)):
            if self._tells_roles_apart(unit, rests):
                return False
            frames = {tuple(rest.slots) for rest in merged}
            is_optional = len(frames) > 1 and len(merged) >= _MOSTLY * len(rests)
            return is_optional or self._goes_with_any_frame(unit, rests)
        slot = slots[0]
        repeats = slot.type in self.minor_types or slot.inverse or slot.role in self.stacked
        is_free = slot.wraps or (repeats and slot.role not in self.fixed)
        return is_free and len(merged) >= _LEAVES_A_RULE * len(rests)

    def _tells_roles_apart(self, word: Symbols, rests: list[Rule]) -> bool:
        """Whether rules that hold this word would look alike without it, as with a case marker."""
        held, bare = Counter[Symbols](), Counter[Symbols]()
        for rule, (core, _, _) in self.rules.items():
            if core.type == rests[0].type and word[0] in core.symbols:
                held[core.symbols] += self.counts[rule]
                bare[tuple(s for s in core.symbols if s != word[0])] += self.counts[rule]
        return _confusions(bare) - _confusions(held) > _CONFUSING * held.total()

    def _goes_with_any_frame(self, word: Symbols, rests: list[Rule]) -> bool:
        """Whether most rules have this word or a rival to it, as with tense particles."""
        others = {
            core._replace(symbols=core.symbols[:at] + core.symbols[at + 1 :])
            for core, _, _ in self.rules.values()
            for at, symbol in enumerate(core.symbols)
            if symbol != HEAD and isinstance(symbol, str) and (symbol,) != word
        }
        frames = {frozenset(rest.slots) for rest in rests if rest in others}
        own = (rule for rule in self.rules if rule.type == rests[0].type)
        uses = tally((frozenset(self.rules[r].core.slots) in frames, self.counts[r]) for r in own)
        return len(frames) > 1 and uses[True] >= _MOSTLY * uses.total()

    def _is_optional(self, unit: Symbols, rests: list[Rule], merged: list[Rule]) -> bool:
        slots = [slot for slot in slots_of(unit) if slot.type not in self.minor_types]
        is_free = all(slot.role not in self.core_roles for slot in slots)
        return is_free and len(merged) >= _LEAVES_A_RULE * len(rests)

    def _best(self, is_part: Callable[[Symbols, list[Rule], list[Rule]], bool]) -> Unit | None:
        """`is_part` sees what a unit leaves of the rules that hold it, and which are rules too."""
        cores = dict.fromkeys(each.core for each in self.rules.values())
        rests: dict[Unit, list[Rule]] = {}
        for core in cores:
            for unit in dict.fromkeys(_stretches(core.symbols) if core.type != SENTENCE else ()):
                if (rest := self._less(_whole(core), unit).core) != core:
                    rests.setdefault((core.type, unit), []).append(rest)
        merits = {}
        for (type, unit), found in rests.items():
            merged = [rest for rest in found if rest in cores or found.count(rest) > 1]
            if is_part(unit, found, merged):
                merits[type, unit] = len(merged), len(unit)
        return max(merits, key=merits.__getitem__, default=None)

    def _less(self, rule: Factored, unit: Symbols) -> Factored:
        """Without each copy of the unit. An argument that words need keeps its last slot."""
        arguments = (slot for slot in slots_of(unit) if not (slot.wraps or slot.inverse))
        needed = [slot.role for slot in arguments if slot.role in self.core_roles]
        for start in range(len(rule.core.symbols) - len(unit), -1, -1):
            spare = all([s.role for s in rule.core.slots].count(role) > 1 for role in needed)
            if rule.core.symbols[start : start + len(unit)] == unit and spare:
                rule = rule.less(start, start + len(unit))
        return rule

    def _take_out(self, unit: Unit) -> None:
        for rule, factored in self.rules.items():
            if rule.type == unit[0]:
                self.rules[rule] = self._less(factored, unit[1])


def _stretches(symbols: Symbols) -> Iterator[Symbols]:
    """Each function word alone, and each slot with some of the function words beside it."""
    for at, symbol in enumerate(symbols):
        if isinstance(symbol, str):
            yield from [(symbol,)] * (symbol != HEAD)
            continue
        for before, after in product(range(min(at, _MOST_WORDS) + 1), range(_MOST_WORDS + 1)):
            unit = symbols[at - before : at + after + 1]
            if HEAD not in unit and len(slots_of(unit)) == 1:
                yield unit
