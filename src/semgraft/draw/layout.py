"""Where a graph's nodes and arcs go, in columns and levels rather than pixels."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.graph import Edge, Graph, Node, Span
from semgraft.graph.crossing import crossing_pairs
from semgraft.text.tokens import is_word, token_spans

_QUESTION_WORDS = {"who", "whom", "whose", "what", "which", "where", "when", "why", "how"}
_SCOPAL = ("H", "HEQ")
_UNMARKED = {"-", "prop", "indicative", "untensed", "bool"}
_BY_VALUE = ("TENSE", "PERS", "NUM", "GEND", "SF", "MOOD")
_BY_NAME = ("PERF", "PROG")
_UNSHOWN = {*_BY_VALUE, *_BY_NAME, "IND", "PT", "carg", "cvarsort", "type", "index", "confidence"}


class Column(NamedTuple):
    """A node, or a word that has none."""

    word: str
    """Each word stands once, in the first of its columns."""
    label: str
    """The node's label; in a tree, its part of speech."""
    detail: str = ""
    """The node's properties, in brief."""
    span: int = 1
    """How many columns share the word; 0 in all but the first."""


class Arc(NamedTuple):
    source: int
    target: int
    label: str
    level: int
    """From 1; an arc is higher than every shorter arc that it overlaps."""
    crossing: bool
    """Only in trees and forms, as most semantic graphs cross everywhere."""
    scope: bool
    """Whether it is a DMRS link that takes scope over its target."""


class Layout(NamedTuple):
    columns: list[Column]
    arcs: list[Arc]
    """One for each edge, in order."""
    column_of: dict[int, int]


def lay_out(graph: Graph) -> Layout:
    """A node stands at the first word of its anchor. Nodes with no anchor come last."""
    placed = _placed(on_question_word(graph))
    column_of = {node.id: at for at, (_, node) in enumerate(placed) if node}
    ends = [(column_of[edge.source], column_of[edge.target]) for edge in graph.edges]
    # A top hangs from a root left of the sentence, so an arc that passes over it crosses too.
    crossing = crossing_pairs(ends + [(-1, column_of[top]) for top in graph.tops])
    crossing &= graph.kind != "graph"
    arcs = [
        Arc(*ends[at], role(edge), level, bool(crossing[at].any()), takes_scope(edge))
        for at, (edge, level) in enumerate(zip(graph.edges, _levels(ends), strict=True))
    ]
    return Layout([column for column, _ in placed], arcs, column_of)


def word_ranges(graph: Graph) -> tuple[list[Span], dict[int, tuple[int, int]]]:
    """The text's words, cut where anchors end, and each anchored node's first and last of them."""
    reach = {
        node.id: (min(start for start, _ in node.anchors), max(end for _, end in node.anchors))
        for node in graph.nodes
        if node.anchors
    }
    cuts = sorted({cut for node in graph.nodes for anchor in node.anchors for cut in anchor})
    spaced = (word.span() for word in re.finditer(r"\S+", graph.text))
    words = [
        word
        for start, end in (token_spans(graph.text) if graph.kind == "logical" else spaced)
        for word in pairwise(
            [start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end]
        )
    ]
    # Some notations keep anchors and no text.
    words = words or [(start, start + 1) for start in sorted({s for s, _ in reach.values()})]
    starts, ends, ranges = [start for start, _ in words], [end for _, end in words], {}
    for id, (start, end) in reach.items():
        first, last = min(bisect_right(ends, start), len(words) - 1), bisect_left(starts, end) - 1
        inside = range(first, last + 1)
        first = next((at for at in inside if is_word(graph.text[slice(*words[at])])), first)
        ranges[id] = first, max(first, last)
    return words, ranges


def role(edge: Edge) -> str:
    post = edge.get("post")
    return (edge.label or "") + (f"/{post}" if post else "")


def takes_scope(edge: Edge) -> bool:
    return edge.get("post") in _SCOPAL


def column_for(graph: Graph, node: Node, word: str = "", span: int = 1) -> Column:
    if graph.kind == "tree":
        return Column(node.label or "", str(node.get("upos", "")))
    label = ("* " if node.get("definite") else "") + (node.label or "•")
    return Column(word, label, "" if graph.kind == "logical" else _detail(graph, node), span)


def _placed(graph: Graph) -> list[tuple[Column, Node | None]]:
    if graph.kind == "tree" and graph.nodes:
        return [(column_for(graph, node), node) for node in graph.nodes]
    words, ranges = word_ranges(graph)
    on_word: list[list[Node]] = [[] for _ in words] if ranges or not graph.nodes else []
    for node in graph.nodes:
        if node.id in ranges:
            on_word[ranges[node.id][0]].append(node)
    placed: list[tuple[Column, Node | None]] = []
    for (start, end), nodes in zip(words, on_word, strict=False):
        word = graph.text[start:end]
        if not nodes:
            placed.append((Column(word, ""), None))
        nodes.sort(key=lambda node: (ranges[node.id][1], _is_abstract(node), node.label or ""))
        for at, node in enumerate(nodes):
            placed.append((column_for(graph, node, *(("", 0) if at else (word, len(nodes)))), node))
    return placed + [(column_for(graph, n), n) for n in graph.nodes if n.id not in ranges]


def _is_abstract(node: Node) -> bool:
    """Whether the grammar adds it, as it adds `udef_q`, beside the word's own node."""
    label = node.label or ""
    return not (label.startswith("_") or label == "pron" or node.get("carg"))


def _detail(graph: Graph, node: Node) -> str:
    said = {name: str(value) for name, value in node.properties}
    marked = {name: value for name, value in said.items() if value not in _UNMARKED}
    if marked.get("PERS") == "3" and node.label != "pron":
        del marked["PERS"]
    is_new = "carg" in said and said["carg"].casefold() not in graph.words(node.id).casefold()
    parts = [f"“{said['carg']}”"] if is_new else []
    parts += [marked[name] for name in _BY_VALUE if name in marked]
    parts += [name.lower() for name in _BY_NAME if name in marked]
    return " ".join(parts + [f"{name}={said[name]}" for name in said if name not in _UNSHOWN])


def _levels(ends: list[tuple[int, int]]) -> list[int]:
    reach = [(min(pair), max(pair)) for pair in ends]
    height = [0] * (max((end for _, end in reach), default=0) + 1)
    levels = [0] * len(reach)
    for number in sorted(range(len(reach)), key=lambda at: reach[at][1] - reach[at][0]):
        start, end = reach[number][0], max(reach[number][1], reach[number][0] + 1)
        levels[number] = 1 + max(height[start:end])
        height[start:end] = [levels[number]] * (end - start)
    return levels


def on_question_word(graph: Graph) -> Graph:
    """Move `?` to an English question word, or else to the only word that has no node.

    A form only says `?`, so a reader anchors it on the closing mark, and parsers on the word that
    asks. Of several, the one nearest an end of the sentence asks: "Who saw the cat who ran?"
    """
    if graph.kind != "logical":
        return graph
    text = graph.text
    asked = [
        node
        for node in graph.nodes
        if node.label == "?" and not any(is_word(text[start:end]) for start, end in node.anchors)
    ]
    if not asked:
        return graph
    taken = {span for node in graph.nodes for span in node.anchors}
    free = [span for span in token_spans(text) if span not in taken and is_word(text[slice(*span)])]
    asking = [span for span in free if text[slice(*span)].casefold() in _QUESTION_WORDS]
    asking.sort(key=lambda span: min(span[0], len(text) - span[1]))
    places = dict(zip((node.id for node in asked), asking or free * (len(free) == 1), strict=False))
    nodes = (replace(n, anchors=(places[n.id],)) if n.id in places else n for n in graph.nodes)
    return replace(graph, nodes=tuple(nodes))
