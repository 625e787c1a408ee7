"""The variable-free notation: `eat ( agent = Emma , theme = * cake ( nmod . on = table ) )`.

A shared argument is written out again in full. An edge back to an ancestor, which is a relative
clause's gap, is written as the bare noun.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats import logical
from semgraft.formats.logical import cogs
from semgraft.formats.logical.alignment import align_records
from semgraft.formats.logical.cogs import split_lambdas
from semgraft.formats.logical.rows import in_rows
from semgraft.graph import Edge, Graph, Node, Origin
from semgraft.text.tokens import tidy, words

_SYMBOL = re.compile(r"[(),=*;]|[^\s(),=*;.]+(?:\s*\.\s*[^\s(),=*;.]+)*|\S")
_MAX_UNFOLDED = 20 * logical.MAX_CONJUNCTS


class Term(NamedTuple):
    label: str
    definite: bool
    arguments: tuple[tuple[str, Term], ...]


def read_form(form: str, sentence: str) -> Graph:
    """The form's graph, without anchors. The published files keep COGS's form of a primitive."""
    if split_lambdas(form)[0]:
        graph = cogs.read_form(form, sentence)
        return replace(graph, origin=replace(graph.origin, notation="varfree"))
    text = tidy(sentence)
    terms = _TermParser(tidy(form)).parse()
    builder = _GraphBuilder(text, terms)
    tops = tuple(builder.add(term, None, {}) for term in terms)
    nodes = tuple(builder.nodes[number] for number in range(len(builder.nodes)))
    return Graph(text, nodes, tuple(builder.edges), tops, kind="logical", origin=Origin("varfree"))


class _TermParser:
    def __init__(self, form: str) -> None:
        self.form = form
        self.symbols: list[str] = [*_SYMBOL.findall(form), ""]
        logical.refuse_oversize(form.count("="))
        self.at = 0

    def parse(self) -> list[Term]:
        terms = [self._term(0)]
        while self._take(";"):
            terms.append(self._term(0))
        if self.symbols[self.at]:
            raise self._fault("the end of the form")
        return terms

    def _term(self, depth: int) -> Term:
        logical.refuse_oversize(0, depth)
        definite, label = self._take("*"), self._name()
        arguments: list[tuple[str, Term]] = []
        if self._take("("):
            while not arguments or self._take(","):
                role = self._name()
                if not self._take("="):
                    raise self._fault("`=`")
                arguments.append((role, self._term(depth + 1)))
            if not self._take(")"):
                raise self._fault("`,` or `)`")
        return Term(label, definite, tuple(arguments))

    def _take(self, symbol: str) -> bool:
        taken = self.symbols[self.at] == symbol
        self.at += taken
        return taken

    def _name(self) -> str:
        name = self.symbols[self.at]
        if name in "(),=*;.":
            raise self._fault("a name")
        self.at += 1
        return name.replace(" ", "")

    def _fault(self, expected: str) -> InputError:
        cause = f"the logical form is malformed: expected {expected}"
        fix = "A form is `name ( role = form , role = form )`."
        starts = [*(found.start() for found in _SYMBOL.finditer(self.form)), len(self.form)]
        return InputError(cause, fix, excerpt=self.form, column=starts[self.at])


def _with_parts(terms: Iterable[Term]) -> list[Term]:
    """The terms and all that lies within them."""
    for term in (found := list(terms)):
        found += [argument for _, argument in term.arguments]
    return found


class _GraphBuilder:
    """Turns terms into nodes. A repeated term is one node where the sentence says it only once."""

    def __init__(self, text: str, terms: list[Term]) -> None:
        self.nodes: dict[int, Node] = {}
        self.edges: list[Edge] = []
        self.surplus = Counter([term.label.casefold() for term in _with_parts(terms)])
        said = Counter(words(text.casefold()))
        for label in self.surplus:
            self.surplus[label] -= said.get(label, 1)
        self.count = 0

    def add(self, term: Term, gap: tuple[Term, int] | None, shared: dict[Term, int]) -> int:
        """Add a term that may be the `gap` of a noun above it, or `shared` with its head's head."""
        node, self.count = self.count, self.count + 1
        bare = Term(term.label, term.definite, ())
        is_event = self._is_event(term)
        own: dict[Term, int] = {}
        slots = len(self.edges)
        self.edges += [Edge(node, node)] * len(term.arguments)
        # Nouns come first, so that a clause can share them wherever they are written.
        order = sorted(enumerate(term.arguments), key=lambda pair: self._is_event(pair[1][1]))
        for offset, (role, argument) in order:
            if is_event and argument in shared and self._spend(argument):
                target = shared.pop(argument)
            elif is_event and gap and argument == gap[0] and self._spend(argument):
                target, gap = gap[1], None
            elif role == logical.QUALITY_LABEL and not argument.arguments:
                target = self.add(argument, None, {})
                self.nodes[target] = Node(target, argument.label, (), logical.QUALITY)
            else:
                target = self.add(argument, gap if is_event else (bare, node), dict(own))
            if is_event and not self._is_event(argument):
                own[argument] = target
            self.edges[slots + offset] = Edge(node, target, role)
        if is_event:
            properties = logical.EVENT
        elif term.definite:
            properties = logical.ENTITY + logical.DEFINITE
        else:
            properties = logical.CONSTANT if logical.looks_constant(term.label) else logical.ENTITY
        self.nodes[node] = Node(node, term.label, (), properties)
        return node

    def _spend(self, term: Term) -> bool:
        """Whether the form has this term more often than the sentence does; if so, use one up."""
        if self.surplus[term.label.casefold()] <= 0:
            return False
        for part in _with_parts([term]):
            self.surplus[part.label.casefold()] -= 1
        return True

    @staticmethod
    def _is_event(term: Term) -> bool:
        """Whatever has a plain role is an event, unless that role's clause points back at it."""
        if not term.arguments:
            return False
        roles = [(r, t) for r, t in term.arguments if "." not in r and r != logical.QUALITY_LABEL]
        if term.definite or not roles:
            return False
        inner = _with_parts([part for _, clause in roles for _, part in clause.arguments])
        return Term(term.label, False, ()) not in inner


def unfold(graph: Graph) -> list[Term]:
    """The graph as the terms that this notation writes."""
    logical.require_logical(graph)
    nodes, below = graph.by_id, logical.outgoing(graph.edges)
    ancestors: set[int] = set()
    size = 0

    def term(number: int) -> Term:
        nonlocal size
        size += 1
        if len(ancestors) > logical.MAX_NESTING or size > _MAX_UNFOLDED:
            raise logical.unfit(graph, "too deep to write without variables", "cogs or recogs")
        node, arguments = nodes[number], []
        if number not in ancestors:
            ancestors.add(number)
            for edge in below.get(number, ()):
                # A primitive's arguments are bare variables, which this notation leaves out.
                if nodes[edge.target].label is not None:
                    arguments.append((edge.label or "", term(edge.target)))
            ancestors.remove(number)
        return Term(node.label or "", bool(node.get("definite")), tuple(arguments))

    return [term(top) for top in graph.tops or logical.find_tops(graph.nodes, graph.edges)]


def spell(term: Term, sort: bool = False) -> str:
    """A term as text; with `sort`, the same text whatever the order of its arguments."""
    arguments = [f"{logical.spaced(role)} = {spell(part, sort)}" for role, part in term.arguments]
    head = f"* {term.label}" if term.definite else term.label
    listed = " , ".join(sorted(arguments) if sort else arguments)
    return f"{head} ( {listed} )" if arguments else head


def write(graph: Graph) -> str:
    if graph.origin.lambdas and graph.origin.notation == "varfree":
        return cogs.write(graph)
    return " ; ".join(spell(term) for term in unfold(graph))


def _vote(line: str) -> float:
    return bool(re.search(r"\([^()]*=", line))


NOTATION = in_rows("logical", _vote, read_form, write, align_records)
