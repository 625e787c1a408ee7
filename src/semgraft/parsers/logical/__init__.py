"""Gold logical forms in terms of token positions, which is how parsers learn from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.graph import Edge, Graph, Node
from semgraft.text.tokens import is_punctuation, token_spans

_LEAST_ROWS = 5
_MOST_CANDIDATES = 10
_MOSTLY = 0.75
"""Short of all, so that a few bad rows do not hide a stand-in."""


class Gold(Struct, frozen=True, gc=False):
    graph: Graph
    words: list[str]
    """Case-folded tokens."""
    nodes: dict[int, Node]
    """By token position."""
    edges: list[tuple[int, int, str]]
    """Source position, target position and role."""
    top: int
    fault: str = ""
    """Why the form does not fit on the sentence's tokens, if it does not."""


def role_of(edge: Edge) -> str:
    """An edge's label, with the head that the notation wrote for it if that is unusual."""
    head = edge.get("head") if edge.attributes else None
    return (edge.label or "") if head is None else f"{head}={edge.label}"


def edge_for(source: int, target: int, role: str) -> Edge:
    """The inverse of `role_of`."""
    if "=" not in role:
        return Edge(source, target, role)
    head, _, label = role.partition("=")
    return Edge(source, target, label, (("head", head),))


def place(graph: Graph, stand_ins: dict[str, str]) -> Gold:
    text = graph.text
    spans = token_spans(text)
    words = [text[start:end].casefold() for start, end in spans]
    index = {span: at for at, span in enumerate(spans)}
    # Of two stand-ins, as in "Who saw the cat who ran?", the outer one says the constant.
    said = [at for at, word in enumerate(words) if word in stand_ins] if stand_ins else []
    said.sort(key=lambda at: -min(at, len(words) - at))
    spoken = {stand_ins[words[at]]: at for at in said}
    nodes: dict[int, Node] = {}
    places: dict[int, int] = {}
    fault = ""
    for node in graph.nodes:
        at = index.get(node.anchors[0]) if node.anchors else None
        if node.label in spoken and node.get("constant"):
            at = spoken[node.label]
        if node.label is None:
            fault = fault if node.get("variable") else "a variable has no predicate"
        elif at is None:
            fault = f"'{node.label}' matches no word"
        elif at in nodes:
            fault = f"'{node.label}' and '{nodes[at].label}' are on one word"
        else:
            nodes[at], places[node.id] = node, at
    edges = [
        (places[edge.source], places[edge.target], role_of(edge))
        for edge in graph.edges
        if edge.source in places and edge.target in places
    ]
    top = places.get(graph.tops[0], -1) if graph.tops else -1
    return Gold(graph, words, nodes, edges, top, fault if top >= 0 else fault or "it has no top")


def find_control(golds: Sequence[Gold]) -> list[tuple[str, str, str]]:
    """Roles whose clause mostly shares an argument with its head, as `xcomp` shares `agent`."""
    links, shares = Counter[str](), Counter[tuple[str, str, str]]()
    for gold in golds:
        links.update([role for _, _, role in gold.edges])
        if len(gold.edges) >= len(gold.nodes):
            shares.update(
                (link, inner, outer)
                for head, clause, link in gold.edges
                for source, shared, inner in gold.edges
                if source == clause
                for other, target, outer in gold.edges
                if (other, target) == (head, shared)
            )
    return sorted(share for share, count in shares.items() if 2 * count > links[share[0]])


def lacks_positions(graph: Graph) -> bool:
    return graph.origin.notation in ("varfree", "recogs") and not graph.origin.lambdas


def _inflects(word: str, name: str) -> bool:
    """Whether a word is a form of a name, which may lose its last two letters to an ending."""
    stem = name.casefold()[: max(3, len(name) - 2)]
    return stem in word if len(stem) > 2 else word.startswith(stem)


def anchor_names(graph: Graph) -> Graph:
    """Forms with positions give none for a name, and a reader misses one that is inflected."""
    if lacks_positions(graph) or all(map(attrgetter("anchors"), graph.nodes)):
        return graph
    taken, nodes = {span for node in graph.nodes for span in node.anchors}, []
    for node in graph.nodes:
        name = (node.label or "") if node.get("constant") and not node.anchors else ""
        for span in token_spans(graph.text) if len(name) > 1 else ():
            if span not in taken and _inflects(graph.text[slice(*span)].casefold(), name):
                taken.add(span)
                node = replace(node, anchors=(span,))
                break
        nodes.append(node)
    return replace(graph, nodes=tuple(nodes))


def place_all(graphs: Sequence[Graph]) -> tuple[list[Gold], dict[str, str]]:
    """Put each form on its tokens. Also returns the words that stand in for a constant."""
    if not graphs or graphs[0].kind != "logical":
        cause = "this parser learns from logical forms, and the training data holds none"
        raise InputError(cause, "Give rows of a sentence and its COGS-style form.")
    placed = [place(anchor_names(graph), {}) for graph in graphs]
    stand_ins = _find_stand_ins(placed)
    is_final = stand_ins.keys().isdisjoint
    return [g if is_final(g.words) else place(g.graph, stand_ins) for g in placed], stand_ins


def _find_stand_ins(placed: list[Gold]) -> dict[str, str]:
    """Such a constant matches no word, or only a mark at the end of its sentences."""
    rows: dict[str, list[Gold]] = {}
    inside = set()
    for gold in placed:
        for node in gold.graph.nodes:
            if node.label is not None and node.get("constant"):
                rows.setdefault(node.label, []).append(gold)
                if any(start and end < len(gold.graph.text) for start, end in node.anchors):
                    inside.add(node.label)
    anywhere = Counter(word for gold in placed for word in set(gold.words))
    at_ends = Counter(word for gold in placed for word in _ends(gold))
    stand_ins: dict[str, str] = {}
    for label, uses in rows.items():
        if is_punctuation(label) or (label not in inside and len(uses) >= _LEAST_ROWS):
            # A name with an affix is a form of that name, even if it only ever opens sentences.
            words = _cover(label, uses, anywhere, at_ends)
            stand_ins |= {word: label for word in words if not _inflects(word, label)}
    return stand_ins


def _ends(gold: Gold) -> set[str]:
    return {*gold.words[:1], *gold.words[-1:]}


def _cover(
    label: str, uses: list[Gold], anywhere: Counter[str], at_ends: Counter[str]
) -> tuple[str, ...]:
    """Words of which each of the constant's rows has exactly one.

    Each occurs only with the constant, or at least does so when it is at an end of the sentence.
    """
    loose = [
        {w for at, w in enumerate(g.words) if at not in g.nodes or g.nodes[at].label == label}
        - {label.casefold()}
        for g in uses
    ]
    here = Counter(word for words in loose for word in words)
    here_at_ends = Counter(word for gold in uses for word in _ends(gold))
    only_here = {word for word in here if here[word] >= _MOSTLY * anywhere[word]}
    only_ends = {word for word, count in here_at_ends.items() if count >= _MOSTLY * at_ends[word]}
    patterns = Counter(
        frozenset(words & (only_here | (only_ends & _ends(gold))))
        for gold, words in zip(uses, loose, strict=True)
    )
    found = {word for words in patterns for word in words if not is_punctuation(word)}
    candidates = sorted(found, key=lambda word: (-here[word], word))[:_MOST_CANDIDATES]

    def merit(words: tuple[str, ...]) -> tuple[int, int]:
        covered = sum(n for present, n in patterns.items() if len(present.intersection(words)) == 1)
        return covered, sum(here_at_ends[word] for word in words)

    subsets = [c for size in range(len(candidates) + 1) for c in combinations(candidates, size)]
    best = max(subsets, key=merit)
    return tuple(sorted(best)) if merit(best)[0] >= _MOSTLY * len(uses) else ()
