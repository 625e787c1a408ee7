"""From the uses of rules in the training rows to the stored grammar."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from semgraft.graph import Pairs
from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.learning import marks
from semgraft.parsers.grammar.learning.conventions import ROOT
from semgraft.parsers.grammar.learning.factoring import Factored, Factoring, Inventory, Use
from semgraft.parsers.grammar.learning.ownership import Skeleton
from semgraft.parsers.grammar.learning.rows import Row
from semgraft.parsers.grammar.morphology import Morphology
from semgraft.parsers.grammar.rules import (
    CONJUNCT,
    GAP,
    OPERATOR,
    Absence,
    Grammar,
    Part,
    Rule,
    RuleCounts,
    Side,
    Split,
    Symbols,
    class_name,
    slots_of,
)
from semgraft.parsers.grammar.semantics import Operator, pair_keys
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.logical.lexicon import Reading, WordClass, class_of, reading_of

_UNSEEN = -2.0
_LEAST_AGAIN = 0.02

Key = TypeVar("Key")


class Group(NamedTuple):
    """Rows that differ only in their content words, and so need analysing only once."""

    rows: list[Row]
    skeleton: Skeleton
    uses: dict[int, Use]


class Counting:
    def __init__(
        self, groups: list[Group], blank: Grammar, core_roles: set[str], settings: Settings
    ) -> None:
        """`blank` has the lexicon and the types."""
        self.groups, self.blank, self.settings = groups, blank, settings
        self.uses = Counter[Use]()
        for group in groups:
            for use in group.uses.values():
                self.uses[use] += len(group.rows)
        minor = {type for labels in blank.types.values() for type in labels.values()}
        sorts = {reading.word_class.sort for r in blank.lexicon.readings.values() for reading in r}
        slots = (slot for use in self.uses for slot in use.seen.slots)
        minor |= sorts - {slot.type for slot in slots if slot.role in core_roles or not slot.role}
        self.factoring = Factoring(self.uses, core_roles, minor, settings.repeat_parts)
        self.cores = {use: self._core(use) for use in self.uses}
        core_uses = Counter[Use]()
        for use, count in self.uses.items():
            core_uses[self.cores[use]] += count
        self.inventory = Inventory(core_uses)

    def _core(self, use: Use) -> Use:
        core, _, boundaries = self.factoring.rules[use.seen]
        pieces = tuple(piece._replace(boundary=boundaries[piece.boundary]) for piece in use.pieces)
        return use._replace(seen=core, pieces=pieces)

    def rule_of(self, use: Use) -> Rule:
        return self.inventory.source(self.cores[use])[0]

    def grammar(self, entries: list[Row], clause_type: str) -> Grammar:
        totals = self.inventory.counts
        rules = sorted(totals, key=lambda rule: (rule.head_class, -totals[rule]))
        numbers = {rule: number for number, rule in enumerate(rules)}
        grammar = replace(
            self.blank,
            rules=rules,
            counts=[RuleCounts(totals[rule]) for rule in rules],
            word_rules={},
            word_roles={},
            parts=(parts := self._parts()),
            avoided=self._unseen_nesting(parts),
            splits=self._splits(),
            scope=self._scope(),
            alternates=marks.find_alternates(totals),
        )
        vanishing: set[tuple[Absence, Side]] = set()
        for use, count in self.uses.items():
            rule, vanished = self.inventory.source(self.cores[use])
            vanishing.update(vanished)
            counts = grammar.counts[numbers[rule]]
            for absence, slot in use.missing:
                table = counts.gap if absence == "gap" else counts.control
                table[slot.role] = table.get(slot.role, 0) + count
        forms = self._count_words(grammar, {use: numbers[self.rule_of(use)] for use in self.uses})
        for row in entries:
            _add_entry(grammar, row)
        markers = marks.find_markers(totals)
        if self.settings.marked_roles:
            inherited = {s.role for r in rules if r.head_class == OPERATOR for s in r.slots}
            found = marks.find_marks(forms, rules, clause_type, inherited | {CONJUNCT})
            # Marked slots that are optional have become parts, so whole rules count too.
            whole = self.factoring.counts
            free = marks.find_free_order(whole, marks.find_markers(whole), found)
            free |= marks.find_free_order(totals, markers, found)
            grammar = replace(grammar, marks=found, form_rules=marks.find_form_rules(forms, rules))
            grammar = replace(grammar, free_order=free, markers=markers if free else {})
        subjects = marks.find_subjects(totals, clause_type, markers, grammar.marks)
        for rule, role in subjects.items():
            grammar.counts[numbers[rule]].subject = role
        if self.settings.two_pieces:
            topics = marks.find_topics(totals, subjects, markers)
            vanishing.update(("gap", side) for side in topics.vanishing)
            for rule in (rule for rule in topics.rules if rule not in numbers):
                grammar.rules.append(rule)
                grammar.counts.append(RuleCounts(topics.rules[rule], inferred=True))
            if topics.rules:
                gaps = topics.roles.union(*(counts.gap for counts in grammar.counts))
                others = sorted({slot.role for rule in subjects for slot in rule.slots} - gaps)
                grammar.avoided[GAP] = dict.fromkeys(others, _UNSEEN)
        grammar = replace(grammar, same_rules=marks.interchangeable(grammar.word_rules))
        grammar = replace(grammar, same_roles=marks.interchangeable(grammar.word_roles))
        return replace(grammar, vanishing=sorted(vanishing))

    def _count_words(self, grammar: Grammar, numbers: dict[Use, int]) -> Counter[marks.Form]:
        heads: dict[tuple[int, tuple[str, ...], Pairs], list[tuple[str, str | None]]] = {}
        for rows, skeleton, uses in self.groups:
            golds = [row.gold for row in rows]
            for at, use in uses.items():
                if at != ROOT:
                    roles, node = tuple(skeleton.tree[at].roles), golds[0].nodes[at]
                    said = heads.setdefault((numbers[use], roles, node.properties), [])
                    said += [(gold.words[at], gold.nodes[at].label) for gold in golds]
        morphology, forms = Morphology(grammar.lexicon), Counter[marks.Form]()

        @cache
        def form_of(word: str, label: str, word_class: WordClass) -> tuple[str, bool]:
            affix = morphology.affix(word, Reading(label, word_class))
            return str(affix), affix in morphology.regular[word_class.sort]

        for (number, roles, properties), said in heads.items():
            head_class, word_class = grammar.rules[number].head_class, class_of(properties)
            for (word, label), count in Counter(said).items():
                name = word if word in grammar.lexicon.stand_ins else label or ""
                _add(grammar.word_rules.setdefault(head_class, {}), name, number, count)
                for role in roles:
                    _add(grammar.word_roles.setdefault(head_class, {}), name, role, count)
                affix, is_regular = form_of(word, label or "", word_class)
                forms[marks.Form(affix, is_regular, number, roles[0])] += count
        return forms

    def _parts(self) -> list[Part]:
        counts, cores = self.factoring.counts, Counter[Rule]()
        for rule, factored in self.factoring.rules.items():
            cores[factored.core] += counts[rule]
        found = list(_count_parts(self.factoring.rules, counts, loose=False))
        if self.settings.repeat_parts:
            found += _count_parts(self.factoring.loose_parts(), cores, loose=True)
            found += _shortened(found)
        return found

    def _unseen_nesting(self, parts: list[Part]) -> dict[str, dict[str, float]]:
        """A conjunction that takes any number of conjuncts is not nested, unless some row is."""
        listed = {(part.host, slot.role) for part in parts for slot in slots_of(part.symbols)}
        nested = {
            (group.skeleton.tree[wrapper].type, head.slot.role)
            for group in (self.groups if listed else ())
            for head in group.skeleton.tree.values()
            for wrapper in head.wrappers
        }
        return {
            f"part {number}": {slot.role: 2 * _UNSEEN}
            for number, part in enumerate(parts)
            for slot in slots_of(part.symbols)
            if slot.scopes and (slot.type, slot.role) in listed - nested
        }

    def _splits(self) -> list[Split]:
        found: dict[tuple[str, Side], Split] = {}
        for use, count in self.uses.items():
            core = self.cores[use]
            for boundary, side, slot in core.pieces:
                type = slot.type if slot else core.seen.type
                split = found.setdefault((type, side), Split(type, side))
                sites = split.landings.setdefault(core.seen.type, []) if slot else split.breaks
                sites[:] = sorted({*sites, *frames.site(core.seen.symbols, boundary)})
                if slot is not None:
                    split.roles[slot.role] = split.roles.get(slot.role, 0) + count
        return list(found.values())

    def _scope(self) -> dict[str, bool]:
        votes = Counter[str]()
        for rows, skeleton, uses in self.groups:
            for at, head in skeleton.tree.items():
                wrappers = [Operator(each, CONJUNCT, True) for each in head.wrappers]
                for number, each in enumerate(head.wrappers):
                    if skeleton.tree[each].slot.scopes:
                        label = rows[0].gold.nodes[each].label or ""
                        wrappers[number] = Operator(each, label, bool(uses[each].seen.slots))
                for inner, outer in combinations(wrappers, 2):
                    for key in pair_keys(min(inner, outer), max(inner, outer), at):
                        votes[key] += len(rows) if outer < inner else -len(rows)
        return {key: count > 0 for key, count in sorted(votes.items()) if count}


def _count_parts(rules: dict[Rule, Factored], counts: Counter[Rule], loose: bool) -> Iterator[Part]:
    hosts, totals = Counter[str](), Counter[tuple[str, Symbols]]()
    repeats = Counter[tuple[str, Symbols]]()
    sites: dict[tuple[str, Symbols], set[str]] = {}
    for rule, (core, parts, _) in rules.items():
        hosts[rule.type] += counts[rule] * (1 + len(parts))
        for (_, symbols), copies in Counter(parts).items():
            repeats[rule.type, symbols] += counts[rule] * (copies - 1)
        for boundary, symbols in parts:
            totals[rule.type, symbols] += counts[rule]
            seen = sites.setdefault((rule.type, symbols), set())
            seen.update(frames.site(core.symbols, boundary))
    for (host, symbols), total in totals.most_common():
        chance = float(f"{total / hosts[host]:.4g}")
        again = round(min(1.0, (repeats[host, symbols] + 0.5) / (total * chance + 0.5)), 4)
        # A second copy has a rival where it might instead be nested in the first.
        nests = any(s.scopes or (s.type, symbols) in totals for s in slots_of(symbols))
        again = max(again, _LEAST_AGAIN) if nests else 1.0
        yield Part(host, symbols, total, chance, again, sorted(sites[host, symbols]), loose)


def _shortened(parts: list[Part]) -> list[Part]:
    """Failing all else, an operator may lack its helping word, and two parts share a separator."""
    seen, found = {(part.host, part.symbols) for part in parts}, []
    for part in parts:
        symbols = part.symbols
        shorter: list[Symbols] = [(slot,) for slot in slots_of(symbols) if slot.scopes]
        if len(symbols) > 2 and symbols[0] == symbols[-1]:
            shorter += [symbols[:-1], symbols[1:]]
        for each in shorter:
            if (part.host, each) not in seen:
                seen.add((part.host, each))
                found.append(replace(part, symbols=each, loose=True))
    return found


def _add(words: dict[str, dict[Key, float]], word: str, key: Key, count: float) -> None:
    counts = words.setdefault(word, {})
    counts[key] = counts.get(key, 0) + count


def _add_entry(grammar: Grammar, row: Row) -> None:
    """A one-word row lists a word's roles: share one use among the rules that have just those."""
    roles = sorted(edge.label or "" for edge in row.graph.edges)
    for node in row.gold.nodes.values() if roles else ():
        reading = reading_of(node)
        head_class = class_name(grammar.type_of(reading), reading)
        totals = {
            number: grammar.counts[number].total
            for number, rule in enumerate(grammar.rules)
            if rule.head_class == head_class and sorted(s.role for s in rule.slots) == roles
        }
        for number, total in totals.items():
            share = round(total / sum(totals.values()), 4)
            _add(grammar.word_rules.setdefault(head_class, {}), reading.label, number, share)
