"""The one graph type. Logical forms, dependency trees, EDS and terms are kinds of it."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any, Literal, cast

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import force_setattr, replace

from semgraft.errors import InputError, require_extra

__all__ = ["Edge", "Graph", "Kind", "Node", "Origin", "Pairs", "Remarks", "Span"]

Span = tuple[int, int]
"""Character offsets into a graph's text; the end is exclusive."""

Pairs = tuple[tuple[str, Any], ...]
"""Named JSON values, in order."""

Kind = Literal["logical", "tree", "graph", "term", "string", "text"]
"""A COGS-style logical form; a dependency tree over words; any other semantic graph, such as EDS
or AMR; a term, as in GeoQuery; a string of tokens, as in SCAN; or a sentence with no analysis."""


def lookup(pairs: Pairs, name: str, default: Any = None) -> Any:
    for key, value in pairs:
        if key == name:
            return value
    return default


def plain_number(number: Any) -> Any:
    """For msgspec, which does not know NumPy's numbers."""
    return number.item()


class Node(Struct, frozen=True, gc=False):
    """A concept or a word.

    Args:
        id: Unique within a graph. A graph's ids may have holes.
        label: The concept, or a tree's word.
        anchors: The stretches of text that say it.
        properties: Named values, such as a word's `upos`.

    Example:
        >>> Node(1, "Owls", ((0, 4),), (("upos", "NOUN"),)).get("upos")
        'NOUN'
    """

    id: int
    label: str | None = None
    anchors: tuple[Span, ...] = ()
    properties: Pairs = ()

    def get(self, name: str, default: Any = None) -> Any:
        """The property called `name`, or else `default`."""
        return lookup(self.properties, name, default)


class Edge(Struct, frozen=True, gc=False):
    """A relation between two nodes.

    Args:
        source: The head's id.
        target: The dependent's id.
        label: The role.
        attributes: Named values, such as a parser's `confidence` in the edge.

    Example:
        >>> Edge(2, 1, "nsubj", (("confidence", 0.9),)).get("confidence")
        0.9
    """

    source: int
    target: int
    label: str | None = None
    attributes: Pairs = ()

    def get(self, name: str, default: Any = None) -> Any:
        """The attribute called `name`, or else `default`."""
        return lookup(self.attributes, name, default)


class _Part(Struct, frozen=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    def pairs(self) -> Pairs:
        """The fields that are set, under their names in `Graph.meta`."""
        return tuple(to_builtins(self, enc_hook=plain_number).items())


class Origin(_Part, frozen=True, rename={"lambdas": "lambda"}):
    """The notation that a graph came in, and what that needs to write it back as it was.

    Args:
        notation: A format's name.
        framework: MRP's framework, such as `eds`.
        flavor: How nodes are anchored, in MRP's terms: on words (0), freely (1) or not at all (2).
        version: MRP's version.
        time: MRP's date.
        layout: The order of a COGS form's conjuncts: `n` for a noun, `e` for an edge.
        lambdas: The variables that a primitive's `LAMBDA`s bind, joined by spaces.
        comments: The comment lines of a CoNLL-U sentence.
        extra_rows: Its multiword tokens and empty nodes, each with the number of words before it.
            In SDP, the words that are no nodes.
        variables: The nodes' names in Penman or EDS.
        record: A Penman record as it was read, packed with a checksum of its graph.

    Example:
        >>> Graph("Hm.", origin=Origin("mrp", "eds")).get("framework")
        'eds'
    """

    notation: str = ""
    framework: str = ""
    flavor: int | None = None
    version: int | float | str | None = None
    time: Annotated[str, Meta(pattern=r"^(\d{4}-\d\d-\d\d( \(\d\d:\d\d\))?)?$")] = ""
    layout: Annotated[str, Meta(pattern="^[ne]*$")] = ""
    lambdas: str = ""
    comments: tuple[Annotated[str, Meta(pattern="^#")], ...] | None = None
    extra_rows: tuple[tuple[int, str], ...] | None = None
    variables: tuple[str, ...] = ()
    record: str = ""


class Remarks(_Part, frozen=True):
    """What a parser says about its own answer.

    Args:
        refused: Why there is no parse.
        written: The output of a model that wrote no readable form.
        probability: The parse's share among all of the sentence's parses.
        confidence: The estimated chance that the parse is right.
        guessed: Words that the parser does not know.
        partial: Whether the parse covers only part of the sentence.
        left_out: The words that a partial parse skips.
        derivation: Each step's head and dependent, as node ids.
        merges: Where each step of a latent tree joined two neighbours.
        offset: Where the sentence starts in its document, in characters.

    Example:
        >>> Graph("", remarks=Remarks(refused="it has no words")).remarks.refused
        'it has no words'
    """

    refused: str = ""
    written: str = ""
    probability: float | None = None
    confidence: float | None = None
    guessed: tuple[str, ...] = ()
    partial: bool = False
    left_out: tuple[str, ...] | None = None
    derivation: tuple[tuple[int, int], ...] | None = None
    merges: tuple[int, ...] | None = None
    offset: int | None = None


_KIND_OF_NOTATION: dict[str, Kind] = {
    **dict.fromkeys(("cogs", "varfree", "recogs"), "logical"),
    **dict.fromkeys(("conllu", "ud"), "tree"),
    "term": "term",
    "string": "string",
    "text": "text",
}


class Graph(Struct, frozen=True, dict=True, omit_defaults=True, repr_omit_defaults=True):
    """A text with its nodes, labelled edges and tops. A graph with no nodes means "no parse".

    Args:
        text: The sentence, in which anchors count.
        nodes: Its concepts or words.
        edges: Their relations.
        tops: The ids of the nodes from which the graph hangs.
        id: The sentence's name in its corpus.
        kind: What it is, which decides how it is scored. By default, what its notation holds.
        category: The benchmark category under which its score is listed.
        metadata: The user's own keys. They are written back, and change nothing.
        origin: What its notation needs to write it back.
        remarks: What its parser said about it.

    Example:
        >>> graph = Graph("Owls", (Node(0, "owl"),), tops=(0,), metadata=(("category", "birds"),))
        >>> graph.kind, graph.category, graph.get("category")
        ('graph', '', 'birds')
        >>> graph.to("penman")
        '(n0 / owl)'
    """

    text: str
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    tops: tuple[int, ...] = ()
    id: str = ""
    kind: Kind = cast(Kind, "")
    category: str = ""
    metadata: Pairs = ()
    origin: Origin = Origin()
    remarks: Remarks = Remarks()

    def __post_init__(self) -> None:
        if not self.kind:
            force_setattr(self, "kind", self._default_kind())

    def _default_kind(self) -> Kind:
        notation, framework = self.origin.notation, self.origin.framework
        if kind := _KIND_OF_NOTATION.get(notation) or _KIND_OF_NOTATION.get(framework):
            return kind
        if self.nodes and framework in ("", "semgraft"):
            sorts = (node.get("sort") for node in self.nodes)
            if all(sort in ("entity", "event", "quality") for sort in sorts):
                return "logical"
        return "graph"

    @property
    def meta(self) -> Pairs:
        """All that is said about the graph, as pairs. A user's key hides ours of the same name."""
        category = (("category", self.category),) if self.category else ()
        pairs = (*self.origin.pairs(), *category, *self.remarks.pairs(), *self.metadata)
        return tuple(dict(pairs).items())

    def get(self, name: str, default: Any = None) -> Any:
        """The value that `meta` gives for `name`, or else `default`."""
        return lookup(self.meta, name, default)

    def with_remarks(self, **values: Any) -> Graph:
        """A copy with these `values` for fields of its `remarks`."""
        return replace(self, remarks=replace(self.remarks, **values))

    @cached_property
    def by_id(self) -> dict[int, Node]:
        """The nodes under their ids."""
        return {node.id: node for node in self.nodes}

    @cached_property
    def _arcs(self) -> dict[int, tuple[list[Edge], list[Edge]]]:
        arcs: dict[int, tuple[list[Edge], list[Edge]]] = {n.id: ([], []) for n in self.nodes}
        for edge in self.edges:
            arcs[edge.source][0].append(edge)
            arcs[edge.target][1].append(edge)
        return arcs

    def node(self, id: int) -> Node:
        """The node with this `id`."""
        if id not in self.by_id:
            raise InputError(f"the graph has no node {id!r}", "Give the `id` of one of its nodes.")
        return self.by_id[id]

    def outgoing(self, id: int) -> tuple[Edge, ...]:
        """The edges that leave the node `id`, in the graph's order."""
        return tuple(self._arcs[self.node(id).id][0])

    def incoming(self, id: int) -> tuple[Edge, ...]:
        """The edges that reach the node `id`, in the graph's order."""
        return tuple(self._arcs[self.node(id).id][1])

    def words(self, id: int) -> str:
        """The text that the node `id` is anchored in; nothing, if it has no anchor."""
        return " ".join(self.text[start:end] for start, end in self.node(id).anchors)

    def to_networkx(self) -> Any:
        """A `MultiDiGraph`. Nodes have `label`, `form`, `anchors` and their properties; edges
        have `label` and their attributes; and its `graph` has `id`, `text` and `tops`."""
        require_extra("networkx")
        from networkx import MultiDiGraph

        made = MultiDiGraph(id=self.id, text=self.text, tops=self.tops)
        for node in self.nodes:
            own = {"label": node.label, "form": self.words(node.id), "anchors": node.anchors}
            made.add_nodes_from([(node.id, dict(node.properties) | own)])
        made.add_edges_from(
            (edge.source, edge.target, dict(edge.attributes) | {"label": edge.label})
            for edge in self.edges
        )
        return made

    # The calls below reach up the layers, so they import late. The import contract lists them.

    def to(self, format: str) -> str:
        """Write the graph in a `format`, such as cogs, mrp, conllu or penman."""
        from semgraft.formats import notation

        return notation(format).write(self)

    def to_delphin(self) -> Any:
        """PyDelphin's DMRS of a DMRS, and its EDS of any other graph."""
        from semgraft.formats.mrs import to_delphin

        return to_delphin(self)

    def svg(self) -> str:
        """Draw the graph as arcs over its sentence."""
        from semgraft.draw.svg import to_svg

        return to_svg(self)

    _repr_svg_ = svg
