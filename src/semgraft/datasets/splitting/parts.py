"""What a row is made of: its atoms, its compounds, its length and its depth."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, combinations

from semgraft.graph import Edge, Graph
from semgraft.text.tokens import is_word, tidy, words

Part = tuple[str, ...]
"""Its sort, such as `word` or `path`, and then its labels."""

_WITH_WORDS = ("logical", "term", "string")
"""Parsers of these kinds learn their words from the training set alone."""


def sentence_words(text: str) -> list[str]:
    return [word for word in words(tidy(text).casefold()) if is_word(word)]


def atoms(graph: Graph) -> list[Part]:
    found: list[Part] = [("label", node.label) for node in graph.nodes if node.label]
    if graph.kind not in ("term", "string"):
        found += [("role", edge.label) for edge in graph.edges if edge.label]
    if graph.kind in _WITH_WORDS:
        found += [("word", word) for word in sentence_words(graph.text)]
    return found


def compounds(graph: Graph) -> list[Part]:
    """Atoms that stand together, two or three at a time."""
    labels = {node.id: node.label or "" for node in graph.nodes}
    if graph.kind == "string":
        sides = {"phrase": sentence_words(graph.text), "tokens": list(labels.values())}
        return [(s, *run) for s, side in sides.items() for n in (2, 3) for run in runs(side, n)]
    below: dict[int, list[Edge]] = defaultdict(list)
    for edge in graph.edges:
        below[edge.source].append(edge)
    chains = [(upper, lower) for upper in graph.edges for lower in below[upper.target]]
    siblings = [pair for edges in below.values() for pair in combinations(edges, 2)]
    if graph.kind == "term":
        return [
            *(("path", labels[e.source], labels[e.target]) for e in graph.edges),
            *(("path", labels[a.source], labels[a.target], labels[b.target]) for a, b in chains),
            *(("pair", labels[a.source], labels[a.target], labels[b.target]) for a, b in siblings),
        ]
    return [
        *(("edge", labels[e.source], e.label or "", labels[e.target]) for e in graph.edges),
        *(("path", a.label or "", b.label or "") for a, b in chains),
        *(("pair", *sorted((a.label or "", b.label or ""))) for a, b in siblings),
    ]


def is_structure(compound: Part) -> bool:
    """Whether it is one step of nesting, or two neighbouring words of a string's sentence."""
    return compound[0] in ("path", "phrase") and len(compound) == 3


def name(part: Part) -> str:
    return (" " if part[0] in ("phrase", "tokens") else " > ").join(part[1:])


def holds(graph: Graph, structure: str) -> bool:
    """Whether a row has a path of labels, written `a > b`, or else a run of words or tokens."""
    if ">" in structure.split():
        return _has_path(graph, [label.strip() for label in tidy(structure).split(" > ")])
    phrase, tokens = sentence_words(structure), structure.split()
    return tuple(phrase) in runs(sentence_words(graph.text), len(phrase)) or (
        graph.kind == "string"
        and tuple(tokens) in runs([node.label or "" for node in graph.nodes], len(tokens))
    )


def _has_path(graph: Graph, path: list[str]) -> bool:
    """Each label is that of a node or an edge. One that the path leaves out may be any."""
    labels = {node.id: node.label for node in graph.nodes}
    after_node = {node for node, label in labels.items() if label == path[0]}
    after_edge = {edge.target for edge in graph.edges if edge.label == path[0]}
    for label in path[1:]:
        onward = [e for e in graph.edges if e.source in after_node or e.source in after_edge]
        reached = after_edge | {edge.target for edge in onward if edge.source in after_node}
        after_node = {node for node in reached if labels[node] == label}
        after_edge = {edge.target for edge in onward if edge.label == label}
    return bool(after_node or after_edge)


def runs(items: Sequence[str], size: int) -> list[tuple[str, ...]]:
    return list(zip(*(items[skip:] for skip in range(size)), strict=False))


def length(graph: Graph) -> int:
    return len(graph.nodes)


def depth(graph: Graph) -> int:
    """How many edges from a top the furthest node lies. In a string, how deep brackets nest."""
    if graph.kind == "string":
        written = "".join(node.label or "" for node in graph.nodes)
        return max(accumulate(((c in "([{") - (c in ")]}") for c in written), initial=0))
    neighbours: dict[int, set[int]] = defaultdict(set)
    for edge in graph.edges:
        neighbours[edge.source].add(edge.target)
        neighbours[edge.target].add(edge.source)
    heads = {node.id for node in graph.nodes} - {edge.target for edge in graph.edges}
    level = set(graph.tops) or heads or {node.id for node in graph.nodes[:1]}
    seen, steps_down = set(level), 0
    while level := {other for node in level for other in neighbours[node]} - seen:
        seen |= level
        steps_down += 1
    return steps_down
