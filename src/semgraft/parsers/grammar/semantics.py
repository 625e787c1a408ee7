"""The graph that a derivation means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from semgraft.graph import Edge, Node, Span
from semgraft.parsers.grammar.ranking import Derivation
from semgraft.parsers.grammar.rules import Slot
from semgraft.parsers.logical.gold import edge_for


def interpret(
    pieces: Sequence[Derivation], spans: Sequence[Span]
) -> tuple[tuple[Node, ...], tuple[Edge, ...], tuple[int, ...]]:
    """Nodes, edges and tops. A node's id is its token's position."""
    nodes: dict[int, Node] = {}
    edges: list[Edge] = []
    tops = [piece.position for piece in pieces if piece.position >= 0]
    # Each phrase comes with what fills its gap, and what fills the role that it lacks.
    pending = [(piece, -1, -1) for piece in pieces]
    for (production, word, head, _, children), filler, controller in pending:
        slots = [symbol for symbol in production.symbols if not isinstance(symbol, str)]
        filled = [(slot, child.position) for slot, child in zip(slots, children, strict=True)]
        if word.reading is None:
            tops += [child for slot, child in filled if not slot.is_filler]
            head = next((child for slot, child in filled if slot.is_filler), -1)
        else:
            properties = word.reading.word_class.properties() + production.rule.properties
            nodes[head] = Node(head, word.reading.label, (spans[head],), properties)
            if production.gap or production.controlled:
                missing = ((production.gap, filler), (production.controlled, controller))
                filled += [(slot, node) for slot, node in missing if slot]
                filled.sort(key=lambda pair: production.rule.symbols.index(pair[0]))
            for slot, node in filled:
                ends = (node, head) if slot.inverse else (head, node)
                edges.append(edge_for(*ends, slot.role))
        for slot, child in zip(slots, children, strict=True):
            shared = _filling(slot.shares, filled) if slot.lacks else -1
            pending.append((child, head if slot.binds else filler, shared))
    return tuple([nodes[at] for at in sorted(nodes)]), tuple(edges), tuple(tops)


def _filling(role: str, filled: list[tuple[Slot, int]]) -> int:
    return next(node for slot, node in filled if slot.role == role)


def walk(pieces: Sequence[Derivation]) -> Iterator[tuple[int, Slot | None, Derivation]]:
    """Each phrase from the top down and left to right, with its depth and the slot it fills."""
    pending: list[tuple[int, Slot | None, Derivation]] = [(0, None, p) for p in reversed(pieces)]
    while pending:
        depth, _, phrase = found = pending.pop()
        yield found
        slots = [symbol for symbol in phrase.production.symbols if isinstance(symbol, Slot)]
        below = zip(slots, phrase.children, strict=True)
        pending += reversed([(depth + 1, slot, child) for slot, child in below])
