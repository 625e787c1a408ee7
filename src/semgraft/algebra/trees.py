"""The AM algebra's terms: types, graph constants, and the dependency trees that join them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from semgraft.errors import SemgraftError
from semgraft.graph import Edge, Graph, Node, Span


class Type(Struct, frozen=True, order=True, gc=False, cache_hash=True, array_like=True):
    """A DAG over source names. What stands below a source is its request.

    Example:
        >>> control = Type.of({"s": [], "o": ["s"]})
        >>> print(control, control.origins, control.request("o"))
        [o[s], s] ('o',) [s]
        >>> print(control.apply("o", Type.of({"s": []})), control.apply("s", Type()))
        [s] None
    """

    below: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each source with all that lie below it. Both are sorted, so equal types compare equal."""

    @classmethod
    def of(cls, children: Mapping[str, Iterable[str]]) -> Type:
        """From each source's children. A cycle is a `ValueError`."""
        direct = {name: tuple(own) for name, own in children.items()}
        below: dict[str, set[str]] = {}
        for name in TopologicalSorter(direct).static_order():
            below[name] = {x for child in direct.get(name, ()) for x in (child, *below[child])}
        return cls(tuple((name, tuple(sorted(below[name]))) for name in sorted(below)))

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.below)

    @property
    def origins(self) -> tuple[str, ...]:
        """The sources that no other requests. Only they can be filled."""
        requested = {name for _, own in self.below for name in own}
        return tuple(name for name in self.sources if name not in requested)

    def request(self, source: str) -> Type:
        """The type that the source's filler must have."""
        wanted = dict(self.below)[source]
        return Type(tuple(entry for entry in self.below if entry[0] in wanted))

    def without(self, filled: Collection[str]) -> Type | None:
        """What is left once these are filled, if some order fills each as an origin."""
        left = tuple(entry for entry in self.below if entry[0] not in filled)
        if len(left) + len(filled) != len(self.below):
            return None
        return None if any(name in filled for _, own in left for name in own) else Type(left)

    def apply(self, source: str, argument: Type) -> Type | None:
        """The type of `APP_source(self, argument)`, or None where that is not defined."""
        left = self.without([source])
        return left if left is not None and self.request(source) == argument else None

    def modify(self, source: str, modifier: Type) -> Type | None:
        """The type of `MOD_source(self, modifier)`, or None where that is not defined."""
        shared = modifier.apply(source, Type())
        return self if shared is not None and set(shared.below) <= set(self.below) else None

    def __str__(self) -> str:
        parts = (f"{name}{self.request(name)}" if own else name for name, own in self.below)
        return f"[{', '.join(parts)}]"


class Constant(Struct, frozen=True, gc=False, cache_hash=True, omit_defaults=True):
    """A small graph with a root, named open nodes and a type.

    A node's id is its place in `nodes`, and the first is the word's own. A source of the type
    needs no node, if the constant only hands it from one argument to another.

    Example:
        >>> from semgraft import Edge, Node
        >>> nodes, edges = (Node(0), Node(1)), (Edge(0, 1, "agent"),)
        >>> print(Constant(Type.of({"s": []}), nodes, edges, (("s", 1),)).said("sleep"))
        sleep -agent-> <s>
    """

    type: Type
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...] = ()
    sources: tuple[tuple[str, int], ...] = ()
    """The name of each open node."""
    root: int = 0

    @property
    def has_lemma(self) -> bool:
        """Whether the word has a node of its own. One that only adds a property has none."""
        return all(node for _, node in self.sources)

    def said(self, lemma: str | None, anchors: tuple[Span, ...] = ()) -> Constant:
        """The same constant for another word. Without a lemma, it is what a tagger predicts."""
        own = Node(0, lemma, anchors, self.nodes[0].properties)
        return replace(self, nodes=(own, *self.nodes[1:]))

    def __str__(self) -> str:
        names = [node.label or "_" for node in self.nodes]
        for source, node in self.sources:
            names[node] = f"<{source}>"
        parts = [f"{names[e.source]} -{e.label}-> {names[e.target]}" for e in self.edges]
        if self.has_lemma:
            return ", ".join(parts) or names[0]
        return ", ".join(f"{names[0]} is {name}" for name, _ in self.nodes[0].properties)


class Operation(NamedTuple):
    """How a word joins its head: `APP` or `MOD` at a source, as the `ROOT`, or by `IGNORE`."""

    kind: Literal["APP", "MOD", "ROOT", "IGNORE"]
    source: str = ""

    def __str__(self) -> str:
        return f"{self.kind}_{self.source}" if self.source else self.kind


ROOT, IGNORE = Operation("ROOT"), Operation("IGNORE")


class Step(NamedTuple):
    """One word of a tree. A word with no meaning has no constant; it and the root have no head."""

    constant: Constant | None = None
    operation: Operation = IGNORE
    head: int | None = None


Tree = tuple[Step, ...]
"""A step for each word, in the sentence's order."""


class IllTyped(SemgraftError):
    """The steps are no tree, or one of its operations is not defined."""


def is_well_typed(tree: Tree) -> bool:
    """Whether every operation is defined, and no source is left open.

    Args:
        tree: A step for each word.

    Example:
        >>> from semgraft import Node
        >>> owl = Constant(Type(), (Node(0, "owl"),))
        >>> is_well_typed((Step(), Step(owl, ROOT)))
        True
        >>> is_well_typed((Step(owl, ROOT), Step(owl, Operation("APP", "s"), 0)))
        False
    """
    try:
        # The root takes its dependents last.
        types = [_constant(tree, root_of(tree)).type, *(result for _, result in derive(tree))]
    except IllTyped:
        return False
    return not types[-1].below


def evaluate(tree: Tree, text: str = "") -> Graph:
    """The graph of a tree. A source that is left open becomes a node with no label.

    A word's own node has the word's position as its id. An undefined operation is `IllTyped`.

    Args:
        tree: A step for each word.
        text: The sentence, in which the constants' anchors count.

    Example:
        >>> from semgraft import Edge, Node
        >>> nodes, edges = (Node(0, "hoot"), Node(1)), (Edge(0, 1, "agent"),)
        >>> hoot = Constant(Type.of({"s": []}), nodes, edges, (("s", 1),))
        >>> owl = Constant(Type(), (Node(0, "owl"),))
        >>> evaluate((Step(owl, Operation("APP", "s"), 1), Step(hoot, ROOT))).edges
        (Edge(source=1, target=0, label='agent', attributes=()),)
    """
    size = len(tree)
    constants = {at: step.constant for at, step in enumerate(tree) if step.constant}
    sources = {
        at: {name: at + size * node for name, node in constant.sources}
        for at, constant in constants.items()
    }
    merged: dict[int, int] = {}

    def find(node: int) -> int:
        while node in merged:
            node = merged[node]
        return node

    def root(word: int) -> int:
        return word + size * constants[word].root

    def merge(open_node: int | None, into: int) -> None:
        if open_node is not None and find(open_node) != find(into):
            merged[find(open_node)] = find(into)

    for word, _ in derive(tree):
        (kind, source), head = tree[word].operation, tree[word].head or 0
        if kind == "APP":
            merge(sources[head].pop(source, None), root(word))
        else:
            merge(sources[word].pop(source, None), root(head))
        for name, node in sources[word].items():
            merge(node, sources[head].setdefault(name, node))

    pieces = [(at + size * n.id, n) for at, constant in constants.items() for n in constant.nodes]
    nodes: dict[int, Node] = {}
    for number, piece in sorted(pieces, key=lambda pair: (pair[0] in merged, pair[0])):
        first = nodes.get(number := find(number), piece)
        properties = tuple(dict(first.properties + piece.properties).items())
        nodes[number] = Node(number, first.label, first.anchors, properties)
    edges = (
        Edge(find(at + size * e.source), find(at + size * e.target), e.label, e.attributes)
        for at, constant in constants.items()
        for e in constant.edges
    )
    return Graph(text, tuple(nodes.values()), tuple(edges), (find(root(root_of(tree))),))


def root_of(tree: Tree) -> int:
    roots = [at for at, step in enumerate(tree) if step.operation == ROOT]
    if len(roots) != 1:
        raise IllTyped(f"the tree has {len(roots)} roots")
    return roots[0]


def derive(tree: Tree) -> Iterator[tuple[int, Type]]:
    """Each dependent in the order of evaluation, with its head's type once it has joined.

    A head takes all its modifiers, and then each argument as its source becomes an origin.
    """
    dependents: dict[int | None, list[int]] = {}
    for at, step in enumerate(tree):
        if step.operation.source:
            dependents.setdefault(step.head, []).append(at)
    downwards = [root_of(tree)]
    for word in downwards:
        downwards += dependents.get(word, ())
    if len(downwards) != sum(bool(step.constant or step.operation.source) for step in tree):
        raise IllTyped("some words do not hang from the root")
    types = {word: _constant(tree, word).type for word in downwards}
    for head in reversed(downwards):
        # A source has more below it than any that it requests.
        depth = {name: len(below) for name, below in types[head].below}
        joining = [(tree[word].operation, word) for word in dependents.get(head, ())]
        joining.sort(key=lambda pair: (pair[0].kind == "APP", -depth.get(pair[0].source, 0)))
        for operation, word in joining:
            join = Type.apply if operation.kind == "APP" else Type.modify
            if (result := join(types[head], operation.source, types[word])) is None:
                raise IllTyped(f"{operation} is not defined for {types[head]} and {types[word]}")
            types[head] = result
            yield word, result


def _constant(tree: Tree, word: int) -> Constant:
    if (constant := tree[word].constant) is None:
        raise IllTyped(f"word {word} has no constant")
    return constant
