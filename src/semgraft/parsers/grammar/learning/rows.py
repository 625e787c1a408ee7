"""Training rows with each node on its word, and the nodes with no word set aside."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from semgraft.graph import Graph
from semgraft.parsers.grammar.learning import anaphors, wordless
from semgraft.parsers.grammar.rules import Addition
from semgraft.parsers.logical import Gold, place_all
from semgraft.parsers.logical.alignment import lacks_positions, mend_sorts, realign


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
    topics = anaphors.topic_roles(aligned)
    marked = anaphors.add_anaphors(aligned, topics)
    labels = wordless.find_wordless(marked) if allow_wordless else set()
    stripped = [wordless.take_off(g, labels) if labels else (g, {}) for g in marked]
    bare = mend_sorts([graph for graph, _ in stripped])
    golds, stand_ins = place_all([wordless.contract(g, labels) for g in bare] if labels else bare)
    rows = []
    for at, (graph, gold) in enumerate(zip(graphs, golds, strict=True)):
        target = bare[at] if marked[at] is aligned[at] else anaphors.without_anaphors(bare[at])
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
