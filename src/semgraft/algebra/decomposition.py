"""From a graph whose nodes lie on words to an AM tree that evaluates to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from semgraft.algebra.constants import Constant
from semgraft.algebra.skeletons import HOST, Joint, skeleton
from semgraft.algebra.skeletons import NoTree as NoTree
from semgraft.algebra.trees import Operation, Step, Tree
from semgraft.algebra.types import Type
from semgraft.graph import Edge, Graph, Node

_MODIFIER = Type.of({HOST: []})


def decompose(
    graph: Graph,
    places: Mapping[int, int],
    length: int,
    target_owns: Callable[[Edge], bool] | None = None,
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
        >>> graph = semgraft.parse("Emma wanted to sleep.")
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

    def __init__(
        self,
        graph: Graph,
        places: Mapping[int, int],
        length: int,
        target_owns: Callable[[Edge], bool],
    ) -> None:
        self.nodes = {node.id: node for node in graph.nodes}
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
            nodes.append(
                Node(len(nodes), None, (), () if reached in self.members else node.properties)
            )
        edges = [
            Edge(numbers[edge.source], numbers[edge.target], edge.label, edge.attributes)
            for edge in self.edges[word]
        ]
        edges.sort(key=lambda edge: (edge.source, edge.target, edge.label or ""))
        root = numbers[self.roots.get(word, own)]
        return Constant(joint.type, tuple(nodes), tuple(edges), tuple(sources), root)
