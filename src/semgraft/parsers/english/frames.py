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
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.formats.mrs import is_dmrs
from semgraft.graph import Edge, Graph, Node, Pairs, Span
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.scopes import POSTS, links_of, unimplied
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
    variables: list[Pairs] = []
    """In a DMRS: each set of a sort and its properties, such as tense. Frames hold none of them,
    and roles hold no post."""
    interface: dict[str, str] = {}
    """The grammar's predicates, with their arguments. With it, a DMRS has no others."""

    def variable_parts(self) -> tuple[list[tuple[str, Any]], list[list[int]]]:
        """Each property with each of its values, and which of these each variable has."""
        parts = [*dict.fromkeys(pair for variable in self.variables for pair in variable)]
        return parts, [[*map(parts.index, variable)] for variable in self.variables]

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
    found = not stretch.isalnum() and _CORE.search(stretch)
    return found[0] if found else stretch


def hull(node: Node) -> Span | None:
    """From a node's first anchored character to its last."""
    spans = [(start, end) for start, end in node.anchors if start < end]
    return (min(spans)[0], max(end for _, end in spans)) if spans else None


def learn_frames(graphs: list[Graph]) -> tuple[list[Frame], Speller]:
    nodes = [(node, core(g.text, span)) for g in graphs for node in g.nodes if (span := hull(node))]
    if not nodes:
        fix = "Train on trees, or on graphs whose nodes are anchored in the text, such as EDS."
        raise InputError("no node of the training data has an anchor", fix)
    if loose := sum(len(graph.nodes) for graph in graphs) - len(nodes):
        log.warning("%d training nodes have no anchor, and are not learned", loose)
    marked = 10 * sum(bool(_SURFACE_LABEL.fullmatch(n.label or "")) for n, _ in nodes) > len(nodes)
    unspelled = Counter(pair for node, form in nodes for pair in _texts(node) if pair[1] != form)
    closed = {pair for pair, count in unspelled.items() if count >= _CLOSED_VALUES}
    frames, fillings = dict[bytes, Frame](), []
    for node, form in nodes:
        frame, lemma = _frame(node, form, marked, closed)
        frames.setdefault(msgspec.json.encode(frame), frame)
        if frame.around is not None:
            fillings.append((*frame.lemma_slot, _lemma_form(frame, form), lemma))
        fillings += [(*frame.property_slot(n), form, node.get(n)) for n in frame.copied]
    return [*frames.values()], Speller.learn(fillings)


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
    variables: Sequence[int] = ()
    """In a DMRS, one for each node."""
    posts: Sequence[int] = ()
    """In a DMRS, one for each edge."""


def learn_graphs(graphs: list[Graph]) -> tuple[GraphTables, list[GraphExample]]:
    plain = [_without_scope(graph) if is_dmrs(graph) else graph for graph in graphs]
    (known, speller), (roles, repeated) = learn_frames(plain), learn_roles(plain)
    tables = GraphTables(known, [], roles, repeated, speller, shared_meta(graphs[0]))
    numbering = Numbering(tables, grows=True)
    examples = numbering.examples(graphs)
    sizes = [sum(len(tables.bundles[b]) for *_, b in each.stretches) for each in examples]
    whole = sum(
        len({*components(n, each.edges)}) == 1 for n, each in zip(sizes, examples, strict=True)
    )
    exclusive = exclusive_roles([example.edges for example in examples])
    connected = whole >= _CONNECTED * len(examples)
    return replace(tables, connected=connected, exclusive=exclusive), examples


class Numbering:
    """Turns graphs into examples. Unless the tables may grow, one that they lack is left out."""

    def __init__(self, tables: GraphTables, grows: bool = False) -> None:
        self.tables, self.grows = tables, grows
        self._marked = any(frame.around and frame.around[0] for frame in tables.frames)
        self._closed = {
            pair for frame in tables.frames for pair in _texts(Node(0, properties=frame.fixed))
        }
        self._numbers = {
            id(table): {msgspec.json.encode(entry): at for at, entry in enumerate(table)}
            for table in (tables.frames, tables.bundles, tables.roles, tables.variables)
        }

    def examples(self, graphs: Iterable[Graph]) -> list[GraphExample]:
        found = []
        for graph in graphs:
            with suppress(KeyError):
                found.append(self._example(graph))
        return [example for example in found if example.stretches]

    def _number(self, table: list[Any], entry: object) -> int:
        numbers, key = self._numbers[id(table)], msgspec.json.encode(entry)
        if self.grows and key not in numbers:
            numbers[key] = len(table)
            table.append(entry)
        return numbers[key]

    def _example(self, whole: Graph) -> GraphExample:
        graph, tables = _without_scope(whole) if is_dmrs(whole) else whole, self.tables
        words, placed = units(graph.text), defaultdict(list)
        for node in graph.nodes:
            if words.spans and (span := hull(node)):
                frame, _ = _frame(node, core(graph.text, span), self._marked, self._closed)
                placed[_units_of(span, words)].append((self._number(tables.frames, frame), node.id))
        stretches, order = [], dict[int, int]()
        for (first, last), own in sorted(placed.items()):
            bundle, ids = zip(*sorted(own), strict=True)
            stretches.append((first, last, self._number(tables.bundles, bundle)))
            order.update({node: len(order) + at for at, node in enumerate(ids)})
        kept = [edge for edge in graph.edges if edge.source in order and edge.target in order]
        edges = [
            (
                self._number(tables.roles, Role(e.label, e.attributes)),
                order[e.source],
                order[e.target],
            )
            for e in kept
        ]
        example = GraphExample(
            words, stretches, edges, [order[t] for t in graph.tops if t in order]
        )
        if graph is whole:
            return example
        post = {(e.label, e.source, e.target): POSTS.index(e.get("post")) for e in whole.edges}
        return example._replace(
            variables=[self._number(tables.variables, _variable(whole.node(id))) for id in order],
            posts=[post[edge.label, edge.source, edge.target] for edge in kept],
        )


def _without_scope(graph: Graph) -> Graph:
    """A DMRS without what is predicted apart, and without the links that follow from others."""
    ids, links = [node.id for node in graph.nodes], unimplied(len(graph.nodes), links_of(graph))
    nodes = (
        replace(n, properties=tuple(p for p in n.properties if p[0] == "carg")) for n in graph.nodes
    )
    edges = (Edge(ids[link.source], ids[link.target], link.role) for link in links)
    return replace(graph, nodes=tuple(nodes), edges=tuple(edges))


def _variable(node: Node) -> Pairs:
    return tuple(pair for pair in node.properties if pair[0] == "cvarsort" or pair[0].isupper())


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
