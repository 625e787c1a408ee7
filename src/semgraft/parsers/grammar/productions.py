"""Rules spelled out for the chart: in each order, with each slot that may be open, and each break.

This is the grammar's built-in bias. A slot takes any phrase of its type, wherever it stands, and
what was seen to happen at one site of one rule may happen at that site of any rule of its type.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple

from semgraft.graph import Pairs
from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.rules import (
    CONJUNCT,
    GAP,
    HEAD,
    OPERATOR,
    Absence,
    Grammar,
    Rule,
    RuleCounts,
    Side,
    Slot,
    Symbols,
    slots_of,
    split_through,
    words_of,
)
from semgraft.parsers.grammar.settings import Settings

_TWO_PIECES = math.log(0.3)
_UNSEEN_ROLE = math.log(0.1)
_PAST_A_SLOT = math.log(0.05)
_LOOSE = math.log(1e-3)
_ALTERNATE = 0.5


class Category(NamedTuple):
    type: str
    lacks: tuple[str, ...] = ()
    """The roles that the phrase takes from the head above it."""
    gap: str = ""
    """The type of the gap that it holds."""
    far: Side | Literal[""] = ""
    """The side on which it has a second piece."""
    is_run: bool = False
    """It is no phrase, but parts in a row for a phrase of this type."""


class Landing(NamedTuple):
    """The second piece of the phrase at `symbols[slot]` stands before `symbols[boundary]`."""

    slot: int
    boundary: int


@dataclass(frozen=True, eq=False)
class Production:
    category: Category
    rule: Rule
    number: int
    """The rule's or the part's number. Past the grammar's own rules, it is a recombined one."""
    symbols: Symbols
    """What is left of the rule's symbols."""
    gap: Slot | None = None
    controlled: tuple[Slot, ...] = ()
    passes: int = -1
    """The symbol through which a gap passes up."""
    landing: Landing | None = None
    breaks: int = -1
    """The boundary between its own two pieces."""
    weight: float = 0.0
    subject: str = ""

    def needs(self, at: int) -> Category:
        slot = self.places[at]
        gap = self.category.gap if at == self.passes else slot.binds
        category = Category(slot.type, tuple(role for role, _ in slot.lacks), gap)
        if self.landing is None or self.landing.slot != at:
            return category
        return category._replace(far="left" if self.landing.boundary <= at else "right")

    @property
    def lacks_its_subject(self) -> bool:
        return self.gap is not None and self.gap.role == self.subject

    @cached_property
    def tag(self) -> str:
        return f"{'part' if self.category.is_run else 'rule'} {self.number}"

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.symbols)

    @cached_property
    def has_joints(self) -> bool:
        """Whether one of its roles runs through a wordless node."""
        return any(split_through(slot.role) for slot in self.rule.slots)

    @cached_property
    def places(self) -> dict[int, Slot]:
        """The symbols that are slots."""
        return {at: symbol for at, symbol in enumerate(self.symbols) if isinstance(symbol, Slot)}

    @cached_property
    def arguments(self) -> list[tuple[int, Slot, int | Absence]]:
        """The rule's slots in order, each with its place, and its child or why it has none."""
        found: list[tuple[int, Slot, int | Absence]] = []
        said, boundary = iter(enumerate(self.places)), 0
        for slot in self.rule.slots:
            if slot == self.gap or slot in self.controlled:
                found.append((boundary, slot, "gap" if slot == self.gap else "control"))
            else:
                child, boundary = next(said)
                found.append((boundary, slot, child))
        return found

    def pieces(self) -> list[list[tuple[int, bool]]]:
        """Each piece from left to right: its symbols' places, and which is a landed piece."""
        spelled = [(at, False) for at in range(len(self.symbols))]
        cut = self.breaks
        if self.landing is not None:
            slot, boundary = self.landing
            spelled.insert(boundary, (slot, True))
            # What lands at the break belongs to the piece without the head.
            cut += boundary < cut or (boundary == cut and self.category.far == "left")
        return [spelled[:cut], spelled[cut:]] if self.category.far else [spelled]


class Expansion:
    """The productions of a grammar's rules and parts, and of `extra` rules."""

    def __init__(
        self, grammar: Grammar, settings: Settings, extra: list[Rule], loose: bool
    ) -> None:
        self.grammar, self.settings, self.loose = grammar, settings, loose
        self.counts = grammar.counts + [RuleCounts()] * len(extra)
        self.subjects = sorted({counts.subject for counts in grammar.counts} - {""})
        self.rules = [
            (number, variant, weight + change)
            for number, rule, weight in self._rules(extra)
            for variant, change in self._with_any_subject(rule, rule.head_class == OPERATOR)
        ]
        self.parts = [
            (number, variant, math.log(part.chance) + _LOOSE * part.loose + change)
            for number, part in enumerate(grammar.parts)
            if loose or not part.loose
            for variant, change in self._with_any_subject(Rule(part.host, "", (), part.symbols))
        ]
        slots = [slot for _, rule, _ in self.rules + self.parts for slot in rule.slots]
        self.bound = sorted({(slot.type, slot.binds) for slot in slots if slot.binds})
        self.lacking = sorted({(s.type, tuple(r for r, _ in s.lacks)) for s in slots if s.lacks})
        self.control_sites = {
            _control_site(rule, slot)
            for rule, counts in zip(grammar.rules, grammar.counts, strict=True)
            for slot in rule.slots
            if slot.role in counts.control and not slot.only
        }

    def productions(self) -> list[Production]:
        found: dict[tuple[object, ...], Production] = {}
        for number, rule, weight in self.rules:
            for each in self._opened(number, rule, weight):
                key = number, each.category, each.symbols, each.gap, each.controlled, each.passes
                found.setdefault(key, each)
        whole = list(found.values())
        landed = whole + [each for production in whole for each in self._landed(production)]
        broken = [each for production in landed for each in self._broken(production)]
        parts = [
            Production(Category(rule.type, is_run=True), rule, number, rule.symbols, weight=weight)
            for number, rule, weight in self.parts
        ]
        return landed + broken + parts

    def _rules(self, extra: list[Rule]) -> Iterator[tuple[int, Rule, float]]:
        """Each rule, and then its marked slots in unseen orders, as uses of its commonest order."""
        grammar = self.grammar
        yield from ((number, rule, 0.0) for number, rule in enumerate(grammar.rules + extra))
        free = [
            (number, rule, frames.units(rule.symbols, grammar.markers))
            for number, rule in enumerate(grammar.rules)
            if rule.type in grammar.free_order and rule.is_placed
        ]
        seen = set(grammar.rules)
        for loose in (False, True)[: 1 + self.loose]:
            for number, rule, units in free:
                if frames.unmarked(units, grammar.marks):
                    continue
                places = {frames.head_place(u) for _, other, u in free if other.type == rule.type}
                weight = math.log(grammar.free_order[rule.type]) + _LOOSE * loose
                for symbols in frames.orders(units, None if loose else places):
                    if (reordered := rule._replace(symbols=symbols)) not in seen:
                        seen.add(reordered)
                        yield number, reordered, weight

    def _with_any_subject(self, rule: Rule, joins: bool = False) -> Iterator[tuple[Rule, float]]:
        """A conjunct that leaves its subject open may do so whatever role its subject has."""
        yield rule, 0.0
        for at, slot in enumerate(rule.symbols):
            if isinstance(slot, Slot) and len(slot.lacks) == 1 and (joins or slot.role == CONJUNCT):
                ((lacked, shared),) = slot.lacks
                for role in self.subjects if lacked in self.subjects else ():
                    if role != lacked:
                        other = slot._replace(lacks=((role, shared),))
                        symbols = (*rule.symbols[:at], other, *rule.symbols[at + 1 :])
                        yield rule._replace(symbols=symbols), _UNSEEN_ROLE

    def _opened(self, number: int, rule: Rule, weight: float) -> Iterator[Production]:
        """The rule with each choice of a gap and of controlled slots."""
        counts, threads = self.counts[number], self.settings.thread_gaps
        subject = counts.subject
        gap_types = [gap for clause, gap in self.bound if clause == rule.type]
        plain = [s for s in rule.slots if not (s.binds or s.lacks or s.inverse)]
        gaps = [s for s in plain if s.role in counts.gap or (threads and s.type in gap_types)]
        open_ = {s.role: s for s in plain if self._may_be_controlled(rule, s, counts)}
        controls = [
            tuple(open_[role] for role in lacked)
            for type, lacked in self.lacking
            if type == rule.type and open_.keys() >= set(lacked)
        ]
        for gap, controlled in product([None, *gaps], [(), *controls]):
            lacks = tuple(slot.role for slot in controlled)
            category = Category(rule.type, lacks, gap.type if gap else "")
            own = weight + self.grammar.avoided.get(GAP, {}).get(gap.role, 0) if gap else weight
            for symbols in self._reduced(rule, gap, controlled):
                found = Production(
                    category, rule, number, symbols, gap, controlled, weight=own, subject=subject
                )
                yield found
                if gap is None and threads:
                    yield from self._passing(found, gap_types)

    def _reduced(self, rule: Rule, gap: Slot | None, controlled: tuple[Slot, ...]) -> list[Symbols]:
        missing = frames.missing_slots(gap, controlled)
        if any(s.only not in (None, why) or rule.symbols.count(s) > 1 for why, s in missing):
            return []
        options = frames.reductions(rule.symbols, missing, tuple(self.grammar.vanishing))
        return [symbols for symbols in options if not any(s.only for s in slots_of(symbols))]

    def _may_be_controlled(self, rule: Rule, slot: Slot, counts: RuleCounts) -> bool:
        by_analogy = slot.role == counts.subject or _control_site(rule, slot) in self.control_sites
        return slot.role in counts.control or (self.settings.free_control and by_analogy)

    def _passing(self, production: Production, gap_types: list[str]) -> Iterator[Production]:
        clauses = {clause for clause, _ in self.bound}
        for gap, (at, slot) in product(gap_types, production.places.items()):
            if slot.type in clauses and not slot.binds:
                yield replace(production, category=production.category._replace(gap=gap), passes=at)

    def _landed(self, production: Production) -> Iterator[Production]:
        symbols = production.symbols
        for split, (at, slot) in product(self.grammar.splits, production.places.items()):
            if slot.type != split.type:
                continue
            sites = split.landings.get(production.rule.type, ())
            own = production.weight + _TWO_PIECES + _UNSEEN_ROLE * (slot.role not in split.roles)
            for boundary in _boundaries(symbols, at, split.side):
                if (weight := frames.site_weight(symbols, boundary, sites)) is not None:
                    # A clause that could go with either of two nouns goes with the nearer.
                    passed = slots_of(symbols[boundary:at] or symbols[at + 1 : boundary])
                    weight += _PAST_A_SLOT * len(passed) * (slot.type != production.rule.type)
                    yield replace(production, landing=Landing(at, boundary), weight=own + weight)

    def _broken(self, production: Production) -> Iterator[Production]:
        symbols = production.symbols
        for split in self.grammar.splits:
            if split.type != production.rule.type:
                continue
            head, category = symbols.index(HEAD), production.category._replace(far=split.side)
            for cut in _boundaries(symbols, head, split.side):
                if (weight := frames.site_weight(symbols, cut, split.breaks)) is not None:
                    weight += production.weight
                    broken = replace(production, category=category, breaks=cut, weight=weight)
                    if all(broken.pieces()):
                        yield broken


def _boundaries(symbols: Symbols, at: int, side: Side) -> range:
    return range(at + 1) if side == "left" else range(at + 1, len(symbols) + 1)


def _control_site(rule: Rule, slot: Slot) -> tuple[str, Slot, bool]:
    before_head = HEAD in rule.symbols[rule.symbols.index(slot) :]
    return rule.type, slot, before_head


def unseen_rules(grammar: Grammar) -> dict[Rule, float]:
    """Each with a share by which to weigh it."""
    swapped = (
        rule._replace(symbols=tuple(other if symbol == word else symbol for symbol in rule.symbols))
        for word, other in grammar.alternates
        for rule in grammar.rules
        if word in rule.symbols and HEAD in rule.symbols
    )
    operators = (r for r in grammar.rules if r.head_class == OPERATOR and not r.slots)
    bare = (rule._replace(symbols=(HEAD,)) for rule in operators)
    others = (r for r in (*swapped, *bare, *_less_a_slot(grammar)) if r not in grammar.rules)
    return _recombined(grammar) | dict.fromkeys(others, _ALTERNATE)


def _less_a_slot(grammar: Grammar) -> Iterator[Rule]:
    """Where marks tell the slots apart, the others still read the same if one is left unsaid."""
    for rule in grammar.rules:
        if rule.type in grammar.free_order and not any(s.only or s.lacks for s in rule.slots):
            units = frames.units(rule.symbols, grammar.markers)
            for gone in (unit for unit in units if HEAD not in unit):
                rest = [unit for unit in units if unit is not gone]
                for symbols in frames.orders(rest, [frames.head_place(rest)]):
                    yield rule._replace(symbols=symbols)


def _recombined(grammar: Grammar) -> dict[Rule, float]:
    """Unseen rules made of the left half of one rule and the right half of another.

    Each comes with the product of its halves' shares. A class may borrow a half that has a slot
    from another class of its type.
    """
    halves: dict[tuple[str, str], tuple[Counter[Symbols], Counter[Symbols]]] = {}
    marks: dict[tuple[str, int], dict[Symbols, Counter[Pairs]]] = {}
    for rule, counts in zip(grammar.rules, grammar.counts, strict=True):
        if rule.is_placed:
            at = rule.symbols.index(HEAD)
            for side, half in enumerate((rule.symbols[:at], rule.symbols[at + 1 :])):
                halves.setdefault(rule[:2], (Counter(), Counter()))[side][half] += counts.total
                seen = marks.setdefault((rule.head_class, side), {})
                seen.setdefault(half, Counter())[rule.properties] += 1
    found: dict[Rule, float] = {}
    for (type, head_class), own in halves.items():
        # Properties come from the side whose halves predict them better.
        doubts = [sum(len(each) - 1 for each in marks[head_class, s].values()) for s in (0, 1)]
        marking = doubts.index(min(doubts))
        kin = [other for (other_type, _), other in halves.items() if other_type == type]
        lefts, rights = (_with_borrowed(own[side], [k[side] for k in kin]) for side in (0, 1))
        for pair in product(lefts, rights):
            votes = marks[head_class, marking].get(pair[marking], Counter({(): 1}))
            rule = Rule(type, head_class, votes.most_common(1)[0][0], (*pair[0], HEAD, *pair[1]))
            if rule not in grammar.rules and _coherent(rule):
                found[rule] = lefts[pair[0]] / lefts.total() * rights[pair[1]] / rights.total()
    return found


def _with_borrowed(own: Counter[Symbols], kin: list[Counter[Symbols]]) -> Counter[Symbols]:
    borrowed = (half for other in kin for half in other if slots_of(half))
    return Counter(dict.fromkeys(borrowed, 1)) | own


def _coherent(rule: Rule) -> bool:
    roles = [slot.role for slot in rule.slots]
    return len(set(roles)) == len(roles) and all(
        shared in roles for slot in rule.slots for _, shared in slot.lacks
    )
