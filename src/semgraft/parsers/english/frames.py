"""What a graph model knows of its corpus, and its training examples.

Nodes lose their words, so that a few thousand classes cover an open vocabulary.
A *frame* is a node with slots for what its word spells: `_*_v_1`, or `named` with a copied `carg`.
A *bundle* is the frames on one stretch of text.
"""

from __future__ import annotations

import itertools
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from semgraft.errors import InputError, log
from semgraft.graph import Graph, Node, Pairs, Span
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.stages import Array, components, stacked
from semgraft.text.lemmas import Speller, shared_start
from semgraft.text.tokens import Words

_SURFACE_LABEL = re.compile(r"_([^_/]+)([_/].*)")
_CORE = re.compile(r"\w(.*\w)?", re.DOTALL)
_CLOSED_VALUES = 20
"""A value that this many nodes have without spelling it is a class, not a copy."""
_RARELY = 0.002
_SHARED_META = ("notation", "framework", "flavor", "version")


class Frame(Struct, frozen=True, array_like=True):
    label: str | None
    around: tuple[str, str] | None
    """What stands before and after the lemma, if the label has one."""
    fixed: Pairs
    copied: tuple[str, ...]
    """The names of the properties that the word spells."""

    @property
    def lemma_slot(self) -> tuple[str, str]:
        """The slot and its family, which is its part of speech."""
        before, after = self.around or ("", "")
        return f"{before}*{after}", f"{before}*{'_'.join(after.split('_')[:2])}+"

    def property_slot(self, name: str) -> tuple[str, str]:
        return (f"{self.label}:{name}",) * 2


class Role(Struct, frozen=True, array_like=True):
    label: str | None
    attributes: Pairs


class GraphTables(Struct, frozen=True, tag="graphs"):
    frames: list[Frame]
    bundles: list[tuple[int, ...]]
    roles: list[Role]
    repeated: list[bool]
    """Whether a node can have each role twice."""
    speller: Speller
    meta: dict[str, Any]
    connected: bool = False
    """Whether the training graphs are, nearly always. Then every parse is."""
    exclusive: list[int] = []
    """The roles by which a node is hardly ever entered twice, as a noun has one quantifier."""

    def spell(self, frame: Frame, form: str) -> tuple[str | None, Pairs]:
        """The label and the properties of a node with this frame on this word."""
        label = frame.label if frame.around is None else self.lemma(frame, form).join(frame.around)
        copied = [(n, self.speller.spell(*frame.property_slot(n), form)) for n in frame.copied]
        return label, (*frame.fixed, *copied)

    def lemma(self, frame: Frame, form: str) -> str:
        return self.speller.spell(*frame.lemma_slot, _lemma_form(frame, form))

    def is_attested(self, frame: Frame, form: str) -> bool:
        """Whether training had the label that this frame and this word spell."""
        return self.lemma(frame, form) in self.speller.values[frame.lemma_slot[0]]


def core(text: str, span: Span) -> str:
    """An anchor's text without the punctuation around it."""
    stretch = text[slice(*span)]
    found = _CORE.search(stretch)
    return found[0] if found else stretch


def hull(node: Node) -> Span | None:
    """From a node's first anchored character to its last."""
    spans = [(start, end) for start, end in node.anchors if start < end]
    return (min(spans)[0], max(end for _, end in spans)) if spans else None


def learn_frames(graphs: list[Graph]) -> tuple[list[dict[int, int]], list[Frame], Speller]:
    """For each graph, the frame number of each node that has an anchor."""
    anchored = [
        [(node, core(graph.text, span)) for node in graph.nodes if (span := hull(node))]
        for graph in graphs
    ]
    nodes = [pair for own in anchored for pair in own]
    if not nodes:
        fix = "Train on trees, or on graphs whose nodes are anchored in the text, such as EDS."
        raise InputError("no node of the training data has an anchor", fix)
    marked = 10 * sum(bool(_SURFACE_LABEL.fullmatch(n.label or "")) for n, _ in nodes) > len(nodes)
    unspelled = Counter(pair for node, form in nodes for pair in _texts(node) if pair[1] != form)
    closed = {pair for pair, count in unspelled.items() if count >= _CLOSED_VALUES}
    numbers, frames, fillings = dict[bytes, int](), list[Frame](), []
    framed: list[dict[int, int]] = [{} for _ in graphs]
    for own, found in zip(anchored, framed, strict=True):
        for node, form in own:
            frame, lemma = _frame(node, form, marked, closed)
            found[node.id] = numbers.setdefault(msgspec.json.encode(frame), len(numbers))
            if len(numbers) > len(frames):
                frames.append(frame)
            if frame.around is not None:
                fillings.append((*frame.lemma_slot, _lemma_form(frame, form), lemma))
            fillings += [(*frame.property_slot(n), form, node.get(n)) for n in frame.copied]
    return framed, frames, Speller.learn(fillings)


def learn_roles(graphs: list[Graph]) -> tuple[list[Role], list[bool]]:
    uses = defaultdict[Role, list[int]](list)
    for graph in graphs:
        counts = Counter((edge.source, Role(edge.label, edge.attributes)) for edge in graph.edges)
        for (_, role), count in counts.items():
            uses[role].append(count)
    return [*uses] or [Role(None, ())], [max(counts) > 1 for counts in uses.values()] or [False]


def exclusive_roles(edges: Sequence[Sequence[tuple[int, int, int]]]) -> list[int]:
    """From each graph's role, source and target."""
    uses, again = Counter[int](), Counter[int]()
    for own in edges:
        for (role, _), count in Counter((role, target) for role, _, target in own).items():
            uses[role] += count
            again[role] += count - 1
    return sorted(role for role, count in uses.items() if again[role] + 1 < _RARELY * count)


def shared_meta(graph: Graph) -> dict[str, Any]:
    return {key: value for key, value in graph.origin.pairs() if key in _SHARED_META}


def _frame(node: Node, form: str, marked: bool, closed: set[tuple[str, str]]) -> tuple[Frame, str]:
    """Where labels are `marked`, as in EDS, those that hold a lemma start with an underscore."""
    copied = tuple(name for name, value in _texts(node) if (name, value) not in closed)
    fixed = tuple(pair for pair in node.properties if pair[0] not in copied)
    label = node.label or ""
    if marked and (match := _SURFACE_LABEL.fullmatch(label)):
        return Frame(None, ("_", match[2]), fixed, copied), match[1]
    shared = shared_start(label.lower(), form.lower())
    if not marked and shared >= max(1, min(3, len(label) - 1)):
        return Frame(None, ("", ""), fixed, copied), label
    return Frame(node.label, None, fixed, copied), ""


def _texts(node: Node) -> Iterator[tuple[str, str]]:
    return (pair for pair in node.properties if isinstance(pair[1], str))


def _lemma_form(frame: Frame, form: str) -> str:
    """A marked label is in small letters and has no space, whatever its word has."""
    return "+".join(form.lower().split()) if frame.around and frame.around[0] else form


_CONNECTED = 0.9

Stretch = tuple[int, int, int]
"""Its first unit, its last, and its bundle."""


class GraphExample(NamedTuple):
    """Nodes are numbered stretch by stretch, in the order of each bundle."""

    words: Words
    stretches: list[Stretch]
    edges: list[tuple[int, int, int]]
    """Role, source and target."""
    tops: list[int]
    dropped: Container[int] = ()
    """Nodes that a bundle brought, and that no edge wants."""


def learn_graphs(graphs: list[Graph]) -> tuple[GraphTables, list[GraphExample]]:
    framed, known, speller = learn_frames(graphs)
    roles, repeated = learn_roles(graphs)
    role_numbers = {role: number for number, role in enumerate(roles)}
    bundles, examples, whole = dict[tuple[int, ...], int](), [], 0
    for graph, frame_of in zip(graphs, framed, strict=True):
        words, placed = units(graph.text), defaultdict(list)
        for node in graph.nodes:
            if words.spans and (span := hull(node)):
                placed[_units_of(span, words)].append((frame_of[node.id], node.id))
        stretches, order = [], dict[int, int]()
        for (first, last), own in sorted(placed.items()):
            bundle, ids = zip(*sorted(own), strict=True)
            stretches.append((first, last, bundles.setdefault(bundle, len(bundles))))
            order.update({node: len(order) + at for at, node in enumerate(ids)})
        edges = [
            (role_numbers[Role(e.label, e.attributes)], order[e.source], order[e.target])
            for e in graph.edges
            if e.source in order and e.target in order
        ]
        if stretches:
            tops = [order[top] for top in graph.tops if top in order]
            examples.append(GraphExample(words, stretches, edges, tops))
            whole += len(set(components(len(order), edges))) == 1
    if loose := sum(len(graph.nodes) for graph in graphs) - sum(map(len, framed)):
        log.warning("%d training nodes have no anchor, and are not learned", loose)
    meta = shared_meta(graphs[0])
    connected = whole >= _CONNECTED * len(examples)
    exclusive = exclusive_roles([example.edges for example in examples])
    tables = GraphTables(known, [*bundles], roles, repeated, speller, meta, connected, exclusive)
    return tables, examples


def _units_of(span: Span, words: Words) -> tuple[int, int]:
    first = min(bisect_right(words.spans, span[0], key=lambda s: s[1]), len(words.spans) - 1)
    return first, max(first, bisect_left(words.spans, span[1], key=lambda s: s[0]) - 1)


def node_table(stretches: Sequence[list[Stretch]], tables: GraphTables) -> Array:
    """`[sentences, nodes, 4]`: the stretch's number in the batch, the frame, and its two ends."""
    numbers = itertools.count()
    rows = [
        [
            (number, frame, first, last)
            for (first, last, bundle), number in zip(own, numbers, strict=False)
            for frame in tables.bundles[bundle]
        ]
        for own in stretches
    ]
    return stacked(rows, -1, 4)
