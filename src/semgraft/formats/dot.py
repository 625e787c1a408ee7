"""Graphviz's DOT, written only: nodes and links, which suit a graph that has no anchors."""

from __future__ import annotations

from textwrap import fill

from msgspec.structs import replace

from semgraft.draw.layout import column_for, role, takes_scope
from semgraft.formats.traits import written_only
from semgraft.graph import Graph


def write(graph: Graph) -> str:
    """Tops have a bold frame, and scope links are dashed."""
    lines = [
        f"digraph {_quoted(graph.id)} {{",
        f'  graph [label={_quoted(fill(graph.text, 80))}, fontname="Helvetica"];',
        '  node [shape=box, style=rounded, fontname="Helvetica"];',
        '  edge [fontname="Helvetica", fontsize=11];',
    ]
    wordless = replace(graph, text="")  # So that a name shows as its constant.
    for node in graph.nodes:
        word, label, detail, _ = column_for(wordless, node)
        said = _quoted("\n".join(filter(None, (word, label, detail))))
        lines.append(f"  {node.id} [label={said}{', penwidth=2.5' * (node.id in graph.tops)}];")
    for edge in graph.edges:
        style = ", style=dashed" * takes_scope(edge)
        lines.append(f"  {edge.source} -> {edge.target} [label={_quoted(role(edge))}{style}];")
    return "\n".join([*lines, "}"])


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + "\\n".join(escaped.splitlines()) + '"'


NOTATION = written_only(write)
