"""Graph constants: what one word adds to a graph."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from semgraft.algebra.types import Type
from semgraft.graph import Edge, Node, Span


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
