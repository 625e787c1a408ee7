"""Where a graph's nodes and arcs go, in columns and levels rather than pixels."""

from __future__ import annotations

from typing import NamedTuple

from semgraft.formats.logical.questions import on_question_word
from semgraft.graph import Graph, Node
from semgraft.text.tokens import token_spans

_LONGEST_ANCHOR = 24


class Column(NamedTuple):
    word: str
    label: str


class Arc(NamedTuple):
    source: int
    target: int
    label: str
    level: int
    """From 1; an arc is higher than every shorter arc that it overlaps."""
    crossing: bool


class Layout(NamedTuple):
    columns: list[Column]
    arcs: list[Arc]
    """One for each edge, in order."""
    column_of: dict[int, int]


def lay_out(graph: Graph) -> Layout:
    """Each node has a column in the order of its anchor, and so has each word that starts none."""
    graph = on_question_word(graph)
    spans, text = token_spans(graph.text), graph.text
    anchored = any(node.anchors for node in graph.nodes) or not graph.nodes
    starts = [node.anchors[0][0] for node in graph.nodes if node.anchors]
    entries: list[tuple[int, int, Node | None, str]] = [
        (start, 0, None, text[start:end])
        for start, end in (spans if anchored else ())
        if not any(start <= at < end for at in starts)
    ]
    for node in graph.nodes:
        start, end = node.anchors[0] if node.anchors else (len(text), len(text))
        word = text[start:end]
        entries.append((start, -end, node, _shortened(word)))
    entries.sort(key=lambda entry: entry[:2])
    columns = [Column(word, _label(node) if node else "") for _, _, node, word in entries]
    column_of = {entry[2].id: at for at, entry in enumerate(entries) if entry[2]}
    ends = [(column_of[edge.source], column_of[edge.target]) for edge in graph.edges]
    reach = [(min(pair), max(pair)) for pair in ends]
    # A top hangs from a root left of the sentence, so an arc that passes over it crosses too.
    lines = reach + [(-1, column_of[top]) for top in graph.tops]
    arcs = [
        Arc(*pair, edge.label or "", level, any(a < c < b < d or c < a < d < b for c, d in lines))
        for edge, pair, (a, b), level in zip(graph.edges, ends, reach, _levels(reach), strict=True)
    ]
    return Layout(columns, arcs, column_of)


def _shortened(phrase: str) -> str:
    if len(phrase) <= _LONGEST_ANCHOR:
        return phrase
    parts, half = phrase.split() or [""], _LONGEST_ANCHOR // 2
    return f"{parts[0][:half]} … {parts[-1][-half:]}"


def _label(node: Node) -> str:
    return ("* " if node.get("definite") else "") + (node.label or "•")


def _levels(reach: list[tuple[int, int]]) -> list[int]:
    height = [0] * (max((end for _, end in reach), default=0) + 1)
    levels = [0] * len(reach)
    for number in sorted(range(len(reach)), key=lambda at: reach[at][1] - reach[at][0]):
        start, end = reach[number][0], max(reach[number][1], reach[number][0] + 1)
        levels[number] = 1 + max(height[start:end])
        height[start:end] = [levels[number]] * (end - start)
    return levels
