"""The graph that a derivation means."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cmp_to_key
from typing import NamedTuple

from semgraft.formats import logical
from semgraft.graph import Edge, Node, Pairs, Span
from semgraft.parsers.grammar.derivations import Context, Derivation, cues
from semgraft.parsers.grammar.rules import (
    CONJUNCT,
    NO_SLOT,
    OPERATOR,
    Addition,
    Grammar,
    Slot,
    Symbols,
    count_out,
    is_anaphor,
    is_counting,
    split_through,
)
from semgraft.parsers.logical import edge_for


class Operator(NamedTuple):
    position: int
    label: str
    joins: bool
    """It brings a second phrase, as a conjunction does."""


def pair_keys(first: Operator, second: Operator, head: int) -> tuple[str, str]:
    """Two operators in the order of the text: by their labels, and by their kinds alone."""
    sides = " ".join("left" if each.position < head else "right" for each in (first, second))
    kinds = " ".join("joining" if each.joins else "plain" for each in (first, second))
    return f"{sides}: {first.label} {second.label}", f"{sides}, {kinds}"


def is_outer(one: Operator, other: Operator, head: int, seen: Mapping[str, bool]) -> bool:
    """As in training; or else a conjunction is outermost, and then what is further out."""
    first, second = sorted((one, other))
    unseen = first.joins if first.joins != second.joins else first.position < head
    by_label, by_kind = pair_keys(first, second, head)
    return seen.get(by_label, seen.get(by_kind, unseen)) == (one == first)


Meaning = tuple[tuple[Node, ...], tuple[Edge, ...], tuple[int, ...], bool]


def interpret(
    grammar: Grammar, pieces: Sequence[Derivation], spans: Sequence[Span], ends: tuple[str, str]
) -> Meaning:
    """Nodes, edges, tops, and whether every open slot and anaphor found its filler.

    A node's id is its token's position, and those with no word come after the last. `ends` is the
    punctuation before and after the sentence.
    """
    return _Interpreter(grammar, spans, ends).run(pieces)


def additions(grammar: Grammar, phrase: Derivation, context: Context) -> list[Addition]:
    """The nodes with no word that a phrase brings."""
    found: list[Addition] = []
    if lists := grammar.decisions.get(phrase.production.rule.type):
        shown = cues(phrase, context)
        for lines in lists:
            found += next((line.adds for line in lines if shown.issuperset(line.cues)), ())
    return found


class _Frame:
    """A phrase, and the nodes that fill its roles. A conjunction fills a role with several."""

    __slots__ = ("above", "entered", "filled", "gap", "joints", "phrase", "roots", "slot")

    def __init__(self, phrase: Derivation, slot: Slot, above: _Frame | None) -> None:
        self.phrase, self.slot, self.above = phrase, slot, above
        self.roots = [phrase.position]
        """What an edge from above points at."""
        self.gap: list[int] = []
        self.filled: dict[str, list[int]] = {}
        self.entered: list[tuple[int, _Frame]] = []
        """The phrases of its parts, each with its boundary."""
        self.joints: dict[str, int] = {}
        """The wordless nodes through which it has roles, by label."""


class _Interpreter:
    def __init__(self, grammar: Grammar, spans: Sequence[Span], ends: tuple[str, str]) -> None:
        self.grammar, self.spans, self.ends = grammar, spans, ends
        self.nodes: dict[int, Node] = {}
        self.edges: list[Edge] = []
        self.later: list[Edge] = []
        """Edges to nodes with no word, which are written after a head's others."""
        self.tops: list[int] = []
        self.frames: list[_Frame] = []
        self.anaphors: dict[int, tuple[str, _Frame | None]] = {}
        self.free_id, self.is_sound, self.is_counting = len(spans), True, False

    def run(self, pieces: Sequence[Derivation]) -> Meaning:
        for piece in pieces:
            if piece.position < 0:
                self._sentence(piece)
            else:
                self.tops += self._enter(piece, (NO_SLOT,), 0, None).roots
        for frame in self.frames:
            self._fill(frame)
        edges = self.edges + self.later
        if self.anaphors:
            edges = self._resolve_anaphors(edges)
        if self.is_counting:
            edges = _count_out(edges)
        nodes = tuple([self.nodes[at] for at in sorted(self.nodes)])
        return nodes, tuple(edges), tuple(self.tops), self.is_sound

    def _sentence(self, phrase: Derivation) -> None:
        frame, production = _Frame(phrase, NO_SLOT, None), phrase.production
        filler, main = None, []
        for at, child in zip(production.places, phrase.children, strict=False):
            below = self._enter(child, production.symbols, at, frame)
            if below.slot.is_filler:
                filler = below
            else:
                main.append(below)
        for below in main:
            self.tops += below.roots
            if filler is not None:
                below.gap = filler.roots
                if filler.slot.role:
                    self._link(below.roots[:1], filler.roots, filler.slot.role, self.later)

    def _enter(self, phrase: Derivation, symbols: Symbols, at: int, above: _Frame | None) -> _Frame:
        """Make a phrase's nodes and find its roots. Its edges are made when its turn comes."""
        slot, head, reading = symbols[at], phrase.position, phrase.word.reading
        assert isinstance(slot, Slot)
        frame = _Frame(phrase, slot, above)
        self.frames.append(frame)
        properties = phrase.word.properties + phrase.production.rule.properties
        self.nodes[head] = Node(head, reading.label, (self.spans[head],), properties)
        if is_anaphor(reading.label):
            self.anaphors[head] = reading.label, above
        if phrase.runs or self.grammar.decisions or phrase.production.has_joints:
            ends = self.ends if above and above.phrase.position < 0 else ("", "")
            context = Context(symbols, at, above.phrase if above else None, ends)
            self._wrap(frame, additions(self.grammar, phrase, context))
        return frame

    def _wrap(self, frame: _Frame, added: list[Addition]) -> None:
        """Add wordless nodes, and wrap the phrase in its operators and conjuncts."""
        phrase = frame.phrase
        for boundary, part in phrase.parts():
            for at, child in zip(part.production.places, part.children, strict=False):
                below = self._enter(child, part.production.symbols, at, frame)
                frame.entered.append((boundary, below))
        for addition in added:
            if not addition.scopes:
                node = self._wordless(addition.label, addition.properties)
                frame.filled[addition.role] = [node]
                self._link([phrase.position], [node], addition.role, self.later)
                if is_anaphor(addition.label):
                    self.anaphors[node] = addition.label, frame
        inner = [a for a in added if a.scopes and a.label in self.grammar.innermost]
        self._put_around(frame, inner)
        for slot in [*phrase.production.rule.slots, *(below.slot for _, below in frame.entered)]:
            joint = split_through(slot.role)
            if joint and joint[0] not in frame.joints:
                self._put_around(frame, [Addition(joint[1], joint[0], logical.EVENT, True)])
                frame.joints[joint[0]] = frame.roots[0]
        outer = [a for a in added if a.scopes and a not in inner]
        for operator, below in self._in_scope_order(frame):
            if operator.joins:
                self._put_around(frame, outer)
                outer = []
            if below.slot.scopes:
                self._link([below.phrase.position], frame.roots, below.slot.role, self.edges)
                frame.roots = below.roots
            else:
                frame.roots = sorted(frame.roots + below.roots)
        self._put_around(frame, outer)

    def _put_around(self, frame: _Frame, added: list[Addition]) -> None:
        for addition in added:
            node = self._wordless(addition.label, addition.properties)
            self._link([node], frame.roots, addition.role, self.edges)
            frame.roots = [node]

    def _in_scope_order(self, frame: _Frame) -> list[tuple[Operator, _Frame]]:
        found, head = [], frame.phrase.position
        for _, below in frame.entered:
            slot, phrase = below.slot, below.phrase
            if slot.wraps:
                label = phrase.word.reading.label if slot.scopes else CONJUNCT
                joins = not slot.scopes or bool(phrase.production.places)
                found.append((Operator(phrase.position, label, joins), below))

        def compare(one: tuple[Operator, _Frame], other: tuple[Operator, _Frame]) -> int:
            return 1 if is_outer(one[0], other[0], head, self.grammar.scope) else -1

        return sorted(found, key=cmp_to_key(compare))

    def _wordless(self, label: str, properties: Pairs) -> int:
        self.free_id += 1
        self.nodes[self.free_id] = Node(self.free_id, label, (), properties)
        return self.free_id

    def _link(self, sources: list[int], targets: list[int], role: str, edges: list[Edge]) -> None:
        self.is_counting = self.is_counting or is_counting(role)
        edges += [edge_for(source, target, role) for source in sources for target in targets]

    def _fill(self, frame: _Frame) -> None:
        production, _, head, _, children, _ = frame.phrase
        if frame.above is not None and frame.above.phrase.position >= 0:
            frame.gap = [frame.above.phrase.position] if frame.slot.binds else frame.above.gap
        filled: list[tuple[float, Slot, list[int]]] = []
        for boundary, slot, source in production.arguments:
            if isinstance(source, int):
                fillers = self._enter(children[source], production.symbols, boundary, frame).roots
            else:
                fillers = frame.gap if source == "gap" else self._shared(frame, slot)
            filled.append((boundary, slot, fillers))
        if frame.entered:
            filled += [(at - 0.5, each.slot, each.roots) for at, each in frame.entered]
            filled.sort(key=lambda each: each[0])
        for _, slot, fillers in filled:
            if slot.wraps:
                continue
            frame.filled[slot.role] = frame.filled.get(slot.role, []) + fillers
            if frame.joints and (joint := split_through(slot.role)):
                self._link([frame.joints[joint[0]]], fillers, joint[2], self.edges)
            elif slot.inverse:
                self._link(fillers, [head], slot.role, self.edges)
                self.tops += fillers
            else:
                self._link([head], fillers, slot.role, self.edges)

    def _shared(self, frame: _Frame, open_slot: Slot) -> list[int]:
        """What fills an open slot: an argument of the head above, or of an operator's host."""
        above, slot = frame.above, frame.slot
        assert above is not None
        role = dict(slot.lacks)[open_slot.role]
        is_operator = above.phrase.production.rule.head_class == OPERATOR
        if is_operator and above.above is not None:
            above = above.above
        is_subject = open_slot.role == frame.phrase.production.subject
        if is_subject and (is_operator or slot.role == CONJUNCT):
            role = above.phrase.production.subject or role
        self.is_sound = self.is_sound and role in above.filled
        return above.filled.get(role, [])

    def _resolve_anaphors(self, edges: list[Edge]) -> list[Edge]:
        """Each is the nearest filler of its role, or else the nearest subject."""
        found: dict[int, list[int]] = {}
        for node, (label, frame) in self.anaphors.items():
            while frame is not None and node not in found:
                for role in (label[1:], frame.phrase.production.subject):
                    if fillers := [n for n in frame.filled.get(role, ()) if n not in self.anaphors]:
                        found.setdefault(node, fillers)
                frame = frame.above
            if node in found:
                del self.nodes[node]
            else:
                self.is_sound = False
        return [
            Edge(source, target, edge.label, edge.attributes)
            for edge in edges
            for source in found.get(edge.source, [edge.source])
            for target in found.get(edge.target, [edge.target])
        ]


def _count_out(edges: list[Edge]) -> list[Edge]:
    """Give numbered roles their numbers."""
    fillers: dict[tuple[int, str], list[int]] = {}
    for edge in edges:
        if is_counting(edge.label or ""):
            fillers.setdefault((edge.source, edge.label or ""), []).append(edge.target)
    return [edge for edge in edges if (edge.source, edge.label) not in fillers] + [
        Edge(source, target, numbered)
        for (source, role), targets in fillers.items()
        for target, numbered in zip(sorted(targets), count_out(role, len(targets)), strict=True)
    ]
