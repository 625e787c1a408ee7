"""Strings of any tokens, such as SCAN's `I_TURN_LEFT I_JUMP`. Each token is a node in a chain."""

from __future__ import annotations

from functools import lru_cache
from unicodedata import normalize

from semgraft.errors import InputError
from semgraft.formats import logical, term
from semgraft.formats.logical.rows import IN_OUT, Row, holds_rows, in_rows, split_rows
from semgraft.formats.traits import uncommented
from semgraft.graph import Edge, Graph, Node, Origin
from semgraft.io.text import Source
from semgraft.text.tokens import tidy


def read_form(form: str, sentence: str) -> Graph:
    labels = normalize("NFC", form).split()
    logical.refuse_oversize(len(labels))
    nodes = tuple(map(_node, range(len(labels)), labels))
    tops = (0,) if nodes else ()
    return Graph(tidy(sentence), nodes, _chain(len(nodes)), tops, origin=Origin("string"))


@lru_cache(maxsize=1 << 14)
def _node(place: int, label: str) -> Node:
    """Rows share their nodes, as long strings over few tokens would otherwise fill the memory."""
    return Node(place, label)


@lru_cache(maxsize=256)
def _chain(length: int) -> tuple[Edge, ...]:
    return tuple(Edge(at, at + 1, "next") for at in range(length - 1))


def tokens(graph: Graph) -> list[str]:
    if graph.kind == "term":
        return term.tokens(graph)
    if graph.kind != "string" and graph.nodes:
        cause = f"the graph of '{graph.text[:60]}' is neither a string nor a term"
        raise InputError(cause, "Write it as mrp or penman.")
    return [node.label or "" for node in graph.nodes]


def write(graph: Graph) -> str:
    return " ".join(tokens(graph))


def _evidence(lines: list[str]) -> float:
    """Rows whose forms have several tokens and no bracket. They count for little."""
    lines = uncommented(lines)
    source = Source("", enumerate(lines, 1))
    if 2 * sum("(" in line for line in lines) > len(lines) or not holds_rows(source):
        return 0
    forms = [row.form for row in split_rows(source) if isinstance(row, Row)]
    plain = [form for form in forms if "(" not in form]
    if IN_OUT.fullmatch(lines[0]):
        return 0.3 * len(plain)
    return 0.3 * sum(" " in form.lstrip("* ") for form in plain)


NOTATION = in_rows("string", len, read_form, write)._replace(evidence=_evidence)
