"""A graph unfolded for realising: each phrase's head, with what its rule and parts must say."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from semgraft.errors import InputError
from semgraft.formats import logical
from semgraft.formats.logical import varfree
from semgraft.graph import Graph
from semgraft.parsers.grammar.rules import (
    CONJUNCT,
    MODIFIER,
    OPERATOR,
    Grammar,
    counts_leftwards,
    is_counting,
    role_stem,
    role_through,
    slots_of,
    split_through,
)
from semgraft.parsers.logical import role_of


@dataclass(eq=False)
class Term:
    label: str
    is_definite: bool = False
    identity: Hashable = None
    """Its node, if the notation tells it from another of the same spelling."""
    arguments: dict[str, list[Term]] = field(default_factory=dict)
    modifiers: list[tuple[str, Term]] = field(default_factory=list)
    """Terms that point at it, by their role."""

    def spelling(self) -> Hashable:
        below = ((role, *map(Term.spelling, terms)) for role, terms in self.arguments.items())
        return self.label, self.is_definite, frozenset(below)

    def below(self) -> list[Term]:
        found = [self]
        for term in found:
            found += [each for terms in term.arguments.values() for each in terms]
        return found

    def may_be(self, other: Term) -> bool:
        """A gap is written as the bare noun."""
        if self.identity is not None:
            return self.identity == other.identity
        is_alike = (self.label, self.is_definite) == (other.label, other.is_definite)
        return is_alike and (not self.arguments or self.spelling() == other.spelling())


def are_same(terms: list[Term], others: list[Term]) -> bool:
    return len(terms) == len(others) and all(any(map(t.may_be, others)) for t in terms)


def form_of(graph: Graph) -> list[str]:
    """What two graphs of different sentences must share to have one meaning."""
    return sorted(varfree.spell(term, sort=True) for term in varfree.unfold(graph))


@dataclass
class Peeled:
    head: Term
    wrappers: list[tuple[str, list[Term]]]
    """Its operators and its further conjuncts, by role, from the outermost inwards."""
    wordless: list[tuple[str, str]]
    """The role and label of each node with no word."""


class Unfolder:
    def __init__(self, grammar: Grammar) -> None:
        lines = [line for lists in grammar.decisions.values() for each in lists for line in each]
        self.wordless = {addition.label for line in lines for addition in line.adds}
        self.roles = grammar.roles
        self.joints = {j[0]: j[1] for role in self.roles if (j := split_through(role))}
        self.kinds = {x: type for labels in grammar.types.values() for x, type in labels.items()}
        self.precedes: dict[tuple[str, str], bool] = {}
        """By type and role, whether an operator or a conjunct stands left of its host."""
        for part in grammar.parts:
            for slot in (s for s in slots_of(part.symbols) if s.wraps):
                self.precedes.setdefault((part.host, slot.role), part.sites[0].startswith("left"))

    def unfold(self, graph: Graph) -> list[Term]:
        if any(node.label is None for node in graph.nodes):
            raise InputError("it has a variable that nothing fills")
        counting = {role_stem(role): role for role in self.roles if is_counting(role)}

        def term(number: int, ancestors: frozenset[int]) -> Term:
            node = graph.node(number)
            is_named = graph.origin.notation == "varfree" or node.get("constant")
            found = Term(node.label or "", bool(node.get("definite")), None if is_named else number)
            for edge in () if number in ancestors else graph.outgoing(number):
                role, child = role_of(edge), term(edge.target, ancestors | {number})
                role = role if role in self.roles else counting.get(role_stem(role), role)
                found.arguments.setdefault(role, []).append(child)
            for role in filter(counts_leftwards, found.arguments):
                found.arguments[role].reverse()
            return found

        roots = graph.tops or logical.find_tops(graph.nodes, graph.edges)
        tops = [term(top, frozenset()) for top in roots]
        main = [top for top in tops if self.kinds.get(top.label) != MODIFIER or not top.arguments]
        for top in (top for top in tops if top not in main):
            role, (modified, *_) = next(iter(top.arguments.items()))
            del top.arguments[role]
            hosts = [each for other in main for each in other.below() if each.may_be(modified)]
            main += [modified] * (not hosts)
            (hosts or [modified])[0].modifiers.append((role, top))
        return main

    def peel(self, terms: list[Term], type: str) -> Peeled | None:
        """Take conjuncts, operators and wordless nodes off, down to the phrase's own head."""
        found = Peeled(terms[0], [], [])
        while True:
            if len(terms) > 1:
                if (type, CONJUNCT) not in self.precedes:
                    return None
                head, others = self._split(terms, type, CONJUNCT)
                terms = [head]
                found.wrappers.append((CONJUNCT, others))
            (term,) = terms
            role = next((r for r in term.arguments if (type, r) in self.precedes), None)
            if self.kinds.get(term.label) == OPERATOR and role is not None:
                head, others = self._split(term.arguments[role], type, role)
                rest = {r: each for r, each in (term.arguments | {role: others}).items() if each}
                terms = [head]
                found.wrappers.append((role, [replace(term, arguments=rest)]))
            elif self.joints.get(term.label) in term.arguments:
                terms = [self._contract(term)]
            elif term.label in self.wordless and len(term.arguments) == 1:
                ((role, terms),) = term.arguments.items()
                found.wordless.append((role, term.label))
            else:
                break
        said: dict[str, list[Term]] = {}
        for role, argument in ((r, t) for r, each in term.arguments.items() for t in each):
            if argument.label in self.wordless and not argument.arguments:
                found.wordless.append((role, argument.label))
            else:
                said.setdefault(role, []).append(argument)
        found.head = replace(term, arguments=said)
        return found

    def _split(self, terms: list[Term], type: str, role: str) -> tuple[Term, list[Term]]:
        return (terms[-1], terms[:-1]) if self.precedes[type, role] else (terms[0], terms[1:])

    def _contract(self, term: Term) -> Term:
        main = self.joints[term.label]
        head, *others = term.arguments[main]
        rest = term.arguments | {main: others}
        moved = {role_through(term.label, main, role): each for role, each in rest.items() if each}
        return replace(head, arguments=head.arguments | moved)
