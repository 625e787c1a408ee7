"""Rules that no row has, for a sentence that the seen rules do not fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import product

from semgraft.graph import Pairs
from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.rules import HEAD, OPERATOR, Grammar, Rule, Slot, Symbols

_ALTERNATE = 0.5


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
    return recombine(grammar) | dict.fromkeys(others, _ALTERNATE)


def _less_a_slot(grammar: Grammar) -> Iterator[Rule]:
    """Where marks tell the slots apart, the others still read the same if one is left unsaid."""
    for rule in grammar.rules:
        if rule.type in grammar.free_order and not any(s.only or s.lacks for s in rule.slots):
            units = frames.units(rule.symbols, grammar.markers)
            for gone in (unit for unit in units if HEAD not in unit):
                rest = [unit for unit in units if unit is not gone]
                for symbols in frames.orders(rest, [frames.head_place(rest)]):
                    yield rule._replace(symbols=symbols)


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
    return len(set(roles)) == len(roles) and all(
        shared in roles for slot in rule.slots for _, shared in slot.lacks
    )
