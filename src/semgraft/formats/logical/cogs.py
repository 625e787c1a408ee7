"""The COGS notation: `* cat ( x _ 1 ) ; sleep . agent ( x _ 2 , x _ 1 )`.

A variable is the index of its token. A form that was read keeps the order of its conjuncts in
its `layout`, so that it is written back as it came. ReCOGS shares the syntax of the conjuncts.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from semgraft.errors import InputError
from semgraft.formats import logical
from semgraft.formats.logical.alignment import align, place_mentions, resemblance
from semgraft.formats.logical.rows import in_rows
from semgraft.graph import Edge, Graph, Node, Origin, Pairs
from semgraft.text.tokens import tidy, token_spans

_SEPARATOR = re.compile(r"\)\s*(?:;|AND|[Aa]nd\b|∧)")
_LAMBDA = re.compile(r"\s*(?:LAMBDA|lambda|λ)\s*([^\s.()]+)\s*\.")
_CONJUNCT = re.compile(r"(\*?)([^(),;*=]+)\(([^(),;*=]+)(?:,([^(),;*=]+))?")
_SPACE_IN_NAME = re.compile(r"[^\s._*(,]\s+[^\s._*(,]")
_VARIABLE = re.compile(r"[(,]\s*x\s*_?\s*\d")
_RELATION_OF_NUMBER = re.compile(r"\b((?:\w+ ?\. ?)*\w+) ?\( ?\d+ ?,")


class Conjunct(NamedTuple):
    definite: bool
    predicate: str
    """Without spaces: `cat`, `cake.nmod.on`."""
    first: str
    second: str | None


def split_lambdas(form: str) -> tuple[list[str], str]:
    """The variables that a primitive's `LAMBDA`s bind, and the rest of its form."""
    variables, start = [], 0
    while bound := _LAMBDA.match(form, start):
        variables.append(bound[1])
        start = bound.end()
    return variables, form[start:]


def is_bare_constant(form: str) -> bool:
    return re.fullmatch(r"[^\s(),;*=]+", form) is not None


def parse_conjuncts(form: str) -> list[Conjunct]:
    body = form.rstrip("; ")
    parts = _SEPARATOR.split(body.removesuffix(")"))
    logical.refuse_oversize(len(parts))
    conjuncts = [*filter(None, map(_parse_conjunct, parts))]
    if len(conjuncts) == len(parts) and body.endswith(")"):
        return conjuncts
    broken = (part for part in parts if not _parse_conjunct(part))
    column = next((form.find(part) + len(part) - len(part.lstrip()) for part in broken), len(body))
    fix = "Each part is `name ( a )` or `name ( a , b )`, and parts are joined by `AND` or `;`."
    raise InputError("the logical form is malformed", fix, excerpt=form, column=column)


@lru_cache(maxsize=1 << 15)
def _parse_conjunct(part: str) -> Conjunct | None:
    found = _CONJUNCT.fullmatch("".join(part.split()))
    if not found or _SPACE_IN_NAME.search(part) or "" in found[2].split("."):
        return None
    return Conjunct(bool(found[1]), found[2], found[3], found[4])


def read_form(form: str, sentence: str) -> Graph:
    text, form = tidy(sentence), tidy(form)
    variables, body = split_lambdas(form)
    reader, layout = _Reader(text, variables, form), ""
    if "(" not in body and is_bare_constant(body):
        reader.add_constant(body)
    else:
        found = parse_conjuncts(body)
        layout = "".join(["e" if conjunct.second else "n" for conjunct in found])
        reader.read(found if _VARIABLE.search(body) else list(map(_with_x, found)))
    origin = Origin("cogs", layout=layout, lambdas=" ".join(variables))
    nodes, edges = tuple(reader.nodes), tuple(reader.edges)
    return Graph(text, nodes, edges, logical.find_tops(nodes, edges), kind="logical", origin=origin)


def _with_x(conjunct: Conjunct) -> Conjunct:
    """In a form with no `x`, a number is a position."""
    first, second = (f"x_{a}" if a and a.isdigit() else a for a in conjunct[2:])
    return conjunct._replace(first=first or "", second=second)


@lru_cache(maxsize=4096)
def _index(argument: str) -> int | None:
    found = re.fullmatch(r"x_?([0-9]{1,9})", argument)
    return int(found[1]) if found else None


class _Reader:
    """Builds one form's nodes and edges. Nodes with a one-place predicate come first, in order."""

    def __init__(self, text: str, variables: list[str], form: str) -> None:
        self.spans, self.variables, self.form = token_spans(text), variables, form
        self.words = [text[start:end] for start, end in self.spans]
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self.node_of: dict[str, int] = {}

    def add_node(self, label: str | None, position: int | None, properties: Pairs) -> int:
        anchors = () if position is None else (self.spans[position],)
        self.nodes.append(Node(len(self.nodes), label, anchors, properties))
        return len(self.nodes) - 1

    def mentions(self, name: str) -> list[int]:
        exact = [at for at, word in enumerate(self.words) if word == name]
        folded = name.casefold()
        return exact or [at for at, word in enumerate(self.words) if word.casefold() == folded]

    def read(self, conjuncts: list[Conjunct]) -> None:
        relations = [conjunct for conjunct in conjuncts if conjunct.second is not None]
        qualities = self._read_nouns([c for c in conjuncts if c.second is None], relations)
        for relation in relations:
            if relation.definite:
                raise self._fault("`*` marks a noun, not a relation", r"\*", "Remove the `*`.")
            if relation.first not in self.node_of and self._is_variable(relation.first):
                head = relation.predicate.partition(".")[0]
                self._add_variable(relation.first, head, logical.EVENT)
        repeated = self._add_arguments(relations)
        for number, (_, predicate, first, second) in enumerate(relations):
            source, target = self.node_of[first], repeated.get(number, self.node_of[second or ""])
            head, dot, label = predicate.partition(".")
            odd: Pairs = () if dot and head == self.nodes[source].label else (("head", head),)
            self.edges.append(Edge(source, target, label or head, odd if dot else (("head", ""),)))
        self.edges += [Edge(self.node_of[a], b, logical.QUALITY_LABEL) for a, b in qualities]

    def _is_variable(self, argument: str) -> bool:
        return _index(argument) is not None or argument in self.variables

    def _add_variable(self, variable: str, label: str | None, properties: Pairs) -> None:
        position = _index(variable)
        if position is None:
            properties += (("variable", variable),)
            position = 0 if label is not None and len(self.words) == 1 else None
        elif not self.spans:  # A form without its sentence.
            properties, position = (*properties, ("position", position)), None
        elif position >= len(self.spans):
            cause = f"x_{position} points past the end of a sentence of {len(self.spans)} tokens"
            raise self._fault(cause, rf"x\s*_?\s*{position}\b", "Indices count from 0.")
        self.node_of[variable] = self.add_node(label, position, properties)

    def _read_nouns(
        self, nouns: list[Conjunct], relations: list[Conjunct]
    ) -> list[tuple[str, int]]:
        """Add a node for each one-place predicate; return each quality with its bearer."""
        qualities = []
        several = len({noun.first for noun in nouns}) < len(nouns)
        heads = {r.first: r.predicate.partition(".")[0] for r in relations if "." in r.predicate}
        for noun in nouns:
            definite = logical.DEFINITE if noun.definite else ()
            named = noun.first not in self.node_of and self._is_variable(noun.first)
            if named and (several or heads.get(noun.first, noun.predicate) != noun.predicate):
                named = noun.predicate == self._own_label(noun.first, nouns, heads)
            if named:
                self._add_variable(noun.first, noun.predicate, logical.ENTITY + definite)
                continue
            bearer = _index(noun.first) or 0
            nearest = min(
                self.mentions(noun.predicate), key=lambda at: abs(at - bearer), default=None
            )
            node = self.add_node(noun.predicate, nearest, logical.QUALITY + definite)
            qualities.append((noun.first, node))
        for argument, _ in qualities:
            if argument not in self.node_of and not self._is_variable(argument):
                self.add_constant(argument)
            elif argument not in self.node_of:
                self._add_variable(argument, heads[argument], logical.EVENT)
        return qualities

    def _own_label(self, variable: str, nouns: list[Conjunct], heads: dict[str, str]) -> str:
        """Of the predicates of one variable, the one that its token spells."""
        labels = sorted(noun.predicate for noun in nouns if noun.first == variable)
        labels += [heads[variable]] if variable in heads else []
        position = _index(variable) or 0
        word = self.words[position] if position < len(self.words) else ""
        return max(labels, key=lambda label: resemblance(label, word))

    def add_constant(self, name: str) -> None:
        first = next(iter(self.mentions(name)), None)
        self.node_of[name] = self.add_node(name, first, logical.CONSTANT)

    def _add_arguments(self, relations: list[Conjunct]) -> dict[int, int]:
        """Add what only relations mention. A name said twice gets a node for each mention.

        Returns the target of each relation that points at such a name.
        """
        repeated = []
        for relation in relations:
            for argument in (relation.first, relation.second or ""):
                if argument in self.node_of:
                    continue
                if self._is_variable(argument):
                    self._add_variable(argument, None, logical.ENTITY)
                else:
                    self.add_constant(argument)
                    repeated += [argument] if self.words.count(argument) > 1 else []
        targets: dict[int, int] = {}
        for name in repeated:
            uses = [at for at, relation in enumerate(relations) if relation.second == name]
            arcs = [(_index(r.first), _index(r.second or "")) for r in relations]
            fixed = [(a, b) for a, b in arcs if a is not None and b is not None]
            mentions = self.mentions(name)
            chosen = place_mentions([arcs[at][0] or 0 for at in uses], mentions, fixed)
            nodes = dict.fromkeys(sorted(chosen)[:1], self.node_of[name])
            for at, first in nodes.items():
                self.nodes[first] = Node(first, name, (self.spans[at],), logical.CONSTANT)
            for at in sorted(set(chosen))[1:]:
                nodes[at] = self.add_node(name, at, logical.CONSTANT)
            targets |= {use: nodes[position] for use, position in zip(uses, chosen, strict=True)}
        return targets

    def _fault(self, cause: str, pattern: str, fix: str) -> InputError:
        found = re.search(pattern, self.form)
        return InputError(cause, fix, excerpt=self.form, column=found.start() if found else None)


def conjuncts(graph: Graph) -> list[str]:
    """The form's conjuncts: as they were read, or else definites first and then by position."""
    logical.require_logical(graph)
    names, places = _arguments(graph)
    nodes = graph.by_id
    bearers = {e.target: e.source for e in graph.edges if nodes[e.target].get("sort") == "quality"}
    nouns, relations = [], []
    for node in graph.nodes:
        if node.label is not None and node.get("sort") != "event" and not node.get("constant"):
            owner, star = bearers.get(node.id, node.id), "* " if node.get("definite") else ""
            written = f"{star}{logical.spaced(node.label)} ( {names[owner]} )"
            nouns.append((not star, places.get(owner, 0), written))
    for edge in graph.edges:
        if edge.target not in bearers:
            head = edge.get("head", nodes[edge.source].label)
            predicate = logical.spaced(f"{head}.{edge.label}" if head else edge.label)
            written = f"{predicate} ( {names[edge.source]} , {names[edge.target]} )"
            relations.append((True, places.get(edge.source, 0), written))
    layout = graph.origin.layout
    if (layout.count("n"), layout.count("e")) == (len(nouns), len(relations)):
        queues = {"n": iter(nouns), "e": iter(relations)}
        found = [next(queues[kind])[2] for kind in layout]
    else:
        found = [entry[2] for entry in sorted(nouns + relations, key=lambda entry: entry[:2])]
    return found or [node.label or "" for node in graph.nodes[:1]]


def _arguments(graph: Graph) -> tuple[dict[int, str], dict[int, int]]:
    """How each node is written as an argument, and the token index of those that have one."""
    if graph.text and not any(node.anchors for node in graph.nodes) and not graph.origin.lambdas:
        graph = align([graph])[0]
    places, names = logical.positions(graph), {}
    for node in graph.nodes:
        if node.get("constant") or node.get("sort") == "quality":
            names[node.id] = node.label or ""
        elif variable := node.get("variable"):
            names[node.id] = variable
        elif node.id in places:
            names[node.id] = f"x _ {places[node.id]}"
        else:
            cause = f"'{node.label}' matches no word of '{graph.text[:80]}'"
            raise InputError(cause, "COGS variables are word positions; use varfree or recogs.")
    return names, places


def write(graph: Graph) -> str:
    parts = [f"LAMBDA {variable} . " for variable in graph.origin.lambdas.split()]
    found = conjuncts(graph)
    parts += [part + (" ; " if part.startswith("*") else " AND ") for part in found[:-1]]
    return "".join(parts + found[-1:])


def _vote(line: str) -> float:
    """Variables may be bare numbers, as in ReCOGS, whose only dotted relations are `nmod`'s."""
    if _VARIABLE.search(line):
        return 1
    relations = _RELATION_OF_NUMBER.findall(line[-2000:])
    if relations and all("." in name and not name.startswith("nmod") for name in relations):
        return 2
    # A primitive is the same in every notation, and a flat form could be a term.
    return 0.01 * ("LAMBDA" in line) + 0.25 * bool(re.search(r"\) *(AND|;)|\. *\w+ *\(", line))


NOTATION = in_rows("logical", _vote, read_form, write)
