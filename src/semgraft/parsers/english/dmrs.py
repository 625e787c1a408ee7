"""Decoding DMRS: whatever the network says, the result is well formed and has a scoping."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from semgraft.formats import mrs
from semgraft.graph import Edge, Graph, Node, Origin, Pairs, Remarks, Span
from semgraft.parsers.english import frames, scopes
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.confidence import Analysis
from semgraft.parsers.english.frames import GraphTables, Stretch
from semgraft.parsers.english.graphs import GraphDecoder, Scored
from semgraft.parsers.english.linking import Linker, Offer
from semgraft.parsers.english.predicates import Lexicon, Sense
from semgraft.parsers.english.scopes import Link
from semgraft.parsers.english.stages import BARRED, Array, Stages, components
from semgraft.text.tokens import Words

_QUANTIFIERS: dict[str | None, str] = {"named": "proper_q", "pron": "pronoun_q"}
_CONTRACTED = {"re": "are", "ve": "have", "m": "am"}
_CONTRACTION = re.compile(r"(?<=[A-Za-z])'(re|ve|m)\b", re.IGNORECASE)
_LONG_LIST = 3
_LEAST_IN_A_LIST = -4.0
_FRAGMENT: Pairs = (("cvarsort", "e"), ("SF", "prop"))


class Dmrs(NamedTuple):
    text: str
    nodes: list[Node]
    links: list[Link]
    top: int


class DmrsDecoder(GraphDecoder):
    def __init__(self, tables: GraphTables, stages: Stages) -> None:
        super().__init__(tables, stages)
        self.notation, self.lexicon = "dmrs", Lexicon(tables)
        self.as_eds = False
        """Whether it gives the EDS that each DMRS implies."""
        self._roles = {role.label or scopes.BARE: at for at, role in enumerate(tables.roles)}
        self._sorts = [dict(variable).get("cvarsort", "") for variable in tables.variables]
        self._tensed = [dict(v).get("TENSE", "untensed") != "untensed" for v in tables.variables]
        self._fitting = lru_cache(None)(self._fitting_variables)

    def split(self, texts: Sequence[str]) -> list[Words]:
        return [*map(_uncontracted if self.tables.interface else units, texts)]

    def graph(self, found: Dmrs, attributes: Iterator[Pairs], remarks: Remarks) -> Graph:
        edges = tuple(
            Edge(source, target, role, (("post", post), *next(attributes)))
            for role, post, source, target in found.links
        )
        parts = tuple(found.nodes), edges, (found.top,)
        graph = Graph(found.text, *parts, kind="graph", origin=mrs.ORIGIN, remarks=remarks)
        return _eds_of(graph) if self.as_eds else graph

    def _stretches(self, scores: Array, words: Words) -> list[tuple[int, int]]:
        """Each comma of a list has a node on all that follows, and the longest score least."""
        found = super()._stretches(scores, words)
        starts = {at + 1 for at, form in enumerate(words.forms[:-1]) if form == ","}
        if len(starts) <= _LONG_LIST:
            return found
        ends = Counter(last for first, last in found if first in starts and last > first)
        lists = [last for last, count in ends.items() if count >= _LONG_LIST]
        more = ((first, last) for first in starts for last in lists)
        return sorted({*found, *(each for each in more if scores[each] > _LEAST_IN_A_LIST)})

    def _choose(self, offers: dict[int, float], words: Words, first: int, last: int) -> int:
        """The likeliest bundle, once each has paid for what the interface lacks."""
        form, best, most = _form(words, first, last), next(iter(offers)), BARRED
        said = _said(words.text)
        for bundle, chance in offers.items():
            if chance <= most:
                break
            chance -= sum(own[0].cost for own in self.lexicon.senses(bundle, form, said))
            best, most = (bundle, chance) if chance > most else (best, most)
        return best

    def _analysis(self, words: Words, stretches: list[Stretch], scored: Scored) -> Analysis[Dmrs]:
        said, tables = _said(words.text), self.tables
        spans, constants, senses = list[Span](), list[Pairs](), list[list[Sense]]()
        for first, last, bundle in stretches:
            span, form = _span(words, first, last), _form(words, first, last)
            for frame in map(tables.frames.__getitem__, tables.bundles[bundle]):
                spans.append(span)
                constants.append(tables.spell(frame, form)[1] if frame.copied else frame.fixed)
            senses += self.lexicon.senses(bundle, form, said)
        scores = scored.details[0][: len(spans)] + [self._fitting(_sorts_of(s[0])) for s in senses]
        variables = scores.argmax(1).tolist()
        offers = [
            Offer(own, span[0], self._sorts[variable], self._tensed[variable])
            for own, span, variable in zip(senses, spans, variables, strict=True)
        ]
        linked = Linker(self._roles, offers, scored)
        nodes = {
            at: Node(
                at, sense.predicate, (spans[at],), constants[at] + tables.variables[variables[at]]
            )
            for at, sense in enumerate(linked.senses)
            if at not in linked.dropped
        }
        for at, noun in linked.added.items():
            if noun is None:
                nodes[at] = Node(
                    at, "unknown", ((words.spans[0][0], words.spans[-1][1]),), _FRAGMENT
                )
            else:
                nodes[at] = Node(
                    at, _QUANTIFIERS.get(nodes[noun].label, "udef_q"), nodes[noun].anchors
                )
        dmrs, evidence = _in_order(words.text, nodes, linked, scored.sureness)
        sureness = -np.log(np.exp(scores - scores.max(1, keepdims=True)).sum(1)).sum()
        return Analysis(dmrs, evidence, scored.all_nodes + sureness + linked.unfilled)

    def _fitting_variables(self, sorts: str) -> Array:
        fits = np.array([(sort or "q") in sorts for sort in self._sorts])
        return np.where(fits | ~fits.any(), 0, BARRED).astype(np.float32)


def _in_order(
    text: str, nodes: dict[int, Node], linked: Linker, sureness: Array
) -> tuple[Dmrs, Array]:
    """As the grammar has them: from left to right, and a phrase's node before those in it.

    A link rests on its own choice, its post's, and the anchor and the bundle of each of its ends.
    """
    order = sorted(nodes, key=lambda at: (nodes[at].anchors[0][0], -nodes[at].anchors[0][1]))
    ids = {at: id for id, at in enumerate(order)}
    made = [replace(nodes[at], id=id) for at, id in ids.items()]
    decided = sorted(linked.links, key=lambda e: (e.role == scopes.BARE, ids[e.source], e.role))
    links = [Link(role, post, ids[source], ids[target]) for role, post, source, target in decided]
    links, top = scopes.canonical(made, links, ids[linked.top])
    index = made[scopes.index_of(made, links, top)]
    made[index.id] = replace(index, properties=(*index.properties, mrs.INDEX))
    own = [linked.links[link] for link in decided if link.role != scopes.BARE]
    # Bare links are derived anew, so each is as sure as the least sure that was chosen.
    own += [min(map(linked.links.__getitem__, decided[len(own) :]), default=(0, 0))] * (
        len(links) - len(own)
    )
    ends = np.array([(order[link.source], order[link.target]) for link in links], int)
    sureness = np.concatenate([sureness, np.full((len(linked.added), 2), -1.0)])
    return Dmrs(text, made, links, top), np.hstack(
        [np.reshape(own, (-1, 2)), sureness[ends].reshape(-1, 4)]
    )


def _eds_of(dmrs: Graph) -> Graph:
    """What `mrs.as_eds` gives for a decoded graph, many times as fast as by way of an MRS."""
    links, size = scopes.links_of(dmrs), len(dmrs.nodes)
    if len({*components(size, (link for link in links if link.role != scopes.BARE))}) > 1:
        return mrs.as_eds(dmrs)  # Only then may a bare link become an edge.
    scope, edges = scopes.scopes_of(size, links), list[Edge]()
    # The MRS's variables, in the order in which it numbers them.
    mentions: list[Hashable] = ["top", next(n.id for n in dmrs.nodes if n.get(mrs.INDEX[0]))]
    for node in dmrs.nodes:
        own = [edge for edge in dmrs.outgoing(node.id) if edge.label != scopes.BARE]
        noun = next((edge.target for edge in own if edge.label == "RSTR"), node.id)
        mentions += [("label", scope[node.id]), noun]
        for edge in sorted(own, key=lambda edge: edge.get("post") in scopes.SCOPAL):
            handles = {"H": edge, "HEQ": ("label", scope[edge.target])}
            mentions.append(handles.get(edge.get("post"), edge.target))
            role = "BV" if edge.label == "RSTR" else edge.label
            edges.append(Edge(node.id, edge.target, role, edge.attributes[1:]))
        mentions += [("body", node.id)] * (noun != node.id)
    numbers, quantifiers = {each: at for at, each in enumerate(dict.fromkeys(mentions))}, count(1)
    names = (
        f"{sort}{numbers[node.id]}" if (sort := node.get("cvarsort")) else f"_{next(quantifiers)}"
        for node in dmrs.nodes
    )
    nodes = (
        replace(
            node,
            properties=tuple(
                ("type" if name == "cvarsort" else name, value)
                for name, value in node.properties
                if name != mrs.INDEX[0]
            ),
        )
        for node in dmrs.nodes
    )
    origin = Origin("eds", "eds", 1, variables=tuple(names))
    return replace(dmrs, nodes=tuple(nodes), edges=tuple(edges), origin=origin)


def _sorts_of(sense: Sense) -> str:
    """Those that a node's own variable may have. A quantifier, `q`, has none."""
    if scopes.is_quantifier(sense.predicate):
        return "q"
    stated = {*sense.roles.get("ARG0", "")}
    return "x" if stated == {"x"} else "eiu" if stated == {"e"} else "xeiu"


def _uncontracted(text: str) -> Words:
    """`'re` is read as `are`: training has it too seldom as a main verb."""
    words = units(text)
    found = {m.start(1): _CONTRACTED[m[1].lower()] for m in _CONTRACTION.finditer(text)}
    if not found:
        return words
    kept = [(s, found.get(s[0], form)) for s, form in zip(words.spans, words.forms, strict=True)]
    spans, forms = zip(*(each for each in kept if each[0][0] + 1 not in found), strict=True)
    return Words(text, [*spans], [*forms])


def _span(words: Words, first: int, last: int) -> Span:
    start, end = words.spans[first][0], words.spans[last][1]
    return start - bool(first and _CONTRACTION.match(words.text, start - 1)), end


def _form(words: Words, first: int, last: int) -> str:
    return frames.core(words.text, (words.spans[first][0], words.spans[last][1]))


@lru_cache(256)
def _said(text: str) -> set[str]:
    return {word.lower() for word in units(text).forms}
