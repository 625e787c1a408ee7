"""What forms without positions leave unsaid, learned from the whole corpus.

A reader must guess from one row. Here a node that no word says stays without one, a term that is
written more often than it is said becomes one shared node, and nouns are told from events.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, permutations, product

from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats import logical
from semgraft.formats.logical.alignment import resemblance, untangle
from semgraft.formats.logical.varfree import Term, unfold
from semgraft.graph import Edge, Graph, Node, Pairs
from semgraft.parsers.logical import anchor_names, lacks_positions
from semgraft.text.tokens import is_punctuation, token_spans, words

_MOSTLY = 0.7
_ALIKE = 1.1
"""The resemblance from which a word passes for a form of a label without other evidence."""
_STEM = 4
_SAME_STEM = 0.3
_MAX_TRIES = 120
_HEADS_SENTENCES = 0.1
_NEARLY_ALL = 0.8
_OFTEN = 0.3


Neighbour = tuple[int, str, bool]
"""A side, the word on that side of a node, and whether the node is definite."""


def _neighbours(said: list[str], at: int, is_definite: bool) -> list[Neighbour]:
    return [(side, said[at + side], is_definite) for side in (-1, 1) if 0 <= at + side < len(said)]


def realign(graphs: Sequence[Graph]) -> list[tuple[Graph, int]]:
    """Each graph with its anchors, and how many repeated words leave them in doubt."""
    sayers = _Sayers([graph for graph in graphs if lacks_positions(graph)])
    return [_anchor(g, sayers) if lacks_positions(g) else (anchor_names(g), 0) for g in graphs]


def _labels(graph: Graph) -> set[str]:
    return {node.label.casefold() for node in graph.nodes if node.label}


class _Sayers:
    """Competitive linking: in each row, the likeliest pairs of word and label are taken first."""

    def __init__(self, graphs: list[Graph]) -> None:
        rows = [({*words(graph.text.casefold())}, _labels(graph)) for graph in graphs]
        self._rows = len(rows)
        self.neighbours = Counter[Neighbour]()
        """By the readers' alignments, which are mostly right."""
        for graph in graphs:
            tokens, places = words(graph.text.casefold()), logical.positions(graph)
            for node in (node for node in graph.nodes if node.id in places):
                is_definite = bool(node.get("definite"))
                self.neighbours.update(_neighbours(tokens, places[node.id], is_definite))
        self._words = Counter(word for said, _ in rows for word in said)
        self._labels = Counter(label for _, labels in rows for label in labels)
        self._together = Counter(p for said, labels in rows for p in product(said - labels, labels))
        self._scores = {pair: score for pair in self._together if (score := self._score(*pair))}
        # A form that always has one tense goes with its lemma, as its other forms do.
        stems = Counter((word[:_STEM], label) for word, label in self._scores)
        for word, label in self._scores:
            self._scores[word, label] += _SAME_STEM * (stems[word[:_STEM], label] > 1)
        linked = Counter[tuple[str, str]]()
        for said, labels in rows:
            free, unsaid = said - labels, labels - said
            offers = [pair for pair in product(free, unsaid) if pair in self._scores]
            for word, label in sorted(offers, key=lambda pair: (-self._scores[pair], pair)):
                if word in free and label in unsaid:
                    free, unsaid = free - {word}, unsaid - {label}
                    linked[word, label] += 1
        self.labels: dict[str, list[str]] = {}
        """What each word may say, likeliest first."""
        for pair in sorted(self._scores, key=lambda pair: (-self._scores[pair], pair)):
            if 2 * linked[pair] >= self._together[pair] or self._is_stem(*pair):
                self.labels.setdefault(pair[0], []).append(pair[1])

    def _is_stem(self, word: str, label: str) -> bool:
        return len(label) > 2 and label in word and self._together[word, label] == self._words[word]

    def _score(self, word: str, label: str) -> float:
        """A word that says a label occurs with it alone, and not merely because it is common."""
        together = self._together[word, label]
        chance, base = together / self._words[word], self._labels[label] / self._rows
        if is_punctuation(word) or (chance < _MOSTLY and word[0] != label[0]):
            return 0.0
        alike = resemblance(label, word) + (len(label) > 2 and label in word)
        if alike < _ALIKE and chance < max(_MOSTLY, (1 + 3 * base) / 4 + 1e-9):
            return 0.0
        return 2 * chance + together / self._labels[label] + alike * (2 if alike >= _ALIKE else 0.1)


def _anchor(graph: Graph, sayers: _Sayers) -> tuple[Graph, int]:
    spans, labels, seen = token_spans(graph.text), _labels(graph), sayers.neighbours
    places: dict[str, list[int]] = {label: [] for label in labels}
    tokens = [graph.text[start:end].casefold() for start, end in spans]
    for at, word in enumerate(tokens):
        if said := next((x for x in (word, *sayers.labels.get(word, ())) if x in labels), None):
            places[said].append(at)
    in_doubt = sum(len(found) - 1 for found in places.values() if found)
    if graph.origin.notation == "varfree" and (in_doubt or len(labels) < len(graph.nodes)):
        graph = _share(graph, {label: len(found) for label, found in places.items()})
    groups: dict[str, list[int]] = {label: [] for label in labels}
    for node in graph.nodes:
        groups.setdefault((node.label or "").casefold(), []).append(node.id)
    at_of = {n: at for x in labels for n, at in zip(groups[x], places[x], strict=False)}

    def misfits(node: int, at: int) -> int:
        """How many of the words beside a place go with the other article."""
        around = _neighbours(tokens, at, bool(graph.node(node).get("definite")))
        return sum(10 * seen[side, w, own] < seen[side, w, not own] for side, w, own in around)

    for label in sorted(labels) * 2 * bool(in_doubt):
        if len(places[label]) > 1:
            choices = islice(permutations(places[label], len(groups[label])), _MAX_TRIES)
            at_of |= untangle(graph, at_of, groups[label], choices, misfits)
    nodes = [
        replace(n, anchors=(spans[at_of[n.id]],) if n.id in at_of else ()) for n in graph.nodes
    ]
    return replace(graph, nodes=tuple(nodes)), in_doubt


@dataclass(eq=False)
class _Written:
    """One occurrence of a term in a form."""

    term: Term
    above: _Written | None
    role: str = ""
    below: list[_Written] = field(default_factory=list)
    same_as: _Written | None = None
    is_gone: bool = False

    def subtree(self) -> list[_Written]:
        found = [self]
        for each in found:
            found += each.below
        return found

    def ancestors(self) -> list[_Written]:
        found = [self]
        while (above := found[-1].above) is not None:
            found.append(above)
        return found[1:]


def _share(graph: Graph, said: dict[str, int]) -> Graph:
    """Write the form out, and merge equal terms, nearest first, until each has its own word."""
    try:
        tops = [_Written(term, None) for term in unfold(graph)]
    except InputError:
        return graph
    written = tops.copy()
    for each in written:
        each.below = [_Written(term, each, role) for role, term in each.term.arguments]
        written += each.below
    surplus = Counter(each.term.label.casefold() for each in written)
    surplus.subtract(said)
    pairs = [
        (-len(copy.subtree()), _distance(copy, first), number, at)
        for at, copy in enumerate(written)
        if said[copy.term.label.casefold()] and surplus[copy.term.label.casefold()] > 0
        for number, first in enumerate(written[:at])
        if first.term == copy.term
        or (first.term._replace(arguments=()) == copy.term and first in copy.ancestors())
    ]
    for *_, number, at in sorted(pairs):
        first, copy = written[number], written[at]
        parts = [each for each in copy.subtree() if not each.is_gone]
        labels = Counter(each.term.label.casefold() for each in parts)
        is_spare = all(surplus[x] >= n or not said[x] for x, n in labels.items())
        if parts and is_spare and not first.is_gone:
            surplus.subtract(labels)
            copy.same_as = first
            for each in parts:
                each.is_gone = True
    return _as_graph(graph, tops, written)


def _distance(copy: _Written, first: _Written) -> int:
    """Steps through the form. Two arguments of one head are seldom the same, so they come last."""
    if copy.above is first.above:
        return 1000
    return len({copy, *copy.ancestors()} ^ {first, *first.ancestors()})


def _as_graph(graph: Graph, tops: list[_Written], written: list[_Written]) -> Graph:
    ids = {each: number for number, each in enumerate(w for w in written if not w.is_gone)}

    def id_of(each: _Written) -> int:
        while each.same_as is not None:
            each = each.same_as
        return ids[each]

    nodes = [Node(number, w.term.label, (), _properties(w)) for w, number in ids.items()]
    edges = [Edge(ids[w], id_of(below), below.role) for w in ids for below in w.below]
    return replace(graph, nodes=tuple(nodes), edges=tuple(edges), tops=tuple(map(id_of, tops)))


def _properties(written: _Written) -> Pairs:
    """All are entities for now. `mend_sorts` finds the events."""
    if written.role == logical.QUALITY_LABEL and not written.below:
        return logical.QUALITY
    if written.term.definite:
        return logical.ENTITY + logical.DEFINITE
    return logical.CONSTANT if logical.looks_constant(written.term.label) else logical.ENTITY


def mend_sorts(graphs: Sequence[Graph]) -> list[Graph]:
    """A reader takes whatever has a plain role for an event, and so a noun with an adjective.

    The corpus tells them apart: a noun also occurs bare, and seldom heads a whole sentence.
    """
    unsorted = [graph for graph in graphs if graph.origin.notation == "varfree"]
    if not unsorted:
        return list(graphs)
    evidence = _Evidence([graph for graph in unsorted if " " in graph.text])
    return [evidence.mend(g) if g.origin.notation == "varfree" else g for g in graphs]


class _Evidence:
    def __init__(self, graphs: list[Graph]) -> None:
        uses, on_top, bare = Counter[str | None](), Counter[str | None](), set[str | None]()
        heads: dict[str | None, list[str | None]] = {}
        fillers: dict[str | None, list[str | None]] = {}
        above_heads = set[str | None]()
        for graph in graphs:
            labels = {node.id: node.label for node in graph.nodes}
            sources = {edge.source for edge in graph.edges}
            uses.update(labels.values())
            on_top.update(labels[top] for top in graph.tops)
            bare.update(labels[n] for n in labels if n not in sources and n not in graph.tops)
            bare.update(node.label for node in graph.nodes if node.get("definite"))
            above_heads.update(edge.label for edge in graph.edges if edge.target in sources)
            for edge in graph.edges:
                heads.setdefault(edge.label, []).append(labels[edge.source])
                fillers.setdefault(edge.label, []).append(labels[edge.target])
        self.verbs = {x for x, count in on_top.items() if count >= _HEADS_SENTENCES * uses[x]}
        never_bare = self.verbs | (uses.keys() - bare)
        # Where an operator heads every sentence, the verbs are in a role that nothing bare fills.
        for role, labels_there in fillers.items():
            if _part(heads[role], self.verbs) >= _NEARLY_ALL and bare.isdisjoint(labels_there):
                self.verbs.update(labels_there)
        self.roles_of_verbs = {
            role
            for role, labels in heads.items()
            if _part(labels, self.verbs) >= _OFTEN and _part(labels, never_bare) >= _NEARLY_ALL
        }
        self.filled_by_nouns = {
            role
            for role, labels in fillers.items()
            if role not in above_heads or _part(labels, never_bare) <= 1 - _NEARLY_ALL
        }

    def mend(self, graph: Graph) -> Graph:
        events = {edge.source for edge in graph.edges if edge.label in self.roles_of_verbs}
        nouns = {edge.target for edge in graph.edges if edge.label in self.filled_by_nouns}
        events.update(n.id for n in graph.nodes if n.label in self.verbs and n.id not in nouns)
        return replace(graph, nodes=tuple(_with_sort(n, n.id in events) for n in graph.nodes))


def _part(labels: list[str | None], among: set[str | None]) -> float:
    return sum(label in among for label in labels) / len(labels)


def _with_sort(node: Node, is_event: bool) -> Node:
    if node.properties not in (logical.EVENT, logical.ENTITY):
        return node
    is_name = logical.looks_constant(node.label or "-")
    noun = logical.CONSTANT if is_name and node.properties == logical.EVENT else logical.ENTITY
    return replace(node, properties=logical.EVENT if is_event else noun)
