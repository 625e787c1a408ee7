"""Strings of any tokens, such as SCAN's `I_TURN_LEFT I_JUMP`. Each token is a node in a chain."""

from __future__ import annotations

import re
from functools import lru_cache
from unicodedata import normalize

from semgraft.errors import InputError
from semgraft.formats import logical, term
from semgraft.formats.logical.rows import holds_rows, in_rows, split_rows
from semgraft.formats.traits import uncommented
from semgraft.graph import Edge, Graph, Node, Origin
from semgraft.io.table_reader import IN_OUT
from semgraft.io.text import Source
from semgraft.text.tokens import tidy

_OF_LOGICAL_FORMS = re.compile(r"\b(?:AND|[Aa]nd|(?:LAMBDA|lambda) \w+)\b|λ ?\w+|[.;∧]|\* ")
_TWO_TOKENS = re.compile(r"[\w)] +[\w{?]")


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
        raise logical.unfit(graph, "neither a string nor a term")
    return [node.label or "" for node in graph.nodes]


def write(graph: Graph) -> str:
    return " ".join(tokens(graph))


def _evidence(lines: list[str]) -> float:
    """Forms of several tokens without brackets count for little, queries for much, COGS not."""
    if 2 * sum(" ( x _ " in line for line in lines) > len(lines):
        return 0
    source = Source("", enumerate(lines := uncommented(lines), 1))
    if not holds_rows(source):
        return 4 * len(lines) * all("(" in line and _is_query(line) for line in lines)
    forms = [row[1][1] for row in split_rows(source) if not isinstance(row, InputError)]
    plain = [form for form in forms if "(" not in form]
    if 2 * sum(_is_query(form) for form in forms if "(" in form) > len(forms) - len(plain):
        return 4 * len(forms)
    if not plain or 2 * len(plain) < len(forms):
        return 0
    if IN_OUT.fullmatch(source.head(1)[0][1]):
        return 0.3 * len(plain)
    return 0.3 * sum(" " in form.lstrip("* ") for form in plain)


def _is_query(form: str) -> bool:
    """Whether words stand side by side outside brackets, as in `SELECT count(*) WHERE { … }`."""
    outside, depth = "", 0
    for piece in re.split(r"([()])", form):
        depth += piece == "("
        outside += piece if depth == 0 else "()" * (depth == 1 and piece == ")")
        depth -= piece == ")"
    return any(map(_TWO_TOKENS.search, _OF_LOGICAL_FORMS.split(outside)))


NOTATION = in_rows("string", len, read_form, write)._replace(evidence=_evidence)
