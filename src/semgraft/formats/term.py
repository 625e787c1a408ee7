"""Terms, such as GeoQuery's `answer(city(loc_2(stateid(new york))))`.

Each symbol is a node, numbered in the order of writing. An edge's label is its argument's place,
counted from 1. A name may hold spaces, and in quotes it may hold commas and brackets too.
"""

from __future__ import annotations

import re
from collections import Counter

from semgraft.errors import InputError
from semgraft.formats import logical
from semgraft.formats.logical.rows import in_rows
from semgraft.graph import Edge, Graph, Node, Origin
from semgraft.text.tokens import tidy

_SYMBOL = re.compile(r"""[(),]|('[^']*'|"[^"]*")(?= ?[(),]|$)|[^ (),]+( [^ (),]+)*""")
_NESTED = re.compile(r"\w ?\([^()=\t]*\w ?\(")
_FLAT = re.compile(r"\w ?\([^()=\t]*\)")
_POSITION = re.compile(r"[(,]\s*x\s*_\s*\d")
_UNBALANCED = "its brackets are unbalanced"
_CALLED = (("called", True),)
"""Marks a name with empty brackets, as in `now()`."""


def read_form(form: str, sentence: str) -> Graph:
    form = tidy(form)
    nodes: list[Node] = []
    edges: list[Edge] = []
    opened: list[int] = []
    arguments = Counter[int]()

    def add(label: str) -> None:
        for head in opened[-1:]:
            arguments[head] += 1
            edges.append(Edge(head, len(nodes), str(arguments[head])))
        nodes.append(Node(len(nodes), label))

    before = "start"
    for found in _SYMBOL.finditer(form):
        symbol = found[0] if found[0] in "()," else "name"
        if symbol == "name" and before in ("start", "(", ","):
            add(found[0])
        elif symbol == "(" and before in ("name", "(", ","):
            if before != "name":  # A tuple, as in Prolog.
                add("")
            opened.append(len(nodes) - 1)
        elif symbol == ")" and opened and before != ",":
            closed = opened.pop()
            if before == "(":
                nodes[closed] = Node(closed, nodes[closed].label, (), _CALLED)
        elif not (symbol == "," and opened and before in ("name", ")")):
            reason = (
                _UNBALANCED if symbol == ")" and not opened else f"'{found[0]}' is out of place"
            )
            raise _malformed(reason, form, found.start())
        before = symbol
        logical.refuse_oversize(len(nodes), len(opened))
    if opened or not nodes:
        raise _malformed(_UNBALANCED if opened else "it is empty", form, len(form))
    return Graph(tidy(sentence), tuple(nodes), tuple(edges), (0,), origin=Origin("term"))


def _malformed(reason: str, form: str, column: int) -> InputError:
    fix = "A term is `name` or `name(term, term)`. If a form may be any tokens, give --from string."
    return InputError(f"the term is malformed: {reason}", fix, excerpt=form, column=column)


def _symbols(graph: Graph) -> list[str]:
    if graph.kind == "string" and graph.nodes:
        graph = read_form(" ".join(node.label or "" for node in graph.nodes), graph.text)
    unwritten, below = {node.id: node for node in graph.nodes}, logical.outgoing(graph.edges)
    symbols: list[str] = []
    pending: list[int | str] = list(graph.tops[:1])
    while pending and graph.kind == "term":
        item = pending[-1]
        if isinstance(item, int) and item not in unwritten:
            break
        pending.pop()
        if isinstance(item, str):
            symbols.append(item)
            continue
        node = unwritten.pop(item)
        symbols.append(node.label or "")
        if item in below or node.properties == _CALLED:
            listed = [part for edge in below.get(item, ()) for part in (",", edge.target)]
            pending += reversed(["(", *listed[1:], ")"])
    if pending or unwritten:
        raise logical.unfit(graph, "not a term")
    return symbols


def tokens(graph: Graph) -> list[str]:
    """Each bracket, comma and word of a name. Joined by spaces, they read as the same term."""
    return " ".join(_symbols(graph)).split()


def write(graph: Graph) -> str:
    return "".join(", " if symbol == "," else symbol for symbol in _symbols(graph))


def _vote(line: str) -> float:
    """Only terms nest without roles. A flat one could be a logical form too."""
    if _POSITION.search(line):
        return 0
    return 3 if _NESTED.search(line) else 0.2 * bool(_FLAT.search(line))


NOTATION = in_rows("term", _vote, read_form, write)
