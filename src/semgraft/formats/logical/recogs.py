"""The ReCOGS notation: `* cat ( 4 ) ; sleep ( 9 ) AND agent ( 9 , 4 )`.

Variables are arbitrary numbers. Nouns and names stand first, each closed by `;`.
"""

from __future__ import annotations

import re
from itertools import count

from semgraft.formats import logical
from semgraft.formats.logical.alignment import align_records
from semgraft.formats.logical.cogs import is_bare_constant, parse_conjuncts, split_lambdas
from semgraft.formats.logical.rows import in_rows
from semgraft.graph import Edge, Graph, Node, Origin, Pairs
from semgraft.text.tokens import tidy


def read_form(form: str, sentence: str) -> Graph:
    """The form's graph, without anchors."""
    text, (variables, body) = tidy(sentence), split_lambdas(tidy(form))
    origin = Origin("recogs", lambdas=" ".join(variables))
    if is_bare_constant(body):
        constant = Node(0, body, (), logical.CONSTANT)
        return Graph(text, (constant,), tops=(0,), kind="logical", origin=origin)
    conjuncts = parse_conjuncts(body)
    sources = {conjunct.first for conjunct in conjuncts if conjunct.second is not None}
    nouns = len(re.findall(r"\)\s*;", body))
    nodes: list[Node] = []
    node_of: dict[str, int] = {}
    qualities = []

    def add(label: str | None, properties: Pairs, variable: str = "") -> int:
        bound: Pairs = (("variable", variable),) if variable in variables else ()
        nodes.append(Node(len(nodes), label, (), properties + bound))
        return len(nodes) - 1

    for number, (definite, label, variable, second) in enumerate(conjuncts):
        star = logical.DEFINITE if definite else ()
        if second is not None:
            continue
        if variable in node_of:
            quality = add(label, logical.QUALITY + star)
            qualities.append(Edge(node_of[variable], quality, logical.QUALITY_LABEL))
        elif number >= nouns and variable in sources and not definite:
            node_of[variable] = add(label, logical.EVENT, variable)
        elif logical.looks_constant(label) and not definite and variable not in variables:
            node_of[variable] = add(label, logical.CONSTANT)
        else:
            node_of[variable] = add(label, logical.ENTITY + star, variable)

    def node(argument: str) -> int:
        if argument not in node_of and (argument.isdigit() or argument in variables):
            node_of[argument] = add(None, logical.ENTITY, argument)
        elif argument not in node_of:
            node_of[argument] = add(argument, logical.CONSTANT)
        return node_of[argument]

    edges = [Edge(node(c.first), node(c.second), c.predicate) for c in conjuncts if c.second]
    edges += qualities
    tops = logical.find_tops(nodes, edges)
    return Graph(text, tuple(nodes), tuple(edges), tops, kind="logical", origin=origin)


def write(graph: Graph) -> str:
    """Variables are token positions where nodes have them."""
    logical.require_logical(graph)
    if len(graph.nodes) == 1 and graph.nodes[0].get("constant"):
        return graph.nodes[0].label or ""
    places = logical.positions(graph)
    spare, names = count(max(places.values(), default=-1) + 1), dict[int, str]()
    for node in graph.nodes:
        name = node.get("variable") or str(places.get(node.id, ""))
        names[node.id] = name if name and name not in names.values() else str(next(spare))
    below = logical.outgoing(graph.edges)
    qualities = {node.id: node for node in graph.nodes if node.get("sort") == "quality"}
    nouns, rest, modifiers = [], [], []
    for node in sorted(graph.nodes, key=lambda node: places.get(node.id, 0)):
        if node.id in qualities:
            continue
        is_event, name = node.get("sort") == "event", names[node.id]
        said = [_predication(node, name)] if node.label is not None else []
        relations = []
        for edge in below.get(node.id, ()):
            if edge.target in qualities:
                said.append(_predication(qualities[edge.target], name))
            else:
                relations.append(f"{logical.spaced(edge.label)} ( {name} , {names[edge.target]} )")
        if is_event:
            rest += said + relations
        else:
            nouns += said
            modifiers += relations
    bound = "".join(f"LAMBDA {variable} . " for variable in graph.origin.lambdas.split())
    return bound + " ; ".join([*nouns, " AND ".join(rest + modifiers)]).removesuffix(" ; ")


def _predication(node: Node, variable: str) -> str:
    return f"{'* ' if node.get('definite') else ''}{logical.spaced(node.label)} ( {variable} )"


def _vote(line: str) -> float:
    return bool(re.search(r"\(\s*\d+\s*[,)]", line))


NOTATION = in_rows("logical", _vote, read_form, write, align_records)
