"""Training rows as rules can derive them: each node on a word of its own.

A node that fills two roles of one head is said once, so an anaphor stands in the other role. Nodes
with no word are set aside.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, combinations, permutations
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from semgraft.formats import logical
from semgraft.graph import Edge, Graph, Node, Span
from semgraft.parsers.grammar.learning import wordless
from semgraft.parsers.grammar.rules import SAME_AS, Addition, is_anaphor
from semgraft.parsers.logical import Gold, lacks_positions, place_all
from semgraft.parsers.logical.alignment import mend_sorts, realign
from semgraft.text.tokens import is_punctuation, token_spans

_MOSTLY = 0.75
_SOMETIMES = 0.5

Doubled = tuple[int, str, str]
"""A head, and two of its roles that have the same fillers."""


class Row(Struct, gc=False):
    number: int
    graph: Graph
    """As it was given."""
    target: Graph
    """What the rules must derive: the graph less its `additions`."""
    gold: Gold
    additions: dict[int, list[Addition]]
    """By the id of the node that brings them."""
    in_doubt: int
    """How many words are repeated, where the form does not say which mention is which."""
    is_entry: bool
    """It lists a word with its meaning, and is no sentence."""


def read_rows(
    graphs: Sequence[Graph], allow_wordless: bool
) -> tuple[list[Row], dict[str, str], set[str]]:
    """Also returns the words that stand in for a constant, and the roles of topics."""
    place_all(graphs[:1])  # Refuses data that holds no logical forms.
    aligned, in_doubt = zip(*realign(graphs), strict=True)
    topics = topic_roles(aligned)
    marked = add_anaphors(aligned, topics)
    labels = wordless.find_wordless(marked) if allow_wordless else set()
    stripped = [wordless.take_off(g, labels) if labels else (g, {}) for g in marked]
    bare = mend_sorts([graph for graph, _ in stripped])
    golds, stand_ins = place_all([wordless.contract(g, labels) for g in bare] if labels else bare)
    rows = []
    for at, (graph, gold) in enumerate(zip(graphs, golds, strict=True)):
        target = bare[at] if marked[at] is aligned[at] else without_anaphors(bare[at])
        doubt = in_doubt[at] or (_repeats_a_constant(gold) and not lacks_positions(graph))
        additions = stripped[at][1]
        is_entry = (len(gold.words) == 1 and not additions) or bool(graph.origin.lambdas)
        rows.append(Row(at + 1, graph, target, gold, additions, doubt, is_entry))
    return rows, stand_ins, topics


def _repeats_a_constant(gold: Gold) -> bool:
    nodes = gold.nodes.values()
    if len({*map(attrgetter("label"), nodes)}) == len(nodes):
        return False
    constants = [node.label for node in nodes if node.get("constant")]
    return len(set(constants)) < len(constants)


def topic_roles(graphs: Sequence[Graph]) -> set[str]:
    """Roles by which a sentence's top points at a phrase that has its real role elsewhere."""
    again = Counter[str | None]()
    for graph in graphs:
        if len(graph.edges) >= len(graph.nodes):
            from_tops = (edge for edge in graph.edges if edge.source in graph.tops)
            again.update(edge.label for edge in from_tops if len(graph.incoming(edge.target)) > 1)
    edges = chain.from_iterable(graph.edges for graph in (graphs if again else ()))
    uses = Counter(map(attrgetter("label"), edges))
    return {role for role, count in again.items() if role and count >= 0.9 * uses[role]}


def add_anaphors(graphs: Sequence[Graph], topics: Collection[str]) -> list[Graph]:
    """An anaphor is on the word that goes with doubled roles, if there is one."""
    doubled = {at: found for at, g in enumerate(graphs) if (found := _doubled(g, topics))}
    if not doubled:
        return list(graphs)
    loose = [_loose_words(graph) for graph in graphs]
    here = Counter(word for at in doubled for word in {*loose[at].values()})
    # The same word may also stand for an argument of a head further up.
    trees = (at for at, graph in enumerate(graphs) if len(graph.edges) < len(graph.nodes))
    elsewhere = Counter(word for at in trees for word in {*loose[at].values()})
    anywhere = Counter(word for said in loose for word in {*said.values()})
    pronouns = {
        word
        for word, count in here.items()
        if count >= _SOMETIMES * anywhere[word] and elsewhere[word] <= (1 - _MOSTLY) * count
    }
    spans = {at: [s for s, word in loose[at].items() if word in pronouns] for at in doubled}
    antecedents = _antecedents(graphs, doubled, spans)
    return [
        _with_anaphors(graph, doubled[at], spans[at], antecedents) if at in doubled else graph
        for at, graph in enumerate(graphs)
    ]


def _fillers(graph: Graph) -> dict[tuple[int, str], set[int]]:
    found: dict[tuple[int, str], set[int]] = {}
    for edge in graph.edges:
        found.setdefault((edge.source, edge.label or ""), set()).add(edge.target)
    return found


def _doubled(graph: Graph, topics: Collection[str]) -> list[Doubled]:
    edges = graph.edges
    if len(edges) < len(graph.nodes) or len({(e.source, e.target) for e in edges}) == len(edges):
        return []
    fillers = {key: found for key, found in _fillers(graph).items() if key[1] not in topics}
    return [
        (one[0], one[1], other[1])
        for one, other in combinations(sorted(fillers), 2)
        if one[0] == other[0] and fillers[one] == fillers[other]
    ]


def _loose_words(graph: Graph) -> dict[Span, str]:
    taken = {span for node in graph.nodes for span in node.anchors}
    said = {span: graph.text[span[0] : span[1]].casefold() for span in token_spans(graph.text)}
    return {s: word for s, word in said.items() if s not in taken and not is_punctuation(word)}


def _antecedents(
    graphs: Sequence[Graph], doubled: dict[int, list[Doubled]], spans: dict[int, list[Span]]
) -> dict[tuple[str, str], str]:
    """Of two roles, the noun's own: by their usual order, or else the commoner."""
    precedes, uses = Counter[tuple[str, str]](), Counter[str]()
    for graph in graphs:
        places = logical.positions(graph)
        firsts = {key: min(found) for key, found in _fillers(graph).items()}
        said = [(*key, places[first]) for key, first in firsts.items() if first in places]
        uses.update(role for _, role, _ in said)
        pairs = permutations(said, 2)
        precedes.update((a[1], b[1]) for a, b in pairs if a[0] == b[0] and a[2] < b[2])
    noun_first: dict[tuple[str, str], list[bool]] = {}
    for at, found in doubled.items():
        for head, one, other in found:
            noun = graphs[at].node(min(_fillers(graphs[at])[head, one])).anchors
            noun_first.setdefault((one, other), []).extend(noun < (span,) for span in spans[at][:1])
    chosen = {}
    for pair, votes in noun_first.items():
        chosen[pair] = max(pair, key=uses.__getitem__)
        for first, second in permutations(pair):
            if precedes[first, second] > _MOSTLY * (precedes[pair] + precedes[pair[::-1]]):
                for role, count in ((first, sum(votes)), (second, votes.count(False))):
                    chosen[pair] = role if count > _MOSTLY * len(votes) else chosen[pair]
    return chosen


def _with_anaphors(
    graph: Graph, doubled: list[Doubled], spans: list[Span], antecedents: dict[tuple[str, str], str]
) -> Graph:
    nodes, edges, free = graph.by_id.copy(), list(graph.edges), spans.copy()
    for head, one, other in doubled:
        antecedent = antecedents[one, other]
        role, start = other if antecedent == one else one, (*nodes[head].anchors, (0, 0))[0][0]
        span = min(free, key=lambda span: abs(span[0] - start), default=None)
        free = [each for each in free if each != span]
        sort = nodes[min(_fillers(graph)[head, role])].properties[:1]
        node = Node(max(nodes) + 1, SAME_AS + antecedent, (span,) if span else (), sort)
        nodes[node.id] = node
        edges = [edge for edge in edges if (edge.source, edge.label) != (head, role)]
        edges.append(Edge(head, node.id, role))
    return replace(graph, nodes=tuple(nodes.values()), edges=tuple(edges))


def without_anaphors(graph: Graph) -> Graph:
    anaphors = {n.id: n.label[1:] for n in graph.nodes if n.label and is_anaphor(n.label)}
    if not anaphors:
        return graph
    fillers = _fillers(graph)
    edges = [
        replace(edge, target=target)
        for edge in graph.edges
        for target in fillers.get((edge.source, anaphors.get(edge.target, "")), [edge.target])
    ]
    nodes = tuple(node for node in graph.nodes if node.id not in anaphors)
    return replace(graph, nodes=nodes, edges=tuple(edges))
