"""AM dependency trees: a constant for each word and an operation on each arc."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from semgraft.algebra.constants import Constant
from semgraft.algebra.types import Type
from semgraft.errors import SemgraftError
from semgraft.graph import Edge, Graph, Node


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
