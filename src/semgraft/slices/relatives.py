"""A token's slice: the relatives of its node, as far as the text before it may know them.

Sets of tokens are integers with a bit for each token, which makes "the part of this node before
token t" one operation.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from msgspec import Struct

from semgraft.errors import InputError
from semgraft.formats.traits import check
from semgraft.graph import Graph
from semgraft.slices.tokens import Tokens

FIRST_RULES, NEWEST_RULES = 1, 2
"""Version 2 has the rules of Prange, Schneider and Kong (2022). In version 1 a token's node may
have no anchors, and the first sibling and the first aunt are the leftmost, not the nearest."""

MAX_NODES = 5_000
MAX_RELATIVES = 2_000_000
"""For all the tokens of one graph together."""

PARENT, SIBLING, SIBLINGS, GRANDPARENT, AUNT, AUNTS = range(6)
FURTHER_PARENTS = 6
"""Added to the six slots above for every parent but the first."""
CHILD, COPARENT = 12, 13
FURTHER_CHILDREN = 2
CONTINUES = 16
SLOTS = 17
_Neighbours = list[tuple[int, str | None]]


class Relative(Struct, frozen=True, gc=False):
    """A node in a slice, in the slot that `BITS[slot]` names."""

    slot: int
    label: str | None
    """The label of the last edge on the way to it."""
    earlier: int
    """Its tokens that come before the slice's own, as a set of bits."""

    @property
    def tokens(self) -> list[int]:
        return [at for at, bit in enumerate(reversed(f"{self.earlier:b}")) if bit == "1"]


Slice = tuple[Relative, ...]


def slice_graph(graph: Graph, tokens: Tokens, rules: int = NEWEST_RULES) -> list[Slice]:
    """One slice for each token of the graph's text.

    Args:
        graph, tokens: An anchored graph, and its text as a `Tokenizer` cuts it.
        rules: Their version, 1 or 2. A trained model has its own as `slice_rules`.

    Example:
        >>> tokens = Tokens("Emma slept", [0, 1], [(0, 4), (5, 10)])
        >>> slice_graph(semgraft.parse("Emma slept", "slog"), tokens)
        [(), (Relative(slot=12, label='agent', earlier=1),)]
    """
    check_rules(rules)
    _check(graph)
    family = _Family(graph, tokens, rules)
    slices: list[Slice] = []
    relatives: Slice = ()
    own = total = 0
    for token in range(len(tokens.ids)):
        node = family.starting.get(token)
        if node is None:
            slices.append((*relatives, Relative(CONTINUES, None, own & ((1 << token) - 1))))
        else:
            relatives, own = tuple(family.relatives(node, token)), family.places[node]
            slices.append(relatives)
        if (total := total + len(relatives)) > MAX_RELATIVES:
            cause = f"{_name(graph)} passes the limit of {MAX_RELATIVES:,} relatives in its slices"
            raise InputError(cause, "Give one graph for each sentence.")
    return slices


def check_rules(rules: int) -> None:
    if rules not in range(FIRST_RULES, NEWEST_RULES + 1):
        fix = f"Give a number from {FIRST_RULES} to {NEWEST_RULES}."
        raise InputError(f"the slice rules have no version {rules!r}", fix)


def _check(graph: Graph) -> None:
    # A line that a parser refused is text without structure, and no fault of the file.
    expected = (graph.text.strip() or graph.nodes) and not graph.remarks.refused
    if expected and not any(node.anchors for node in graph.nodes):
        kind = f" ({graph.origin.framework})" if graph.origin.framework else ""
        raise InputError(
            f"{_name(graph)}{kind} has no anchors, so no node can be given to a token",
            "Slices need nodes that are anchored in the text, as in EDS, PTG, DM, PSD, UCCA or "
            "UD. Align AMR first, or take such graphs out of the file.",
            excerpt=graph.text,
        )
    if expected and not graph.text.strip():
        fix = "Give graphs with their sentences: `input` in MRP, or `# ::snt` in Penman."
        raise InputError(f"{_name(graph)} has no text for its anchors to lie in", fix)
    if len(graph.nodes) > MAX_NODES:
        cause = f"{_name(graph)} has more nodes than the limit of {MAX_NODES:,}"
        raise InputError(cause, "Give one graph for each sentence.")
    check(graph)


def _name(graph: Graph) -> str:
    return f"graph {graph.id}" if graph.id else "the graph"


class _Family:
    """A graph's nodes by number, each with its tokens and its neighbours from left to right."""

    def __init__(self, graph: Graph, tokens: Tokens, rules: int) -> None:
        number = {node.id: at for at, node in enumerate(graph.nodes)}
        parents: list[dict[int, str | None]] = [{} for _ in graph.nodes]
        children: list[dict[int, str | None]] = [{} for _ in graph.nodes]
        for edge in graph.edges:
            source, target = number[edge.source], number[edge.target]
            if source != target:  # Of parallel edges, the first gives the label.
                parents[target].setdefault(source, edge.label)
                children[source].setdefault(target, edge.label)
        own = _anchored_tokens(graph, tokens)
        self.places = _inherit(own, parents)
        # A node with no tokens at all lies neither to the left nor to the right.
        self.first = [(place & -place).bit_length() - 1 for place in self.places]
        self.parents = [self._in_order(found) for found in parents]
        self.children = [self._in_order(found) for found in children]
        choices = [node for node in number.values() if own[node] or rules == FIRST_RULES]
        self.starting = {self.first[node]: node for node in sorted(choices, key=self._rank)}
        self.nearest_first = rules != FIRST_RULES

    def _in_order(self, neighbours: dict[int, str | None]) -> _Neighbours:
        def position(pair: tuple[int, str | None]) -> tuple[bool, int, int, int]:
            node = pair[0]
            return not self.places[node], self.first[node], self.places[node], node

        return sorted(neighbours.items(), key=position)

    def _rank(self, node: int) -> tuple[int, int, int, int]:
        """Most parents, then most children; then the narrowest, then the earliest."""
        width = self.places[node].bit_count()
        return len(self.parents[node]), len(self.children[node]), -width, -node

    def relatives(self, node: int, token: int) -> Iterator[Relative]:
        before = (1 << token) - 1
        places = self.places

        def leftward(nodes: _Neighbours, slot: int, rest: int) -> Iterator[Relative]:
            found = [(label, part) for other, label in nodes if (part := places[other] & before)]
            if self.nearest_first:  # The sort is stable, so the leftmost wins a tie.
                found.sort(key=lambda pair: -pair[1].bit_length())
            for rank, (label, earlier) in enumerate(found):
                yield Relative(rest if rank else slot, label, earlier)

        for rank, (parent, label) in enumerate(self._not_right(self.parents[node], token)):
            shift = FURTHER_PARENTS if rank else 0
            yield Relative(shift + PARENT, label, places[parent] & before)
            yield from leftward(self.children[parent], shift + SIBLING, shift + SIBLINGS)
            aunts: dict[int, str | None] = {}
            for grandparent, upper in self.parents[parent]:
                if grandparent != node:
                    yield Relative(shift + GRANDPARENT, upper, places[grandparent] & before)
                    aunts = dict(self.children[grandparent]) | aunts
            aunts.pop(parent, None)
            yield from leftward(self._in_order(aunts), shift + AUNT, shift + AUNTS)
        for rank, (child, label) in enumerate(self._not_right(self.children[node], token)):
            shift = FURTHER_CHILDREN if rank else 0
            yield Relative(shift + CHILD, label, places[child] & before)
            for coparent, other in self.parents[child]:
                if coparent != node:
                    yield Relative(shift + COPARENT, other, places[coparent] & before)

    def _not_right(self, neighbours: _Neighbours, token: int) -> _Neighbours:
        return [pair for pair in neighbours if self.first[pair[0]] <= token]


def _anchored_tokens(graph: Graph, tokens: Tokens) -> list[int]:
    """The tokens that each node's own anchors touch."""
    starts, ends = [span[0] for span in tokens.spans], [span[1] for span in tokens.spans]
    places = [0] * len(graph.nodes)
    for number, node in enumerate(graph.nodes):
        for start, end in node.anchors:
            first, stop = bisect_right(ends, start), bisect_left(starts, end)
            if first < stop:
                places[number] |= (1 << stop) - (1 << first)
    return places


def _inherit(own: list[int], parents: list[dict[int, str | None]]) -> list[int]:
    """Each node's tokens. One without anchors takes its children's, through cycles too."""
    places = list(own)
    unanchored = {number for number, place in enumerate(places) if not place}
    changed = set(range(len(places))) - unanchored if unanchored else set()
    while changed:
        waiting, changed = changed, set()
        for child in waiting:
            for parent in unanchored.intersection(parents[child]):
                if places[child] & ~places[parent]:
                    places[parent] |= places[child]
                    changed.add(parent)
    return places
