"""What tells a phrase's role: its affixes and articles, its markers, and its place in a rule."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.frames import SIDES, Markers
from semgraft.parsers.grammar.learning.tables import margins, tally
from semgraft.parsers.grammar.rules import (
    CONJUNCT,
    HEAD,
    OPERATOR,
    SENTENCE,
    Grammar,
    Rule,
    Side,
    Slot,
    Symbols,
    slots_of,
    words_of,
)
from semgraft.parsers.grammar.weights import Event, pool
from semgraft.scoring.pairing import grouped

_PREDICTS_ROLES = 0.35
_PREDICTS_RULES = 0.6
_UNSEEN = 0.05
_PRIORS = (1, 8, 100)
_PREDICTS = 0.5
_MARKED = 0.8
_AFTER_SEVERAL_ORDERS = 0.1
_AFTER_ONE_ORDER = 0.01


class Form(NamedTuple):
    """One use of a word."""

    affix: str
    is_regular: bool
    rule: int
    role: str


def _explained_share(pairs: Counter[tuple[str, Event]]) -> float:
    """The part of the second item's entropy that knowing the first removes."""
    marks, events = margins(pairs)

    def entropy(counts: Iterable[int]) -> float:
        return -math.fsum(count * math.log(count / pairs.total()) for count in counts)

    if len(events) < 2:
        return 0.0
    return 1 - (entropy(pairs.values()) - entropy(marks.values())) / entropy(events.values())


def find_marks(
    forms: Counter[Form], grammar: Grammar, clause_type: str
) -> dict[str, dict[str, dict[str, int]]]:
    rules, articles = grammar.rules, grammar.articles
    # A conjunct has the case of its conjunction, so its own role is no evidence.
    inherited = {CONJUNCT, *(s.role for r in rules if r.head_class == OPERATOR for s in r.slots)}
    seen: dict[tuple[str, bool], Counter[tuple[str, str]]] = {}
    evidence: dict[tuple[str, bool], Counter[tuple[str, str]]] = {}
    for form, count in forms.items():
        rule = rules[form.rule]
        for is_affix in (True, False) if rule.type != clause_type else ():
            mark = form.affix if is_affix else rule.article_mark(articles)
            seen.setdefault((rule.type, is_affix), Counter())[mark, form.role] += count
            if form.role not in inherited and (form.is_regular or not is_affix):
                evidence.setdefault((rule.type, is_affix), Counter())[mark, form.role] += count
    marks: dict[str, dict[str, dict[str, int]]] = {}
    for key, pairs in evidence.items():
        if _explained_share(pairs) >= _PREDICTS_ROLES:
            for (mark, role), count in sorted(seen[key].items()):
                marks.setdefault(key[0], {}).setdefault(mark, {})[role] = count
    return marks


def find_form_rules(forms: Counter[Form], rules: list[Rule]) -> dict[str, dict[int, float]]:
    """log P(rule | affix) / P(rule), among rules that differ only in roles or properties."""
    looks = [
        (rule.head_class, *(s.type if isinstance(s, Slot) else (s,) for s in rule.symbols))
        for rule in rules
    ]
    weights: dict[str, dict[int, float]] = {}
    for alike in grouped(forms, lambda form: looks[form.rule]).values():
        pairs = tally(((form.affix, form.rule), forms[form]) for form in alike)
        regular = tally(((form.affix, form.rule), forms[form]) for form in alike if form.is_regular)
        affixes, numbers = margins(pairs)
        for affix in sorted(affixes) if _explained_share(regular) >= _PREDICTS_RULES else ():
            for number, count in sorted(numbers.items()):
                share = count / numbers.total()
                chance = (pairs[affix, number] + _UNSEEN * share) / (affixes[affix] + _UNSEEN)
                weights.setdefault(affix, {})[number] = round(math.log(chance / share), 4)
    return weights


def interchangeable(table: dict[str, dict[str, dict[Event, float]]]) -> list[str]:
    """The classes in which a word's own counts predict a held-out use worse than the class's do."""
    found = []
    for head_class, words in table.items():
        overall = pool(words)
        shares = {event: count / overall.total() for event, count in overall.items()}
        uses = [(n, shares[e], sum(own.values())) for own in words.values() for e, n in own.items()]
        uses = [use for use in uses if use[0] >= 1]
        held_out = [
            math.fsum(
                n * math.log((n - 1 + prior * p) / (total - 1 + prior)) for n, p, total in uses
            )
            for prior in _PRIORS
        ]
        if len(words) > 2 and held_out[-1] > max(held_out[:-1]) + 1e-6:
            found.append(head_class)
    return found


def _placed(counts: Counter[Rule]) -> list[Rule]:
    """The rules whose every slot has a known place, commonest first."""
    return [rule for rule, _ in counts.most_common() if rule.is_placed]


def find_markers(counts: Counter[Rule]) -> Markers:
    """Function words that predict the role of the slot on one side of them."""
    uses, beside = Counter[str](), Counter[tuple[str, Side, str]]()
    slots = Counter[str]()
    for rule in _placed(counts):
        slots.update({slot.role: counts[rule] for slot in rule.slots})
        padded = (HEAD, *rule.symbols, HEAD)
        for left, word, right in zip(padded, rule.symbols, padded[2:], strict=False):
            if isinstance(word, str) and word != HEAD:
                uses[word] += counts[rule]
                for side, neighbour in zip(SIDES, (left, right), strict=True):
                    if isinstance(neighbour, Slot):
                        beside[word, side, neighbour.role] += counts[rule]
    # Between two roles that it always stands beside, it marks the one that needs it more.
    best = {(word, side): (0, 0.0) for word in uses for side in SIDES}
    for (word, side, role), count in beside.items():
        best[word, side] = max(best[word, side], (count, count / slots[role]))
    usual = max(SIDES, key=lambda side: sum(math.prod(best[word, side]) for word in uses))
    sides = {word: max(SIDES, key=lambda s: (best[word, s], s == usual)) for word in sorted(uses)}
    return {w: side for w, side in sides.items() if best[w, side][0] >= _PREDICTS * uses[w]}


def find_free_order(
    counts: Counter[Rule], markers: Markers, marked_types: Collection[str]
) -> dict[str, float]:
    """The types whose slots are nearly all told apart by markers, and not by their places."""
    rivals, marked = Counter[str](), Counter[str]()
    orders = Counter[tuple[str, frozenset[Symbols]]]()
    for rule in _placed(counts):
        units = frames.units(rule.symbols, markers)
        if frames.unmarked([(slot,) for slot in rule.slots], ()):
            rivals[rule.type] += counts[rule]
            marked[rule.type] += counts[rule] * (not frames.unmarked(units, marked_types))
            orders[rule.type, frozenset(units)] += 1
    several = {type for (type, _), count in orders.items() if count > 1}
    return {
        type: _AFTER_SEVERAL_ORDERS if type in several else _AFTER_ONE_ORDER
        for type, count in rivals.items()
        if marked[type] >= _MARKED * count
    }


def find_subjects(
    counts: Counter[Rule], clause_type: str, markers: Markers, marked_types: Collection[str]
) -> dict[Rule, str]:
    """For each rule of a clause, the slot that is most like the commonest only argument."""
    clauses = [rule for rule in _placed(counts) if rule.type == clause_type and rule.slots]
    if not clauses:
        return {}
    model = next((rule for rule in clauses if len(rule.slots) == 1), clauses[0])

    def traits(rule: Rule) -> Iterator[tuple[Slot, list[str], bool]]:
        for unit in frames.units(rule.symbols, markers):
            for slot in slots_of(unit):
                yield slot, words_of(unit), HEAD in rule.symbols[rule.symbols.index(slot) :]

    only, marker, side = next(traits(model))

    def likeness(found: tuple[Slot, list[str], bool]) -> tuple[bool, ...]:
        slot, same_role = found[0], found[0].role == only.role
        by_case = same_role and slot.type in marked_types
        same_marker, same_side = found[1] == marker, found[2] == side
        by_marker = same_marker and bool(marker)
        return slot.type == only.type, by_marker, by_case, same_side, same_marker, same_role

    with_slots = (rule for rule in counts if rule.type == clause_type and rule.slots)
    return {rule: max(traits(rule), key=likeness)[0].role for rule in with_slots}


def find_alternates(counts: Counter[Rule]) -> list[tuple[str, str]]:
    """Pairs of function words that make the only difference between two rules."""
    between: dict[tuple[Rule, int], set[str]] = {}
    for rule in _placed(counts):
        for at, symbol in enumerate(rule.symbols):
            if isinstance(symbol, str) and symbol != HEAD:
                rest = rule._replace(symbols=rule.symbols[:at] + rule.symbols[at + 1 :])
                between.setdefault((rest, at), set()).add(symbol)
    return sorted({(a, b) for words in between.values() for a, b in permutations(words, 2)})


def find_topics(
    counts: Counter[Rule], subjects: Mapping[Rule, str], markers: Markers
) -> tuple[Counter[Rule], frames.Vanished, set[str]]:
    """Sentence rules that front a phrase out of any clause, as some rules do within their own.

    Also where a fronted slot's marker is missing from its clause, and the roles that are fronted.
    """
    clauses = [rule for rule in _placed(counts) if rule in subjects]
    marked = {
        (words[0], slot.role)
        for rule in clauses
        for unit in frames.units(rule.symbols, markers)
        if len(words := words_of(unit)) == 1
        for slot in slots_of(unit)
    }
    found, fronted = Counter[Rule](), set[str]()
    vanishing: frames.Vanished = ()
    for fronting in clauses:
        for unit, rest, step in _edges(fronting.symbols) if counts[fronting] > 1 else ():
            (slot,) = slots_of(unit)
            for plain in (rule for rule in clauses if rule != fronting and slot in rule.symbols):
                if slot.type == plain.type or slot.role == subjects[plain]:
                    continue
                outermost = next(s for s in plain.symbols[::step] if not words_of((s,)))
                vanished = frames.reductions(plain.symbols, (("gap", slot),)).get(rest)
                is_fronted = isinstance(outermost, Slot) and outermost.role != subjects[plain]
                if vanished is None or is_fronted:
                    continue
                vanishing += vanished
                fronted.add(slot.role)
                kept = set(words_of(unit)) & (set(words_of(plain.symbols)) - set(words_of(rest)))
                for word, role in sorted(marked) if kept else [("", "")]:
                    filler = Slot("", slot.type, is_filler=True, fills=role)
                    front = [filler if s == slot else word if s in kept else s for s in unit]
                    symbols = (*front[::step], Slot("", plain.type, binds=slot.type))[::step]
                    found[Rule(SENTENCE, SENTENCE, (), symbols)] += counts[fronting]
    found.update(_with_other_markers(counts, marked))
    return found, vanishing, fronted


def _with_other_markers(counts: Counter[Rule], marked: set[tuple[str, str]]) -> Counter[Rule]:
    """Where a phrase leaves its clause with its marker, a phrase with any other marker may."""
    found, markers = Counter[Rule](), {word for word, _ in marked}
    for rule, count in counts.items():
        own = [word for word in words_of(rule.symbols) if word in markers]
        if len(own) == 1 and any(slot.is_filler for slot in rule.slots):
            for word, role in sorted(each for each in marked if each[0] != own[0]):
                symbols = (
                    s._replace(fills=role * s.is_filler) if isinstance(s, Slot) else s
                    for s in rule.symbols
                )
                swapped = tuple(word if symbol == own[0] else symbol for symbol in symbols)
                found[rule._replace(symbols=swapped)] += count
    return found


def _edges(symbols: Symbols) -> Iterator[tuple[Symbols, Symbols, int]]:
    """Each end with one slot and no head, the rest, and 1 for the left end or -1."""
    for step in (1, -1):
        for size in range(1, len(symbols)):
            unit, rest = symbols[::step][:size], symbols[::step][size:]
            if HEAD not in unit and len(slots_of(unit)) == 1:
                yield unit[::step], rest[::step], step
