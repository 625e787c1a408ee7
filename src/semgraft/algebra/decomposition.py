"""From a graph whose nodes lie on words to an AM tree that evaluates to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.algebra.trees import ROOT, Constant, Operation, Step, Tree, Type
from semgraft.errors import SemgraftError
from semgraft.graph import Edge, Graph, Node

HOST = "host"
"""The source that a modifier's head fills."""

Needs = tuple[tuple[int, tuple[tuple[int, str], ...]], ...]
"""For each word: the words that its edges reach, with their roles. The role is empty if the edge
points at the word itself. A number that is reached and has no entry stands for an open source."""
Places = Mapping[int, int]
Owns = Callable[[Edge], bool]

_MODIFIER = Type.of({HOST: []})


class NoTree(SemgraftError):
    """A graph has no AM tree. The message says why."""


class Joint(NamedTuple):
    operation: Operation
    head: int | None
    type: Type
    names: dict[int, str]
    """The source for each word that its edges reach."""


@lru_cache(maxsize=1 << 13)
def skeleton(needs: Needs, top: int) -> dict[int, Joint]:
    builder = _Builder({word: dict(reached) for word, reached in needs})
    builder.add(top, None)
    while len(builder.heads) < len(needs):
        builder.add(*builder.next_modifier())
    return builder.joints()


class _Builder:
    """Places a component at a time: the words that its first word reaches, less those placed.

    A source is known by its filler's position, and the host of the modifier `m` by `~m`.
    """

    def __init__(self, needs: dict[int, dict[int, str]]) -> None:
        self.needs = needs
        self.heads: dict[int, int | None] = {}
        self.modifiers: set[int] = set()
        self.hosts: dict[int, dict[int, int]] = {}
        """For each word: the hosts of the modifiers that it is inside."""
        self.sources: dict[int, set[int]] = {}
        self.requests: dict[int, set[int]] = {}
        self.roles: dict[int, str] = {}

    def reach(self, first: int) -> tuple[list[int], set[int]]:
        """A component, and the placed words that it touches."""
        inside, touched = [first], set()
        for word in inside:
            for other in self.needs[word]:
                if other in self.heads:
                    touched.add(other)
                elif other in self.needs and other not in inside:
                    inside.append(other)
        return inside, touched

    def next_modifier(self) -> tuple[int, int]:
        """A word that owns an edge from a placed one, or else one that no other word reaches."""
        loose = {word: own for word, own in self.needs.items() if word not in self.heads}
        arguments = {other for own in loose.values() for other in own}
        firsts = [w for w, own in loose.items() if any(x in self.heads for x in own if not own[x])]
        fault = "its parts are not connected, or its edges go in a circle"
        for first in firsts + [word for word in loose if word not in arguments]:
            touched = self.reach(first)[1]
            for host in sorted(touched):
                if {self.source(host, word) for word in touched - {host}} <= self.sources[host]:
                    return first, host
                fault = "a modifier has two heads"
        raise NoTree(fault)

    def source(self, word: int, reached: int) -> int:
        return self.hosts[word].get(reached, reached)

    def add(self, first: int, host: int | None) -> None:
        inside, _ = self.reach(first)
        users = {word: [user for user in inside if word in self.needs[user]] for word in inside}
        try:
            order = [*TopologicalSorter(users).static_order()]
        except CycleError:
            raise NoTree("its edges go in a circle") from None
        hosts = {} if host is None else self.hosts[host] | {host: ~first}
        self.heads[first] = host
        if host is not None:
            self.modifiers.add(first)
            self.roles[~first] = HOST
        for word in order[1:]:
            # A shared word is lifted to the lowest common ancestor of its users.
            paths = [[*self.ancestors(user)] for user in users[word]]
            head = self.heads[word] = next(x for x in paths[0] if all(x in p for p in paths))
            self.roles[word] = self.needs[head].get(word) or self.needs[users[word][0]][word]
        for word in reversed(order):
            self.hosts[word] = hosts
            arguments = {other for other in order if self.heads[other] == word}
            own = arguments | {self.source(word, other) for other in self.needs[word]}
            self.sources[word] = own.union(*(self.requests.get(source, ()) for source in own))
            self.requests[word] = self.sources[word] - arguments
            self.roles |= {x: role for x, role in self.needs[word].items() if x not in self.needs}

    def ancestors(self, word: int | None) -> Iterator[int]:
        while word is not None:
            yield word
            word = self.heads[word]

    def names(self) -> dict[int, str]:
        """A source is named after its role, with a number where a type would have it twice."""
        names: dict[int, str] = {}
        for source, given in self.roles.items():
            role = given or "argument"
            together = (own for own in self.sources.values() if source in own)
            taken = {names.get(other) for own in together for other in own}
            numbered = (f"{role}{number}" if number > 1 else role for number in count(1))
            names[source] = next(name for name in numbered if name not in taken)
        return names

    def joints(self) -> dict[int, Joint]:
        names, joints = self.names(), {}
        for word, head in self.heads.items():
            if word in self.modifiers:
                operation = Operation("MOD", names[~word])
            else:
                operation = ROOT if head is None else Operation("APP", names[word])
            below = (
                (names[source], tuple(sorted(names[x] for x in self.requests.get(source, ()))))
                for source in self.sources[word]
            )
            reached = {other: names[self.source(word, other)] for other in self.needs[word]}
            joints[word] = Joint(operation, head, Type(tuple(sorted(below))), reached)
        return joints


def decompose(
    graph: Graph,
    places: Places,
    length: int,
    target_owns: Owns | None = None,
    markers: Mapping[int, tuple[int, str]] | None = None,
) -> Tree:
    """Cut a graph into a constant for each word, and join them. A graph may have `NoTree`.

    Sources are named after their roles, and the one that a modifier's head fills is `host`.

    Args:
        graph: Its first top becomes the root.
        places: The position of the word that says each node, by the node's id. Any other node
            joins a neighbour's constant or, if it has no label, stays an open source.
        length: The number of words.
        target_owns: Whether an edge belongs to the word of its target, as a preposition's does.
            Other edges belong to the word of their source.
        markers: Words that only add a property: for each position, a node's id and that property.

    Example:
        >>> graph = semgraft.parse("Emma wanted to sleep.", "slog")
        >>> places = {node.id: graph.text.count(" ", 0, node.anchors[0][0]) for node in graph.nodes}
        >>> for step in decompose(graph, places, 4):
        ...     print(step.operation, step.head, step.constant and step.constant.type)
        APP_agent 1 []
        ROOT None [agent, xcomp[agent]]
        IGNORE None None
        APP_xcomp 1 [agent]
    """
    if not graph.tops:
        raise NoTree("it has no top")
    if len(set(places.values())) < len(places):
        raise NoTree("two of its nodes are on one word")
    blobs = _Blobs(graph, places, length, target_owns or (lambda edge: False))
    steps = [Step()] * length
    for position, (node, name) in (markers or {}).items():
        marker = Constant(_MODIFIER, (blobs.take_property(node, name),), (), ((HOST, 0),))
        steps[position] = Step(marker, Operation("MOD", HOST), blobs.enter(node))
    needs = tuple((word, tuple(sorted(own.items()))) for word, own in sorted(blobs.needs.items()))
    if (top := blobs.enter(graph.tops[0])) >= length:
        raise NoTree("its top is on no word")
    for word, joint in skeleton(needs, top).items():
        steps[word] = Step(blobs.constant(word, joint), joint.operation, joint.head)
    return tuple(steps)


class _Blobs:
    """Each word's nodes and edges. An open source counts as a word past the sentence's end."""

    def __init__(self, graph: Graph, places: Places, length: int, target_owns: Owns) -> None:
        self.nodes = graph.by_id.copy()
        self.word_of = dict(places)
        self.members = {word: [node] for node, word in places.items()}
        self.roots: dict[int, int] = {}
        self.edges: dict[int, list[Edge]] = {word: [] for word in self.members}
        self.needs: dict[int, dict[int, str]] = {word: {} for word in self.members}
        self._place_the_rest(graph, length)
        for edge in graph.edges:
            own, other = edge.source, edge.target
            if self.word_of[own] >= length or (other in places and target_owns(edge)):
                own, other = other, own
            if (word := self.word_of[own]) >= length:
                raise NoTree("an edge joins two nodes with no label")
            self.edges[word].append(edge)
            if self.word_of[other] != word:
                reached = self.enter(other)
                role = (edge.label or "argument") if own == edge.source else ""
                self.needs[word][reached] = min(role, self.needs[word].get(reached, role))

    def _place_the_rest(self, graph: Graph, length: int) -> None:
        loose = [node for node in graph.nodes if node.id not in self.word_of]
        self.word_of |= {n.id: length + at for at, n in enumerate(loose) if n.label is None}
        arcs = [(edge.source, edge.target) for edge in graph.edges] if loose else []
        while len(self.word_of) < len(self.nodes):
            for near, node in arcs + [arc[::-1] for arc in arcs]:
                if node not in self.word_of and self.word_of.get(near, length) < length:
                    self.word_of[node] = self.word_of[near]
                    self.members[self.word_of[near]].append(node)
                    break
            else:
                label = next(node.label for node in loose if node.id not in self.word_of)
                raise NoTree(f"'{label}' matches no word")

    def enter(self, node: int) -> int:
        """The word of a node that others reach, which makes the node its constant's root."""
        word = self.word_of[node]
        if self.roots.setdefault(word, node) != node:
            raise NoTree("two nodes of one word are reached from outside")
        return word

    def take_property(self, node: int, name: str) -> Node:
        before = self.nodes[node].properties
        kept = tuple(pair for pair in before if pair[0] != name)
        self.nodes[node] = replace(self.nodes[node], properties=kept)
        return Node(0, properties=tuple(pair for pair in before if pair[0] == name))

    def constant(self, word: int, joint: Joint) -> Constant:
        """Nodes and edges are sorted, so that equal constants compare equal."""
        own, *others = self.members[word]
        members = [own, *sorted(others, key=lambda node: self.nodes[node].label or "")]
        nodes = [replace(self.nodes[node], id=at) for at, node in enumerate(members)]
        nodes[1:] = [replace(node, anchors=()) for node in nodes[1:]]
        numbers, sources = {node: at for at, node in enumerate(members)}, []
        for reached, name in sorted(joint.names.items(), key=lambda pair: pair[1]):
            node = self.nodes[self.roots[reached]]
            numbers[node.id] = len(nodes)
            sources.append((name, len(nodes)))
            properties = () if reached in self.members else node.properties
            nodes.append(Node(len(nodes), None, (), properties))
        edges = [
            Edge(numbers[edge.source], numbers[edge.target], edge.label, edge.attributes)
            for edge in self.edges[word]
        ]
        edges.sort(key=lambda edge: (edge.source, edge.target, edge.label or ""))
        root = numbers[self.roots.get(word, own)]
        return Constant(joint.type, tuple(nodes), tuple(edges), tuple(sources), root)
