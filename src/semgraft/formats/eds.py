"""DELPH-IN's own notation for EDS, through PyDelphin: `{e3: e3:_rain_v_1<3:9>[]}`.

It has no place for the text. A node has one anchor and one edge of each label, and a graph one top.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

from semgraft.errors import InputError, log
from semgraft.formats.logical import outgoing
from semgraft.formats.traits import CERTAIN, Notation, Records, check, usual
from semgraft.graph import Edge, Graph, Node, Origin, Pairs, Span
from semgraft.io.text import Line, Source

_START = re.compile(r"(#[^\s{]+\s*)?\{\s*(\}|\|?[^\s\":{}]*\s*:|\(fragmented|\(cyclic|$)")
_NODE = re.compile(r'[^\s":]:[^\s"]+.*\[.*\]')
_CONSTANT = re.compile(r'\("(?:[^"\\]|\\.)*"\)')
_UNSAFE = re.compile(r"[\s:,<(\[\]{}]|^[|#]|%(?=[0-9a-fA-F]{2})")
_OTHER_LINK = re.compile(r"<(@[0-9]+|[0-9]+#[0-9]+|[0-9]+( [0-9]+)*)>")
_FIX = "An EDS looks like {e3: e3:_rain_v_1<3:9>[]}. Mend this one or remove it."


def _evidence(lines: list[str]) -> float:
    opened = any(map(_START.match, lines[:20])) and usual(r"[{}|]|(?!IN:)[^\s:]+:", lines)
    return CERTAIN * (opened and any(_NODE.search(line[:1000]) for line in lines[:20]))


def scan(source: Source) -> Records:
    from delphin.codecs import eds as codec
    from delphin.exceptions import PyDelphinException

    for text, lines in _records(source):
        try:
            source.check(lines[0][0] - bool(text), lines[-1][0])
            [structure] = codec.loads("\n".join(line for _, line in lines))
            yield graph_of(structure, text, structure.identifier or "", whole=True)
        except InputError as error:
            yield error.at(source.name, error.line or lines[0][0])
        except (PyDelphinException, ValueError, LookupError, StopIteration, TypeError) as error:
            number, line = lines[min(getattr(error, "lineno", 0) or len(lines), len(lines)) - 1]
            cause = f"not EDS: {getattr(error, 'message', '') or 'it is cut short or doubled'}"
            yield InputError(cause, _FIX, path=source.name, line=number, excerpt=line)


def _records(source: Source) -> Iterator[tuple[str, list[Line]]]:
    """Each graph's lines, and its text if a `SENT:` line stands above it, as ACE prints."""
    text, lines, depth = "", list[Line](), 0
    for number, line in source.lenient():
        line = " ".join(line.split())
        if depth and line.startswith(("#", "{")):  # The graph before this one never closed.
            yield text, lines
            text, lines, depth = "", [], 0
        if line.startswith("SENT: "):
            text = line.removeprefix("SENT: ")
        elif line and not line.startswith(("# ", "NOTE: ", "```")):
            lines.append((number, line))
            marks = _CONSTANT.sub("", line)
            depth += marks.count("{") - marks.count("}")
            if depth <= 0 and not re.fullmatch(r"#[^\s{]+", line):
                yield text, lines
                text, lines, depth = "", [], 0
    if lines:
        yield text, lines


def graph_of(structure: Any, text: str, name: str, whole: bool) -> Graph:
    """PyDelphin's EDS as a graph: `whole`, or with only what MRP's EDS files have."""
    ids = {node.id: number for number, node in enumerate(structure.nodes)}
    if len(ids) < len(structure.nodes) and whole:
        raise InputError("two nodes have the same variable", "Give each its own.")
    nodes, edges = [], []
    for number, node in enumerate(structure.nodes):
        label, said = node.predicate, {"carg": node.carg}
        if whole:
            label, carg = unquote(label), node.carg and re.sub(r"\\(.)", r"\1", node.carg)
            said = {"carg": carg, "type": node.type, **node.properties}
        anchors, link = place_of(node)
        properties = tuple(pair for pair in said.items() if pair[1] is not None)
        nodes.append(Node(number, label, anchors, properties + link))
        for role, target in node.edges.items():
            if target not in ids:
                raise InputError(f"{node.id}'s {role} names {target}, which is no node", _FIX)
            edges.append(Edge(number, ids[target], unquote(role)))
    tops = (ids[structure.top],) if structure.top in ids else ()
    origin = Origin("eds", "eds", 1, variables=tuple(ids)) if whole else Origin("mrp", "eds", 1)
    return check(Graph(text, tuple(nodes), tuple(edges), tops, name, origin=origin))


def place_of(node: Any) -> tuple[tuple[Span, ...], Pairs]:
    """A PyDelphin node's anchor. A link to tokens or to a chart is the property `lnk` instead."""
    if node.cfrom >= 0:
        return ((node.cfrom, node.cto),), ()
    return (), (("lnk", str(node.lnk)),) if _OTHER_LINK.fullmatch(str(node.lnk)) else ()


def link_of(node: Node) -> Any:
    """The inverse of `place_of`. Several anchors become one that spans them."""
    from delphin.lnk import Lnk

    if places := [place for anchor in node.anchors for place in anchor]:
        return Lnk.charspan(min(places), max(places))
    return Lnk(node.get("lnk")) if _OTHER_LINK.fullmatch(str(node.get("lnk"))) else None


def write(graph: Graph) -> str:
    from delphin import eds
    from delphin.codecs import eds as codec

    names = {node.id: f"_{node.id}" for node in graph.nodes}
    if len(graph.origin.variables) == len(names):
        names = dict(zip(names, map(_symbol, graph.origin.variables), strict=True))
    below, nodes = outgoing(graph.edges), []
    for node in graph.nodes:
        roles = {_symbol(edge.label).upper(): names[edge.target] for edge in below.get(node.id, ())}
        said = {_symbol(name): _symbol(value) for name, value in node.properties if name.isupper()}
        sort, carg = node.get("type"), node.get("carg", node.get("CARG"))
        said.pop("CARG", None)
        if carg is not None:
            carg = re.sub(r'["\\]', r"\\\g<0>", " ".join(str(carg).split()))
        label, sort, link = _symbol(node.label), sort and _symbol(sort), link_of(node)
        nodes.append(eds.Node(names[node.id], label, sort, roles, said, carg, link))
    top = names[graph.tops[0]] if graph.tops else None
    if sum(len(node.edges) for node in nodes) < len(graph.edges) or len(graph.tops) > 1:
        lost = "EDS holds one top, and one edge of each label from a node; others are left out"
        log.warning("graph %s: %s", graph.id or f"of '{graph.text[:40]}'", lost)
    return str(codec.encode(eds.EDS(top, nodes, identifier=re.sub(r"[\s{}]", "_", graph.id))))


def _symbol(name: object) -> str:
    """Characters that the notation reserves are written as in a web address."""
    return _UNSAFE.sub(lambda found: quote(found[0], safe=""), str(name or "_"))


NOTATION = Notation("graph", _evidence, scan, write, lambda graph: write(graph) + "\n\n")
