"""Nodes with no word, such as a tense. They are taken off each graph, and learned apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from semgraft.formats import logical
from semgraft.formats.logical.alignment import resemblance
from semgraft.graph import Edge, Graph, Node
from semgraft.parsers.grammar import roles
from semgraft.parsers.grammar.learning.alignment import lacks_positions
from semgraft.parsers.grammar.rules import Addition, is_anaphor
from semgraft.parsers.logical.gold import role_of
from semgraft.parsers.logical.stand_ins import place_all

_LEAST_USES = 3
_OFTEN = 0.3
"""A wrong row leaves a label without its word too, but not this often."""
_FEW_VALUES = 6
_SPELLED = 1.1


def find_wordless(graphs: Sequence[Graph]) -> set[str]:
    """Labels that often have no word, and the few values of a role that none spells."""
    unsaid = Counter([n.label for g in graphs for n in g.nodes if not n.anchors and n.label])
    if not unsaid and not any(map(lacks_positions, graphs)):
        return set()
    uses = Counter(node.label for graph in graphs for node in graph.nodes)
    found = {x for x, count in unsaid.items() if count >= max(_LEAST_USES, _OFTEN * uses[x])}
    stood_in_for = set(place_all(graphs)[1].values() if found else ())
    return (found - stood_in_for) | _feature_values(graphs, found)


def _feature_values(graphs: Sequence[Graph], unsaid: set[str]) -> set[str]:
    """More than two values that each have a word are a class of words, such as adjectives."""
    values: dict[str | None, Counter[str]] = {}
    unlike, open_roles = Counter[str | None](), set[str | None]()
    for graph in graphs:
        nodes, heads = {node.id: node for node in graph.nodes}, {e.source for e in graph.edges}
        for edge in graph.edges:
            node = nodes[edge.target]
            values.setdefault(edge.label, Counter())[node.label or ""] += 1
            if node.id in heads or (node.anchors and not lacks_positions(graph)):
                open_roles.add(edge.label)
            unlike[edge.label] += not _is_spelled(node, graph.text)
    uses = sum(values.values(), Counter[str]())
    return {
        label
        for role, counts in values.items()
        if role not in open_roles and len(counts) <= _FEW_VALUES
        if len(counts) <= 2 or not unsaid.isdisjoint(counts)
        if 2 * unlike[role] > counts.total() >= _LEAST_USES
        if all(uses[label] == count for label, count in counts.items())
        for label in counts
    }


def _is_spelled(node: Node, text: str) -> bool:
    label, said = (node.label or "").casefold(), [text[a:b].casefold() for a, b in node.anchors]
    return any(label in word or resemblance(label, word) >= _SPELLED for word in said)


def take_off(graph: Graph, wordless: Collection[str]) -> tuple[Graph, dict[int, list[Addition]]]:
    """The graph without its wordless leaves and one-place operators, and those by their node."""
    additions: dict[int, list[Addition]] = {}
    nodes, edges, tops = {node.id: node for node in graph.nodes}, list(graph.edges), graph.tops
    for node in graph.nodes:
        label = node.label or ""
        if label not in wordless or (is_anaphor(label) and node.anchors) or len(nodes) == 1:
            continue
        own = [edge for edge in edges if edge.source == node.id]
        into = [edge for edge in edges if edge.target == node.id]
        if len(own) > 1:
            nodes[node.id] = replace(node, anchors=())
            continue
        del nodes[node.id]
        edges = [edge for edge in edges if edge not in own + into]
        if not own:
            for edge in into:
                leaf = Addition(role_of(edge), label, node.properties)
                additions.setdefault(edge.source, []).append(leaf)
        else:
            host, around = own[0].target, Addition(role_of(own[0]), label, logical.EVENT, True)
            additions.setdefault(host, []).extend([around, *additions.pop(node.id, ())])
            edges += [replace(edge, target=host) for edge in into]
            tops = tuple(host if top == node.id else top for top in tops)
    tops = tuple(top for top in tops if top in nodes)
    return replace(graph, nodes=tuple(nodes.values()), edges=tuple(edges), tops=tops), additions


def contract(graph: Graph, wordless: Collection[str]) -> Graph:
    """Merge each wordless node of several arguments into its largest, which takes the others."""
    for node in graph.nodes[::-1]:
        own = [edge for edge in graph.edges if edge.source == node.id]
        if node.label not in wordless or len(own) < 2:
            continue
        places = logical.positions(graph)
        events = {each.id for each in graph.nodes if each.properties == logical.EVENT}
        main = min(own, key=lambda e: (e.target not in events, places.get(e.target, 0)))
        edges = [
            Edge(main.target, e.target, roles.through(node.label or "", role_of(main), role_of(e)))
            if e in own
            else replace(e, target=main.target if e.target == node.id else e.target)
            for e in graph.edges
            if e != main
        ]
        graph = replace(
            graph,
            nodes=tuple(each for each in graph.nodes if each.id != node.id),
            edges=tuple(edges),
            tops=tuple(main.target if top == node.id else top for top in graph.tops),
        )
    return graph
