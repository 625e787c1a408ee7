"""Decoding DMRS: whatever the network says, the result is well formed and has a scoping."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from semgraft.formats import mrs
from semgraft.graph import Edge, Graph, Node, Origin, Pairs, Remarks, Span
from semgraft.parsers.english import frames, scopes, syntax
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
_PHRASE_DEPTH = 3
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
        self._worded = [self._spells[[*bundle]].any() for bundle in tables.bundles]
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

    def _choose(self, offers: dict[int, float], words: Words, first: int, last: int) -> int:
        """The likeliest bundle, once each has paid for what the interface lacks."""
        best, most, said = next(iter(offers)), BARRED, _said(words.text)
        for bundle, chance in offers.items():
            if chance <= most:
                break
            senses = self.lexicon.senses(bundle, self._form(words, first, last, bundle), said)
            chance -= sum(own[0].cost for own in senses)
            best, most = (bundle, chance) if chance > most else (best, most)
        return best

    def _form(self, words: Words, first: int, last: int, bundle: int) -> str:
        """Nothing for a phrase that its nodes do not spell, so that all such share their senses."""
        if first < last and not self._worded[bundle]:
            return ""
        return frames.core(words.text, (words.spans[first][0], words.spans[last][1]))

    def _offers(self, words: Words, stretches: list[Stretch], scored: Scored) -> list[Offer]:
        said, tables, found = _said(words.text), self.tables, []
        for first, last, bundle in stretches:
            span, form = _span(words, first, last), self._form(words, first, last, bundle)
            own = zip(tables.bundles[bundle], self.lexicon.senses(bundle, form, said), strict=True)
            for number, senses in own:
                frame, part = tables.frames[number], scopes.part_of_speech(senses[0].predicate)
                constants = tables.spell(frame, form)[1] if frame.copied else frame.fixed
                found.append(
                    (senses, part, first, last, span, self._spells.item(number), constants)
                )
        scores = scored.details[0]
        scores += [self._fitting(_sorts_of(own[0][0])) for own in found]
        return [
            Offer(*own, variable, self._sorts[variable], self._tensed[variable])
            for own, variable in zip(found, scores.argmax(1).tolist(), strict=True)
        ]

    def _analysis(self, words: Words, stretches: list[Stretch], scored: Scored) -> Analysis[Dmrs]:
        scores = scored.details[0]
        offers, variables = self._offers(words, stretches, scored), self.tables.variables
        linked = Linker(self._roles, offers, scored)
        for verb in syntax.recompose(words.forms, linked) if self.tables.interface else ():
            tensed = int(np.where(self._tensed, scores[verb], BARRED).argmax())
            offers[verb] = offers[verb]._replace(variable=tensed)
        linked.link()
        nodes = {
            at: Node(at, sense.predicate, (own.span,), own.constants + variables[own.variable])
            for at, (own, sense) in enumerate(zip(offers, linked.senses, strict=True))
            if at not in linked.dropped
        }
        for at, (kind, other, first, last) in linked.added.items():
            span = ((words.spans[first][0], words.spans[last][1]),)
            if kind == "quantifier":
                label = _QUANTIFIERS.get(nodes[other].label, "udef_q")
                nodes[at] = Node(at, label, (_phrase_of(other, nodes, linked.links),))
            else:
                nodes[at] = Node(
                    at, kind, span, nodes[other].properties if other >= 0 else _FRAGMENT
                )
        dmrs, evidence = _in_order(words.text, nodes, linked, scored.sureness)
        sureness = -np.log(np.exp(scores - scores.max(1, keepdims=True)).sum(1)).sum()
        return Analysis(dmrs, evidence, scored.all_nodes + sureness + linked.unfilled)

    def _fitting_variables(self, sorts: str) -> Array:
        fits = np.array([(sort or "q") in sorts for sort in self._sorts])
        return np.where(fits | ~fits.any(), 0, BARRED).astype(np.float32)


def _phrase_of(noun: int, nodes: dict[int, Node], links: Iterable[Link]) -> Span:
    """The span of a noun with its modifiers, their arguments, and theirs in turn."""
    own = {noun}
    for _ in range(_PHRASE_DEPTH):
        own |= {e.source for e in links if e.post == "EQ" and e.target in own}
        own |= {e.target for e in links if e.source in own and e.role != scopes.BARE}
    starts, ends = zip(*(nodes[at].anchors[0] for at in own & nodes.keys()), strict=True)
    return min(starts), max(ends)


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


@lru_cache(256)
def _said(text: str) -> set[str]:
    return {word.lower() for word in units(text).forms}
