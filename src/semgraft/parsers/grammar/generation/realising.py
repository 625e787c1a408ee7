"""From a graph to a sentence: a search from the top down for a derivation that says just that."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.parsers.grammar.derivations import Context, Derivation
from semgraft.parsers.grammar.generation.terms import Peeled, Term, Unfolder, are_same, form_of
from semgraft.parsers.grammar.generation.writer import Item, Writer, gap_role, joins
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.productions import Category, Production
from semgraft.parsers.grammar.rules import HEAD, SAME_AS, SENTENCE, Slot
from semgraft.parsers.grammar.semantics import additions

MAX_STEPS = 20_000
_ATTEMPTS = 12
_SHARES = 100.0

Fillers = dict[str, list[Term]]


class _Open(NamedTuple):
    """What fills the open slots of a phrase."""

    gap: list[Term]
    lent: Fillers
    """By the role that it lacks."""
    host: Fillers
    """For an operator, the arguments of its host, which its own conjuncts may share."""


class Realiser(Writer):
    def __init__(self, parser: GrammarParser) -> None:
        super().__init__(parser, seed=0)
        self._unfolder = Unfolder(self.grammar)
        self._labels = {label for _, label in self.words}
        self._is_random, self._steps, self._deepest = False, 0, ""
        self._failed: set[tuple[object, ...]] = set()

    def say(self, graph: Graph) -> str:
        """A sentence whose best parse is the graph, or else one that has it among its parses."""
        if not graph.nodes:
            raise InputError("it has no nodes")
        wanted = form_of(graph)  # Refuses what is no logical form, or is too large to unfold.
        tops, ambiguous = self._unfolder.unfold(graph), []
        known = self._labels | self._unfolder.wordless | self._unfolder.joints.keys()
        if unknown := [node.label for node in graph.nodes if node.label not in known]:
            raise InputError(f"the grammar has no word for '{unknown[0]}'")
        self.rng.seed(0)
        self._steps, self._deepest = 0, ""
        for attempt in range(_ATTEMPTS):
            self._is_random, self._failed = attempt > 0, set()
            if (derivation := self._sentence(tops)) is None:
                break
            said, _ = self.write(derivation)
            best = self.parser.whole_parses(said.text, 1)
            if best and form_of(best[0].graph) == wanted:
                return said.text
            ambiguous += [said.text] * (form_of(said) == wanted)
        if ambiguous:
            return ambiguous[0]
        if self._steps > MAX_STEPS:
            raise InputError(f"no way to say it was found in {MAX_STEPS:,} steps")
        raise InputError(self._deepest or "no sentence of the grammar has just this meaning")

    def _ranked(self, chances: Mapping[Item, float]) -> list[Item]:
        """The likeliest first, and after the first attempt in a weighted random order."""
        noise = self.rng.expovariate if self._is_random else float
        return sorted(chances, key=lambda item: noise(1) / (chances[item] + 1e-30) ** 0.5)

    def _sentence(self, tops: list[Term]) -> Derivation | None:
        found = None
        for production in self._ranked(self.productions[Category(SENTENCE)]):
            for found, main in self._by_rule(production, tops):
                if len(found.children) == 1 or self.suits_its_gap(production, main):
                    return found
        return found

    def _by_rule(
        self, rule: Production, tops: list[Term]
    ) -> Iterator[tuple[Derivation, Derivation]]:
        """Each sentence that one rule gives, with its main clause."""
        sentence, nothing = self.phrase(rule, self.weights.sentence, ()), _Open([], {}, {})
        slots = rule.places
        at, *fronted = sorted(slots, key=lambda at: slots[at].is_filler)
        for said, gap in self._fillers(tops, slots[fronted[0]]) if fronted else [(tops, [])]:
            if not (main := self._slot(rule, at, sentence, said, nothing._replace(gap=gap))):
                continue
            if not fronted:
                yield sentence._replace(children=(main,)), main
            elif filler := self._slot(rule, fronted[0], sentence, gap, nothing, gap_role(main)):
                children = (filler, main) if fronted[0] < at else (main, filler)
                yield sentence._replace(children=children), main

    def _fillers(self, tops: list[Term], slot: Slot) -> Iterator[tuple[list[Term], list[Term]]]:
        """What the clause must say, and what may be fronted out of it."""
        if slot.role:
            rest = dict(tops[0].arguments)
            if topic := rest.pop(slot.role, None):
                yield [replace(tops[0], arguments=rest), *tops[1:]], topic
            return
        asking = self.grammar.lexicon.stand_ins.values()
        yield from ((tops, [term]) for top in tops for term in top.below() if term.label in asking)

    def _slot(
        self,
        holder: Production,
        at: int,
        above: Derivation,
        terms: list[Term],
        open_: _Open,
        role: str = "",
    ) -> Derivation | None:
        """A phrase for one slot. `role` is that of a filler's gap."""
        category, context = holder.needs(at), Context(holder.symbols, at, above)
        key = category, *terms, None, *open_.gap, *(t for each in open_.lent.values() for t in each)
        peeled = None if key in self._failed else self._unfolder.peel(terms, category.type)
        if peeled is None:
            return None
        for each in self._with_anaphors(peeled):
            for production in self._ranked(self._candidates(category, each.head)):
                self._steps += 1
                if self._steps > MAX_STEPS:
                    return None
                if found := self._phrase(production, each, context, open_, role):
                    return found
        self._failed.add(key)
        listed = ", ".join(peeled.head.arguments) or "no arguments"
        self._deepest = self._deepest or f"no rule says '{peeled.head.label}' with {listed} there"
        return None

    def _with_anaphors(self, peeled: Peeled) -> Iterator[Peeled]:
        """First with an anaphor for an argument that repeats another, and then without."""
        arguments = peeled.head.arguments
        for role, other in product(arguments, repeat=2):
            label = SAME_AS + other
            if role != other and are_same(arguments[role], arguments[other]):
                if label in self._labels:
                    said = arguments | {role: [Term(label)]}
                    yield replace(peeled, head=replace(peeled.head, arguments=said))
                if label in self._unfolder.wordless:
                    head = replace(peeled.head, arguments=arguments.copy())
                    del head.arguments[role]
                    yield Peeled(head, peeled.wrappers, [*peeled.wordless, (role, label)])
        yield peeled

    def _candidates(self, category: Category, head: Term) -> dict[Production, float]:
        found = {}
        for production, chance in self.productions.get(category, {}).items():
            rule, total = production.rule, self.grammar.counts[production.number].total
            words = self.words.get((rule.head_class, head.label))
            is_filled = all(slot.role in head.arguments or slot.inverse for slot in rule.slots)
            if words and is_filled and bool(rule.properties) == head.is_definite:
                own = max(word.rules.get(production.number, -99) for word in words)
                sharing = sum(bool(slot.lacks) for slot in rule.slots)
                found[production] = chance / total * math.exp(own) * _SHARES**sharing
        return found

    def _phrase(
        self, production: Production, peeled: Peeled, context: Context, open_: _Open, role: str
    ) -> Derivation | None:
        filled, rest = self._assign(production, peeled.head)
        for (_, slot, source), terms in zip(production.arguments, filled, strict=True):
            given = open_.gap if source == "gap" else open_.lent.get(slot.role, [])
            if not terms or (isinstance(source, str) and not are_same(terms, given)):
                return None
        shared = open_.host | peeled.head.arguments
        shared[""] = shared.get(production.subject) or open_.host.get("", [])
        wanted = rest + peeled.wrappers[::-1]
        phrase = self._with_parts(production, peeled, wanted, context, shared, role)
        children = []
        for (at, slot, source), terms in zip(production.arguments, filled, strict=True):
            if phrase is not None and isinstance(source, int):
                inner = self._open_for(slot, phrase, peeled.head, shared)
                inner = inner._replace(gap=open_.gap) if at == production.passes else inner
                if (child := self._slot(production, at, phrase, terms, inner)) is None:
                    return None
                children.append(child)
        return phrase and phrase._replace(children=(*children, *phrase.children))

    def _assign(
        self, production: Production, head: Term
    ) -> tuple[list[list[Term]], list[tuple[str, list[Term]]]]:
        """The terms for each of a rule's slots, and what is left for parts to say."""
        left = {role: terms.copy() for role, terms in head.arguments.items()}
        modifiers, slots = head.modifiers.copy(), production.rule.slots
        repeats = {s.role for part in self.parts_for(production.rule.type) for s in part.rule.slots}
        filled = []
        for number, slot in enumerate(slots):
            if slot.inverse:
                filled.append([modifiers.pop(0)[1]] if modifiers else [])
                continue
            has_more = slot.role in repeats or slot.role in (s.role for s in slots[number + 1 :])
            terms, size = left[slot.role], 1 if has_more else len(left[slot.role])
            filled.append(terms[:size])
            del terms[:size]
        rest = [(role, term) for role, terms in left.items() for term in terms] + modifiers
        return filled, [(role, [term]) for role, term in rest]

    def _open_for(self, slot: Slot, above: Derivation, head: Term, shared: Fillers) -> _Open:
        """`shared` has the head's arguments, and its subject under the empty role."""
        by_subject = joins(slot, above) and len(slot.lacks) == 1 and shared[""]
        lent = {lacked: by_subject or shared.get(role, []) for lacked, role in slot.lacks}
        return _Open([head] if slot.binds else [], lent, shared if slot.scopes else {})

    def _with_parts(
        self,
        production: Production,
        peeled: Peeled,
        wanted: list[tuple[str, list[Term]]],
        context: Context,
        shared: Fillers,
        role: str,
    ) -> Derivation | None:
        """A phrase whose parts say what is `wanted`, innermost first, with its wordless nodes."""
        words = self.words[production.rule.head_class, peeled.head.label]
        bare, parts = self.phrase(production, words[0], ()), []
        for part_role, terms in wanted:
            if (part := self._part(bare, peeled.head, part_role, terms, shared)) is None:
                return None
            parts.append(part)
        forms = self.forms(production.rule.head_class, peeled.head.label)
        for helpers in self._ranked(self.helpers(production.rule.type, context.slot.role)):
            sites = [(self._ranked(self.boundaries(each, production)), each) for each in helpers]
            extra = [(found[0], self.part(each)) for found, each in sites if found]
            phrase = self.phrase(production, words[0], _in_order(parts + extra, production))
            scores = self.form_scores(phrase, context, list(forms))
            costs = {w: -scores[w] - forms[w] - w.gap_fit[role] * bool(role) for w in forms}
            for word in sorted(forms, key=costs.__getitem__):
                phrase = phrase._replace(word=word)
                if self._adds(phrase, context, peeled):
                    return phrase
        return None

    def _adds(self, phrase: Derivation, context: Context, peeled: Peeled) -> bool:
        """Whether a phrase brings just the wordless nodes that it should, with some punctuation."""
        is_main = context.above is not None and context.above.position < 0
        seen = [ends for each in self.grammar.style.ends.values() for ends in each if is_main]
        contexts = (context._replace(ends=ends) for ends in seen or [("", "")])
        added = ([each[:2] for each in additions(self.grammar, phrase, c)] for c in contexts)
        return sorted(peeled.wordless) in map(sorted, added)

    def _part(
        self, host: Derivation, head: Term, role: str, terms: list[Term], shared: Fillers
    ) -> tuple[int, Derivation] | None:
        options = {
            part: chance * _SHARES ** len(slot.lacks)
            for part, chance in self.parts_for(host.production.rule.type).items()
            for slot in part.rule.slots
            if slot.role == role
        }
        for part in self._ranked(options):
            ((at, slot),) = part.places.items()
            sites = self._ranked(self.boundaries(part, host.production, terms[0].label))
            inner = self._open_for(slot, host, head, shared)
            if sites and (child := self._slot(part, at, host, terms, inner)):
                return sites[0], self.part(part)._replace(children=(child,))
        self._deepest = self._deepest or f"no rule gives '{head.label}' the role {role} there"
        return None


def _in_order(
    parts: list[tuple[int, Derivation]], host: Production
) -> list[tuple[int, Derivation]]:
    """From left to right, given from the head outwards."""
    head = host.symbols.index(HEAD)
    ranks = [(at, -number if at <= head else number) for number, (at, _) in enumerate(parts)]
    return [part for _, part in sorted(zip(ranks, parts, strict=True), key=lambda each: each[0])]
