"""MRP: one JSON graph on each line, in any framework (EDS, PTG, DM, PSD, UCCA, AMR)."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats.traits import CERTAIN, Notation, Records, uncommented
from semgraft.graph import Edge, Graph, Node, Pairs
from semgraft.io.text import MAX_LINE_CHARACTERS, Line, Source

_FIX = "An MRP file holds one JSON graph on each line. Mend this graph or remove it."
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_CONTENT = ("id", "input", "tops", "nodes", "edges")
_ORIGIN = ("framework", "flavor", "version")
_OWN_FRAMEWORKS = ("cogs", "varfree", "recogs", "semgraft")
_KEY = re.compile(r'"(nodes|edges|tops|framework|flavor)"\s*:')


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
    opened = any(line.startswith(("{", "[")) for line in uncommented(lines)[:5])
    return CERTAIN * (opened and any(map(_KEY.search, lines)))


def scan(source: Source) -> Records:
    for number, text in _records(source):
        # The records may be the items of one JSON array.
        record = text.strip().removeprefix("[").removesuffix("]").removesuffix(",")
        if record and not record.startswith(("#", "//", "```")):
            try:
                yield decode(record)
            except InputError as error:
                error.at(source.name, number)
                yield error


def _records(source: Source) -> Iterator[Line]:
    """The lines, with those of an indented graph joined under the number of its first."""
    first, joined, depth = 0, "", 0
    for number, line in source:
        # An unclosed graph must not swallow the ones after it.
        if joined and (line.startswith("{") or len(joined) > MAX_LINE_CHARACTERS):
            yield first, joined
            joined = ""
        if not joined:
            if line.strip().removeprefix("[") != "{":
                yield number, line
                continue
            first, depth = number, 0
        joined += line.strip() + " "
        marks = _STRING.sub("", line)
        depth += marks.count("{") - marks.count("}")
        if depth <= 0:
            yield first, joined
            joined = ""
    if joined:
        yield first, joined


def decode(line: str) -> Graph:
    try:
        fields = json.loads(line)
        record = msgspec.convert(fields, _Record, strict=False)
        if not fields.keys() & {"nodes", "input"}:
            raise InputError("not an MRP graph: it has neither nodes nor input", _FIX)
        graph = _graph(record, fields)
        msgspec.json.encode(graph)  # JSON can spell half a character, which nothing can print.
    except json.JSONDecodeError as error:
        cause = f"not JSON: {error.msg.lower()}"
        raise InputError(cause, _FIX, excerpt=line, column=error.pos) from None
    except (msgspec.ValidationError, ValueError) as error:
        raise InputError(f"not an MRP graph: {error}", _FIX) from None
    except RecursionError:
        raise InputError("not an MRP graph: its JSON nests too deeply", _FIX) from None
    check(graph)
    return graph


def check(graph: Graph) -> None:
    """Refuse repeated ids, edges and tops without a node, and anchors outside the text."""
    ids = Counter(node.id for node in graph.nodes)
    for node in graph.nodes:
        if ids[node.id] > 1:
            raise InputError(f"{ids[node.id]} nodes have the id {node.id}", "Give each its own.")
        for start, end in node.anchors:
            if not 0 <= start <= end <= len(graph.text):
                raise InputError(
                    f"the anchor {start}:{end} of node {node.id} lies outside the text, "
                    f"which has {len(graph.text)} characters",
                    "Anchors count characters from 0 and run left to right. "
                    "Check that the text is the one that was annotated.",
                    excerpt=graph.text,
                )
    ends = [("an edge", end) for edge in graph.edges for end in (edge.source, edge.target)]
    for what, end in [*ends, *(("a top", top) for top in graph.tops)]:
        if end not in ids:
            cause = f"{what} names node {end}, which the graph lacks"
            raise InputError(cause, "Add the node, or remove what names it.")


def write(graph: Graph) -> str:
    notation = graph.origin.notation or "semgraft"
    anchored = any(node.anchors for node in graph.nodes)
    fields: dict[str, Any] = {
        "id": graph.id,
        "flavor": 0 if notation == "conllu" else 1 if anchored else 2,
        "framework": "ud" if notation == "conllu" else notation,
        "version": 1.1,
    }
    fields |= {key: value for key, value in graph.meta if key not in (*_CONTENT, "notation")}
    fields |= {
        "input": graph.text,
        "tops": graph.tops,
        "nodes": [_node_fields(node) for node in graph.nodes],
        "edges": [_edge_fields(edge) for edge in graph.edges],
    }
    line = json.dumps(fields, ensure_ascii=False)
    # Some readers end a line at these too.
    return line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


def write_record(graph: Graph) -> str:
    return write(graph) + "\n"


def _graph(record: _Record, fields: dict[str, Any]) -> Graph:
    nodes = tuple(
        Node(
            node.id,
            node.label,
            tuple((anchor.start, anchor.end) for anchor in node.anchors or ()),
            _pairs(node.properties, node.values, f"node {node.id}"),
        )
        for node in record.nodes or ()
    )
    edges = tuple(
        Edge(
            edge.source,
            edge.target,
            edge.label,
            _pairs(edge.attributes or edge.properties, edge.values, f"an edge of {edge.source}")
            + ((("normal", edge.normal),) if edge.normal else ()),
        )
        for edge in record.edges or ()
    )
    said = {key: _frozen(value) for key, value in fields.items() if key not in _CONTENT}
    ours = said.get("framework") in _OWN_FRAMEWORKS or "extra_rows" in said
    meta = (("notation", "mrp"), *((k, v) for k, v in said.items() if ours or k in _ORIGIN))
    metadata = tuple((k, v) for k, v in said.items() if not ours and k not in _ORIGIN)
    tops, name = tuple(record.tops or ()), str(record.id)
    graph = Graph(record.input or "", nodes, edges, tops, name, meta)
    return replace(graph, metadata=graph.metadata + metadata)


def _pairs(names: list[str] | None, values: list[Any] | None, owner: str) -> Pairs:
    names, values = names or [], values or []
    if len(names) != len(values):
        cause = f"{owner} has {len(names)} names for {len(values)} values"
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
    fields: dict[str, Any] = {"source": edge.source, "target": edge.target}
    if edge.label is not None:
        fields["label"] = edge.label
    if normal := edge.get("normal"):
        fields["normal"] = normal
    if attributes := [pair for pair in edge.attributes if pair[0] != "normal"]:
        fields["attributes"], fields["values"] = zip(*attributes, strict=True)
    return fields


NOTATION = Notation("graph", _evidence, scan, write, write_record)
