"""MRP: one JSON graph on each line, in any framework (EDS, PTG, DM, PSD, UCCA, AMR)."""

from __future__ import annotations

import re
from datetime import date
from typing import Any

import msgspec
from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.formats import keys
from semgraft.formats.traits import CERTAIN, Notation, Records, check, name_of, usual
from semgraft.graph import Edge, Graph, Node, Origin, Pairs, plain_number
from semgraft.io.cells import json_values
from semgraft.io.text import Source

_FIX = "An MRP file holds one JSON graph on each line. Mend this graph or remove it."
_CONTENT = ("id", "input", "tops", "nodes", "edges")
_HEADING = ("flavor", "framework", "version", "time")
_FLAVORS = {"dm": 0, "psd": 0, "pas": 0, "ccd": 0, "ud": 0, "eds": 1, "ptg": 1, "ucca": 1, "amr": 2}
_FIRST_RELEASE = ("cogs", "varfree", "recogs", "semgraft")
"""The frameworks under which it wrote its own graphs, with no marker."""
_BESIDE_ATTRIBUTES = ("normal", "confidence")
"""An edge's own keys. Among its attributes, they would be scored."""
_KEY = re.compile(r'"(nodes|edges|tops|framework|flavor)"\s*:')
_LINE_SEPARATOR = re.compile("[\x85\u2028\u2029]")
_ENCODER = msgspec.json.Encoder(enc_hook=plain_number)


class _Anchor(msgspec.Struct):
    start: int = msgspec.field(name="from")
    end: int = msgspec.field(name="to")


class _Node(msgspec.Struct):
    id: int
    label: str | None = None
    anchors: list[_Anchor] | None = None
    properties: list[str] | None = None
    values: list[Any] | None = None


class _Edge(msgspec.Struct):
    source: int
    target: int
    label: str | None = None
    normal: str | None = None
    confidence: float | None = None
    attributes: list[str] | None = None
    properties: list[str] | None = None
    """What the 2019 files call attributes."""
    values: list[Any] | None = None


class _Record(msgspec.Struct):
    id: str | int = ""
    input: str | None = None
    tops: list[int] | None = None
    nodes: list[_Node] | None = None
    edges: list[_Edge] | None = None


def _evidence(lines: list[str]) -> float:
    return CERTAIN * (any(map(_KEY.search, lines)) and usual(r'[][{}]|"[^"]*"\s*:', lines))


def scan(source: Source) -> Records:
    warned = False
    for item in json_values(source):
        if isinstance(item, InputError):
            yield item
            continue
        number, fields = item
        yield (graph := source.record(number, number, _checked, fields))
        if isinstance(graph, Graph) and not warned:
            parts = (("nodes", "anchorings"), ("edges", "anchors"))
            if warned := any(key in part for of, key in parts for part in fields.get(of) or ()):
                log.warning("%s: the anchors of edges and properties are left out", source.name)


def _checked(fields: Any) -> Graph:
    try:
        record = msgspec.convert(fields, _Record, strict=False)
        if not fields.keys() & {"nodes", "input", "framework"}:
            raise InputError("not an MRP graph: it has neither nodes nor input", _FIX)
        return check(_graph(record, fields))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not an MRP graph: {error}", _FIX) from None


def write(graph: Graph) -> str:
    own = {key: value for key, value in keys.own_keys(graph).items() if key not in _HEADING}
    fields = {"id": name_of(graph), **_heading(graph), **own}
    for key, value in graph.metadata:
        fields[f"user_{key}" if key in (*_CONTENT, *_HEADING) else key] = value
    if own or graph.kind != ("tree" if fields["framework"] == "ud" else "graph"):
        fields |= keys.marker(graph, list(own))
    fields |= {
        "input": graph.text,
        "tops": graph.tops,
        "nodes": [_node_fields(node) for node in graph.nodes],
        "edges": [_edge_fields(edge) for edge in graph.edges],
    }
    try:
        line = msgspec.json.format(_ENCODER.encode(fields), indent=0).decode()
    except UnicodeEncodeError:
        raise InputError(f"{graph.text!a} is not valid text", "Give it as UTF-8.") from None
    if line.isascii():
        return line
    # Some readers end a line at these too.
    return _LINE_SEPARATOR.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def _heading(graph: Graph) -> dict[str, Any]:
    """mtool demands a date and a framework that it knows, so a graph gets the nearest."""
    origin = graph.origin
    framework, flavor = origin.framework, origin.flavor
    if framework in ("", "penman", *_FIRST_RELEASE):
        anchored = any(node.anchors for node in graph.nodes)
        amr_like = graph.nodes or origin.notation == "penman"
        if flavor not in (0, 1, 2):
            flavor = 1 if anchored or graph.kind == "logical" or not amr_like else 2
        framework = "ud" if graph.kind == "tree" else ("dm", "eds", "amr")[flavor]
        flavor = None
    return {
        "flavor": _FLAVORS.get(framework, 1) if flavor is None else flavor,
        "framework": framework,
        "version": 1.1 if origin.version is None else origin.version,
        "time": origin.time or date.today().isoformat(),
    }


def _graph(record: _Record, fields: dict[str, Any]) -> Graph:
    nodes = tuple(map(_node, record.nodes or ()))
    edges = tuple(map(_edge, record.edges or ()))
    said = {key: _frozen(value) for key, value in fields.items() if key not in _CONTENT}
    marked = keys.marked(said)
    if marked and marked[0] not in ("graph", "tree"):  # Its framework was only for mtool.
        said = {key: value for key, value in said.items() if key not in ("framework", "flavor")}
    framework = said["framework"] if isinstance(said.get("framework"), str) else ""
    content = record.input or "", nodes, edges, tuple(record.tops or ()), str(record.id)
    graph = Graph(*content, origin=Origin("mrp", framework))
    ours = framework in _FIRST_RELEASE or (framework == "ud" and "extra_rows" in said)
    own = list(said if ours and not marked else _HEADING)
    return keys.with_keys(graph if framework else replace(graph, kind="graph"), said, own)


def _node(node: _Node) -> Node:
    anchors = tuple((anchor.start, anchor.end) for anchor in node.anchors or ())
    return Node(node.id, node.label, anchors, _pairs(node.properties, node.values, "node", node.id))


def _edge(edge: _Edge) -> Edge:
    said = _pairs(edge.attributes or edge.properties, edge.values, "an edge of", edge.source)
    if edge.normal:
        said += (("normal", edge.normal),)
    if edge.confidence is not None:
        said += (("confidence", edge.confidence),)
    return Edge(edge.source, edge.target, edge.label, said)


def _pairs(names: list[str] | None, values: list[Any] | None, what: str, owner: int) -> Pairs:
    if not names and not values:
        return ()
    names, values = names or [], values or []
    if len(names) != len(values):
        cause = f"{what} {owner} has {len(names)} names for {len(values)} values"
        raise InputError(cause, "Give one value for each property or attribute.")
    return tuple(zip(names, map(_frozen, values), strict=True))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _node_fields(node: Node) -> dict[str, Any]:
    fields: dict[str, Any] = {"id": node.id}
    if node.label is not None:
        fields["label"] = node.label
    if node.properties:
        fields["properties"], fields["values"] = zip(*node.properties, strict=True)
    if node.anchors:
        fields["anchors"] = [{"from": start, "to": end} for start, end in node.anchors]
    return fields


def _edge_fields(edge: Edge) -> dict[str, Any]:
    fields: dict[str, Any] = {"source": edge.source, "target": edge.target, "label": edge.label}
    if edge.attributes:
        fields |= {key: value for key, value in edge.attributes if key in _BESIDE_ATTRIBUTES}
        if attributes := [pair for pair in edge.attributes if pair[0] not in _BESIDE_ATTRIBUTES]:
            fields["attributes"], fields["values"] = zip(*attributes, strict=True)
    return fields


NOTATION = Notation("graph", _evidence, scan, write, lambda g: write(g) + "\n", needs_id=True)
