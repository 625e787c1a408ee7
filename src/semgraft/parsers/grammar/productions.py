"""Rules spelled out for the chart: each with every slot that may be a gap or be controlled.

This is the grammar's one built-in bias. A slot takes any phrase of its type, wherever it stands,
and one gap may be threaded through any clauses between a slot and its filler.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from semgraft.graph import Pairs
from semgraft.parsers.grammar.rules import (
    HEAD,
    Absence,
    Grammar,
    Rule,
    RuleCounts,
    Side,
    Slot,
    Symbols,
    without,
)
from semgraft.parsers.grammar.settings import Settings


class Category(NamedTuple):
    type: str
    lacks: str = ""
    """The role that the phrase takes from the head above it."""
    gap: str = ""
    """The type of the gap that it holds."""


class Production(NamedTuple):
    category: Category
    rule: Rule
    number: int
    """The rule's number; past the grammar's own rules, it is a recombined one."""
    symbols: Symbols
    """What is left of the rule's symbols."""
    gap: Slot | None
    controlled: Slot | None
    passes: int
    """The symbol through which a gap passes up, or -1."""

    def needs(self, at: int) -> Category:
        slot = self.symbols[at]
        assert isinstance(slot, Slot)
        return Category(
            slot.type, slot.lacks, self.category.gap if at == self.passes else slot.binds
        )


def expand(grammar: Grammar, settings: Settings, extra: list[Rule]) -> list[Production]:
    bound = sorted({(s.type, s.binds) for rule in grammar.rules for s in rule.slots if s.binds})
    clauses = {clause for clause, _ in bound}
    sites = {
        _site(rule, slot)
        for rule, counts in zip(grammar.rules, grammar.counts, strict=True)
        for slot in rule.slots
        if slot.role in counts.control and not slot.only
    }
    found = []
    counted = zip(grammar.rules + extra, grammar.counts + [RuleCounts()] * len(extra), strict=True)
    for number, (rule, counts) in enumerate(counted):
        gap_types = [gap for clause, gap in bound if clause == rule.type]
        plain = [s for s in rule.slots if not (s.binds or s.lacks or s.inverse)]
        gaps = [
            s
            for s in plain
            if s.role in counts.gap or (settings.thread_gaps and s.type in gap_types)
        ]
        controls = [
            s
            for s in plain
            if s.role in counts.control or (settings.free_control and _site(rule, s) in sites)
        ]
        for gap, controlled in product([None, *gaps], [None, *controls]):
            category = Category(
                rule.type, controlled.role if controlled else "", gap.type if gap else ""
            )
            for symbols in dict.fromkeys(_reduce(grammar, rule, gap, controlled)):
                found.append(Production(category, rule, number, symbols, gap, controlled, -1))
                if gap is None and settings.thread_gaps:
                    found += _passing(found[-1], gap_types, clauses)
    return list(dict.fromkeys(found))


def _site(rule: Rule, slot: Slot) -> tuple[str, Slot, bool]:
    before_head = HEAD in rule.symbols[rule.symbols.index(slot) :]
    return rule.type, slot, before_head


def _reduce(
    grammar: Grammar, rule: Rule, gap: Slot | None, controlled: Slot | None
) -> Iterator[Symbols]:
    if gap is not None and gap == controlled:
        return
    options: list[Symbols] = [rule.symbols]
    missing: tuple[tuple[Absence, Slot | None], ...] = (("gap", gap), ("control", controlled))
    for absence, slot in missing:
        if slot is None:
            continue
        if slot.only not in (None, absence):
            return
        sides: list[Side | None] = [None]
        sides += [side for kind, side in grammar.vanishing if kind == absence and not slot.only]
        shorter = (without(symbols, slot, side) for symbols in options for side in sides)
        options = [symbols for symbols in shorter if symbols is not None]
    for symbols in options:
        if not any(isinstance(symbol, Slot) and symbol.only for symbol in symbols):
            yield symbols


def _passing(production: Production, gap_types: list[str], clauses: set[str]) -> list[Production]:
    return [
        production._replace(category=production.category._replace(gap=gap), passes=at)
        for gap in gap_types
        for at, slot in enumerate(production.symbols)
        if isinstance(slot, Slot) and slot.type in clauses and not slot.binds
    ]


def recombine(grammar: Grammar) -> dict[Rule, float]:
    """Unseen rules made of the left half of one rule and the right half of another.

    Each comes with the product of its halves' shares. A class may borrow a half that has a slot
    from another class of its type.
    """
    halves: dict[tuple[str, str], tuple[Counter[Symbols], Counter[Symbols]]] = {}
    marks: dict[tuple[str, int, Symbols], Counter[Pairs]] = {}
    for rule, counts in zip(grammar.rules, grammar.counts, strict=True):
        if HEAD in rule.symbols and not any(slot.only for slot in rule.slots):
            at = rule.symbols.index(HEAD)
            for side, half in enumerate((rule.symbols[:at], rule.symbols[at + 1 :])):
                halves.setdefault(rule[:2], (Counter(), Counter()))[side][half] += counts.total
                marks.setdefault((rule.head_class, side, half), Counter())[rule.properties] += 1
    found: dict[Rule, float] = {}
    for (type, head_class), own in halves.items():
        # Properties come from the side whose halves predict them better.
        marking = min((0, 1), key=lambda side: _doubt(marks, head_class, side))
        kin = [other for (other_type, _), other in halves.items() if other_type == type]
        lefts, rights = (_with_borrowed(own[side], [k[side] for k in kin]) for side in (0, 1))
        for pair in product(lefts, rights):
            votes = marks.get((head_class, marking, pair[marking]), Counter({(): 1}))
            rule = Rule(type, head_class, votes.most_common(1)[0][0], (*pair[0], HEAD, *pair[1]))
            if rule not in grammar.rules and _coherent(rule):
                found[rule] = lefts[pair[0]] / lefts.total() * rights[pair[1]] / rights.total()
    return found


def _doubt(
    marks: dict[tuple[str, int, Symbols], Counter[Pairs]], head_class: str, side: int
) -> int:
    return sum(len(votes) - 1 for key, votes in marks.items() if key[:2] == (head_class, side))


def _with_borrowed(own: Counter[Symbols], kin: list[Counter[Symbols]]) -> Counter[Symbols]:
    borrowed = (half for other in kin for half in other if any(isinstance(s, Slot) for s in half))
    return Counter(dict.fromkeys(borrowed, 1)) | own


def _coherent(rule: Rule) -> bool:
    roles = [slot.role for slot in rule.slots]
    return len(set(roles)) == len(roles) and all(s.shares in roles for s in rule.slots if s.lacks)
