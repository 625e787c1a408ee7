"""From the uses of rules in the training rows to the stored grammar."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import combinations

from msgspec.structs import replace

from semgraft.graph import Pairs
from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.learning import marks
from semgraft.parsers.grammar.learning.conventions import ROOT, Conventions
from semgraft.parsers.grammar.learning.factoring import Factored, Factoring, Inventory, Use
from semgraft.parsers.grammar.learning.ownership import Skeleton
from semgraft.parsers.grammar.learning.rows import Row
from semgraft.parsers.grammar.learning.tables import add, tally
from semgraft.parsers.grammar.morphology import Morphology
from semgraft.parsers.grammar.rules import (
    CONJUNCT,
    GAP,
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


class Counting:
    def __init__(
        self,
        skeletons: list[Skeleton],
        blank: Grammar,
        conventions: Conventions,
        settings: Settings,
    ) -> None:
        """`blank` has the lexicon and the types."""
        self.skeletons, self.blank, self.settings = skeletons, blank, settings
        self.clause_type, core_roles = conventions.clause_sort, conventions.core_roles
        self.uses = tally((use, len(each.rows)) for each in skeletons for use in each.uses.values())
        minor = {type for labels in blank.types.values() for type in labels.values()}
        sorts = {word_class.sort for word_class in blank.lexicon.word_classes}
        slots = (slot for use in self.uses for slot in use.seen.slots)
        minor |= sorts - {slot.type for slot in slots if slot.role in core_roles or not slot.role}
        self.factoring = Factoring(self.uses, core_roles, minor, settings.repeat_parts)
        self.cores = {use: self._core(use) for use in self.uses}
        self.inventory = Inventory(tally((self.cores[use], n) for use, n in self.uses.items()))
        self.rules = {use: self.inventory.source(core)[0] for use, core in self.cores.items()}

    def _core(self, use: Use) -> Use:
        core, _, boundaries = self.factoring.rules[use.seen]
        pieces = tuple(piece._replace(boundary=boundaries[piece.boundary]) for piece in use.pieces)
        return use._replace(seen=core, pieces=pieces)

    def grammar(self, entries: list[Row]) -> Grammar:
        totals, parts = self.inventory.counts, self._parts()
        rules = sorted(totals, key=lambda rule: (rule.head_class, -totals[rule]))
        counts = {rule: RuleCounts(totals[rule]) for rule in rules}
        for use, count in self.uses.items():
            own = counts[self.rules[use]]
            for absence, slot in use.missing:
                table = own.gap if absence == "gap" else own.control
                table[slot.role] = table.get(slot.role, 0) + count
        vanishing = {each for use in self.cores.values() for each in self.inventory.source(use)[1]}
        grammar = replace(
            self.blank,
            rules=rules,
            counts=list(counts.values()),
            word_rules={},
            word_roles={},
            parts=parts,
            avoided=self._unseen_nesting(parts),
            splits=self._splits(),
            scope=self._scope(),
            alternates=marks.find_alternates(totals),
        )
        forms = self._count_words(grammar)
        for row in entries:
            _add_entry(grammar, row)
        markers = marks.find_markers(totals)
        if self.settings.marked_roles:
            found = marks.find_marks(forms, grammar, self.clause_type)
            # Marked slots that are optional have become parts, so whole rules count too.
            whole = self.factoring.counts
            free = marks.find_free_order(whole, marks.find_markers(whole), found)
            free |= marks.find_free_order(totals, markers, found)
            grammar = replace(grammar, marks=found, form_rules=marks.find_form_rules(forms, rules))
            grammar = replace(grammar, free_order=free, markers=markers if free else {})
        subjects = marks.find_subjects(totals, self.clause_type, markers, grammar.marks)
        for rule, role in subjects.items():
            counts[rule].subject = role
        if self.settings.two_pieces:
            topics, vanished, gaps = marks.find_topics(totals, subjects, markers)
            vanishing.update(vanished)
            for rule in (rule for rule in topics if rule not in totals):
                grammar.rules.append(rule)
                grammar.counts.append(RuleCounts(topics[rule], inferred=True))
            if topics:
                gaps.update(*(each.gap for each in grammar.counts))
                others = sorted({slot.role for rule in subjects for slot in rule.slots} - gaps)
                grammar.avoided[GAP] = dict.fromkeys(others, _UNSEEN)
        grammar = replace(grammar, same_rules=marks.interchangeable(grammar.word_rules))
        grammar = replace(grammar, same_roles=marks.interchangeable(grammar.word_roles))
        return replace(grammar, vanishing=sorted(vanishing))

    def _count_words(self, grammar: Grammar) -> Counter[marks.Form]:
        numbers = {rule: number for number, rule in enumerate(grammar.rules)}
        heads: dict[tuple[int, tuple[str, ...], Pairs], list[tuple[str, str | None]]] = {}
        for skeleton in self.skeletons:
            golds = [row.gold for row in skeleton.rows]
            for at, use in skeleton.uses.items():
                if at != ROOT:
                    roles, node = tuple(skeleton.tree[at].roles), golds[0].nodes[at]
                    said = heads.setdefault((numbers[self.rules[use]], roles, node.properties), [])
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
                add(grammar.word_rules.setdefault(head_class, {}), name, [number], count)
                add(grammar.word_roles.setdefault(head_class, {}), name, roles, count)
                affix, is_regular = form_of(word, label or "", word_class)
                forms[marks.Form(affix, is_regular, number, roles[0])] += count
        return forms

    def _parts(self) -> list[Part]:
        counts = self.factoring.counts
        cores = tally((each.core, counts[rule]) for rule, each in self.factoring.rules.items())
        found = list(_count_parts(self.factoring.rules, counts, loose=False))
        if self.settings.repeat_parts:
            found += _count_parts(self.factoring.loose_parts(), cores, loose=True)
            found += _shortened(found)
        return found

    def _unseen_nesting(self, parts: list[Part]) -> dict[str, dict[str, float]]:
        """A conjunction that takes any number of conjuncts is not nested, unless some row is."""
        listed = {(part.host, slot.role) for part in parts for slot in slots_of(part.symbols)}
        nested = {
            (skeleton.tree[wrapper].type, head.slot.role)
            for skeleton in (self.skeletons if listed else ())
            for head in skeleton.tree.values()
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
        for skeleton in self.skeletons:
            for at, head in skeleton.tree.items():
                wrappers = [_operator(skeleton, each) for each in head.wrappers]
                for inner, outer in combinations(wrappers, 2):
                    for key in pair_keys(min(inner, outer), max(inner, outer), at):
                        votes[key] += len(skeleton.rows) * (1 if outer < inner else -1)
        return {key: count > 0 for key, count in sorted(votes.items()) if count}


def _operator(skeleton: Skeleton, at: int) -> Operator:
    if not skeleton.tree[at].slot.scopes:
        return Operator(at, CONJUNCT, True)
    label = skeleton.rows[0].gold.nodes[at].label or ""
    return Operator(at, label, bool(skeleton.uses[at].seen.slots))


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
            add(grammar.word_rules.setdefault(head_class, {}), reading.label, [number], share)
