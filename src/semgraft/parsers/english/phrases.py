"""The phrases of gold trees and DMRS graphs, typed so that one may take another's place.

A phrase hangs in its sentence by its head. Its *slots* are the nodes outside that it takes as
arguments: a subject, and last of all a *gap*, such as the question word that is its object.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from semgraft.graph import Edge, Graph, Node, Span
from semgraft.parsers.english.scopes import (
    is_conjunction,
    is_quantifier,
    links_of,
    part_of_speech,
    scopes_of,
    unimplied,
    with_links,
)

MARKS = ".,;:?!"

_PAIRED = re.compile(r"""[()\[\]"“”‘<>]|(?<!\w)'""")
_INFLECTION = re.compile(r"v_(pst|3s-fin|n3s-bse|psp|pas|prp)\w*lr")
_DERIVED = re.compile(r'\(\d+ (\S+) \S+ (\d+) (\d+) |\+(FROM|TO) (?:#\d+=)?\\"(\d+)')
_CLAUSE_RULE = "sb-hd"
_NOUN_RULES = ("sp-hd", "hdn_bnp", "np-np_crd")
_TAKE_PHRASES = {"poss", "implicit_conj", "subord", "neg"}
"""The other predicates that no word spells join words into compounds, dates and the like."""
_NOUNS = {"named", "pron", "implicit_conj"}
_IN_A_NOUN = {"det", "amod", "compound", "nummod", "nmod", "flat"}
_NOUN_ROLES = {"nsubj", "obj", "iobj", "obl", "nmod", "conj"}
_BESIDE = {"conj", "punct", "parataxis", "case"}
"""The dependents on the right that a phrase may leave outside."""

Category = Literal["noun", "verb", "clause"]
Constituent = tuple[str, int, int]
"""A rule or a lexical entry of the grammar, and the characters that it covers."""


class Kind(NamedTuple):
    category: Category
    form: Hashable
    """All else that the sentence depends on, such as agreement or a verb's inflection."""
    gap: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Phrase:
    graph: Graph
    start: int
    end: int
    """Before any punctuation that closes it."""
    nodes: frozenset[int]
    head: int
    slots: tuple[int, ...]
    place: Kind | None
    """What may stand in its place."""
    kinds: tuple[Kind, ...]
    """The places in which it may stand."""
    inherits: bool = False
    """Whether its head's tense and force come from its place, as after `did`."""

    @property
    def text(self) -> str:
        return self.graph.text[self.start : self.end]

    def holds(self, other: Phrase) -> bool:
        return self.start <= other.start and other.end <= self.end and other.nodes < self.nodes

    def overlaps(self, other: Phrase) -> bool:
        return self.start < other.end and other.start < self.end


def read_derivations(profile: Path) -> dict[str, str]:
    """The grammar's derivation of each sentence of a profile that has one."""
    from delphin import tsdb

    database = tsdb.Database(profile)
    texts = dict(database.select_from("item", ["i-id", "i-input"], cast=True))
    items = dict(database.select_from("parse", ["parse-id", "i-id"], cast=True))
    results = database.select_from("result", ["parse-id", "derivation"], cast=True)
    return {texts[items[parse]]: derivation for parse, derivation in results if derivation}


def constituents_of(derivation: str) -> list[Constituent]:
    """PyDelphin would build each token's feature structure, which takes far longer."""
    rules, starts, ends = list[tuple[str, str, str]](), dict[str, int](), dict[str, int]()
    for rule, first, last, side, place in _DERIVED.findall(derivation):
        if rule:
            rules.append((rule, first, last))
        elif side == "FROM":
            starts.setdefault(rules[-1][1], int(place))
        else:
            ends[rules[-1][2]] = int(place)
    return [(rule, starts[a], ends[b]) for rule, a, b in rules if a in starts and b in ends]


def tree_phrases(tree: Graph) -> list[Phrase]:
    """Each noun or verb with the dependents that make it a noun phrase, verb phrase or clause."""
    below = {word.id: {word.id} for word in tree.nodes}
    for word in tree.nodes:
        for edge in _ancestry(tree, word.id):
            below[edge.source].add(word.id)
    found = []
    for word in tree.nodes:
        edges = sorted(tree.outgoing(word.id), key=lambda edge: edge.target)
        left = [edge for edge in edges if edge.target < word.id]
        right = edges[len(left) :]
        for before, slots, place, kinds in _tree_beginnings(tree, word, left):
            for after, listing in _tree_endings(tree, right, (place or kinds[0]).category):
                nodes = frozenset({word.id}.union(*(below[e.target] for e in before + after)))
                if max(nodes) - min(nodes) < len(nodes):
                    span = tree.node(min(nodes)).anchors[0][0], tree.node(max(nodes)).anchors[0][1]
                    needed, *own = (k._replace(form=(k.form, listing)) for k in (place, *kinds))
                    found.append(Phrase(tree, *span, nodes, word.id, slots, needed, tuple(own)))
    return _with_gaps([*filter(_stands_apart, found)])


def graph_phrases(graph: Graph, constituents: Iterable[Constituent]) -> list[Phrase]:
    """The constituents of a DMRS's derivation that are noun phrases, verb phrases or clauses."""
    if not graph.tops or not all(node.anchors for node in graph.nodes):
        return []
    graph = with_links(graph, unimplied(len(graph.nodes), links_of(graph)))
    inflections, spans = dict[int, str](), dict[Span, int]()
    built = dict[Span, str]()
    for rule, start, end in constituents:
        span = start, start + len(graph.text[start:end].rstrip(MARKS + " "))
        spans[span] = max(end, spans.get(span, 0))
        if rule.startswith((_CLAUSE_RULE, *_NOUN_RULES)):
            built.setdefault(span, "clause" if rule.startswith(_CLAUSE_RULE) else "noun")
        elif inflection := _INFLECTION.fullmatch(rule):
            inflections.setdefault(start, inflection[1])
    found, reach = [], {node.id: _reach(graph, node) for node in graph.nodes}
    for (start, end), marks_end in spans.items():
        inside = [n for n in graph.nodes if start <= reach[n.id][0] < reach[n.id][1] <= marks_end]
        lead = built.get((start, end)) or inflections.get(start, "")
        whole = inside and all(reach[node.id][0] < end for node in inside)
        if whole and (phrase := _graph_phrase(graph, start, end, inside, lead)):
            found.append(phrase)
    return _with_gaps([*filter(_stands_apart, found)])


def _stands_apart(phrase: Phrase) -> bool:
    """Whether its text can be cut out: it splits no word and no pair of brackets."""
    text = phrase.graph.text
    after = text[phrase.end : phrase.end + 2]
    ends = not after or after[0] in MARKS + " " or (after in ("'s", "’s") and bool(phrase.kinds))
    begins = text[phrase.start - 1 : phrase.start] in ("", " ") and phrase.text[:1].isalnum()
    return begins and ends and not _PAIRED.search(phrase.text)


def _with_gaps(phrases: list[Phrase]) -> list[Phrase]:
    """Add each verb phrase and clause without the object that ends it, which becomes its gap."""
    objects = [p for p in phrases if p.place and p.place.category == "noun" and _is_object(p)]
    return phrases + [
        replace(
            phrase,
            end=last.start - 1,
            nodes=phrase.nodes - last.nodes,
            slots=(*phrase.slots, last.head),
            place=None,
            kinds=tuple(kind._replace(gap=True) for kind in phrase.kinds),
        )
        for phrase in phrases
        if phrase.place and phrase.place.category != "noun" and not phrase.place.gap
        for last in objects
        if last.end == phrase.end and phrase.holds(last)
        if any(edge.source == phrase.head for edge in phrase.graph.incoming(last.head))
    ]


def _is_object(phrase: Phrase) -> bool:
    outer = [e for e in phrase.graph.incoming(phrase.head) if e.source not in phrase.nodes]
    return len(outer) == 1 and (
        outer[0].label == "obj"
        or (
            outer[0].label == "ARG2"
            and part_of_speech(phrase.graph.node(outer[0].source).label) == "v"
        )
    )


def _noun_kinds(form: Hashable, singular: bool, agrees: bool) -> tuple[Kind, tuple[Kind, ...]]:
    """A place asks for a number only if a verb agrees with it."""
    free, bound = Kind("noun", (form, None)), Kind("noun", (form, singular))
    return bound if agrees else free, (free, bound)


def _relation(edge: Edge) -> str:
    return (edge.label or "").partition(":")[0]


def _has(word: Node, *features: str) -> bool:
    return any(feature in word.get("feats", "") for feature in features)


def _dependents(tree: Graph, head: int, *relations: str) -> list[Node]:
    return [tree.node(e.target) for e in tree.outgoing(head) if _relation(e) in relations]


def _ancestry(tree: Graph, word: int) -> Iterator[Edge]:
    while above := tree.incoming(word):
        yield above[0]
        word = above[0].source


def _is_wh(tree: Graph, word: Node) -> bool:
    words = word, *_dependents(tree, word.id, "det")
    return any(_has(each, "PronType=Int", "PronType=Rel") for each in words)


def _tree_beginnings(
    tree: Graph, word: Node, left: list[Edge]
) -> Iterator[tuple[list[Edge], tuple[int, ...], Kind, tuple[Kind, ...]]]:
    """The dependents on the left that each of a word's phrases has, its slots and its kinds."""
    above = next(iter(tree.incoming(word.id)), None)
    helpers = _dependents(tree, word.id, "aux", "cop")
    if word.get("upos") in ("NOUN", "PROPN", "PRON") and not helpers:
        if above and _relation(above) in _NOUN_ROLES and (kinds := _tree_noun(tree, word, above)):
            first = next((n for n, e in enumerate(left) if _relation(e) in _IN_A_NOUN), len(left))
            if all(_relation(edge) != "case" for edge in left[first:]):
                yield left[first:], (), *kinds
        return
    gaps = tuple(e.target for e in left if e.label == "obj" and _is_wh(tree, tree.node(e.target)))
    if not gaps and _may_hide_a_gap(tree, word):
        return
    if word.get("upos") == "VERB" and not (above and above.label in ("amod", "case", "compound")):
        person = (_has(word, "Voice=Pass"), bool(_dependents(tree, word.id, "expl", "csubj")))
        kind = Kind("verb", (word.get("xpos"), person), bool(gaps))
        yield [], gaps[:1], kind, (kind,)
    subject = next((n for n, edge in enumerate(left) if _relation(edge) == "nsubj"), None)
    if subject is not None and any(_has(each, "VerbForm=Fin") for each in (word, *helpers)):
        noun = tree.node(left[subject].target)
        if not _is_wh(tree, noun) and all(each.id > noun.id for each in helpers):
            kind = Kind("clause", "", bool(gaps))
            yield left[subject:], gaps[:1], kind, (kind,)


def _tree_noun(tree: Graph, word: Node, above: Edge) -> tuple[Kind, tuple[Kind, ...]] | None:
    pronoun, words = word.get("upos") == "PRON", (word, *_dependents(tree, word.id, "det"))
    asks = any(_has(each, "PronType=Int") for each in words)
    if not asks and (_is_wh(tree, word) or (pronoun and not _has(word, "Case=Nom", "Case=Acc"))):
        return None
    if above.label in ("obl:unmarked", "nmod:unmarked", "nmod:desc") or _dependents(
        tree, word.id, "nsubj"
    ):
        return None
    bare = word.get("xpos") == "NN" and not any(
        edge.label in ("det", "nmod:poss") for edge in tree.outgoing(word.id)
    )
    verbs = tree.node(above.source), *_dependents(tree, above.source, "aux", "cop")
    agrees = _relation(above) == "nsubj" and any(
        _has(verb, "Tense=Pres") or verb.label in ("was", "were") for verb in verbs
    )
    singular = not _has(word, "Number=Plur", "Person=1", "Person=2")
    singular |= agrees and any(verb.label == "was" for verb in verbs)
    if agrees and any(verb.label == "am" for verb in verbs):
        return None
    place, kinds = _noun_kinds("wh" if asks else "bare" if bare else "", singular, agrees)
    # A pronoun has a case, so it gives up its place but takes no other.
    return place, () if pronoun and not asks else kinds


def _may_hide_a_gap(tree: Graph, word: Node) -> bool:
    """A tree does not show what is missing in `the man I saw`, or `the man I talked to`."""
    for edge in _ancestry(tree, word.id):
        if (edge.label or "").endswith("relcl"):
            return not any(_is_wh(tree, n) for n in _dependents(tree, edge.target, "nsubj"))
        if _relation(edge) not in ("xcomp", "ccomp", "conj"):
            break
    return any(_is_wh(tree, each) for each in _dependents(tree, word.id, "obl"))


def _tree_endings(
    tree: Graph, right: list[Edge], category: Category
) -> Iterator[tuple[list[Edge], str]]:
    """The dependents on the right that a phrase may have, and the state of any list in them."""
    listing = ""
    for count, last in enumerate([None, *right]):
        if last and last.label == "conj":
            if bool(_dependents(tree, last.target, "nsubj", "expl")) != (category == "clause"):
                return
            listing = "closed" if _dependents(tree, last.target, "cc") else "open"
        if last and last.label in ("case", "parataxis"):
            return
        if all(_relation(e) in _BESIDE for e in right[count:]) and not (
            last and last.label == "punct"
        ):
            yield right[:count], listing


def _reach(graph: Graph, node: Node) -> Span:
    """A comma's conjunction is anchored on what follows it, but belongs to the whole list."""
    joined = graph.outgoing(node.id) if node.label == "implicit_conj" else ()
    starts = (graph.node(id).anchors[0][0] for id in (node.id, *(e.target for e in joined)))
    return min(starts), node.anchors[0][1]


def _graph_phrase(
    graph: Graph, start: int, end: int, inside: Sequence[Node], lead: str
) -> Phrase | None:
    nodes = frozenset(node.id for node in inside)
    entering = [e for e in graph.edges if e.target in nodes and e.source not in nodes]
    leaving = [e for e in graph.edges if e.source in nodes and e.target not in nodes]
    head = _graph_head(graph, inside, entering)
    if head is None or (lead == "noun") != (head.get("cvarsort") == "x"):
        return None
    for edge in entering:
        outer = graph.node(edge.source)
        if not part_of_speech(outer.label) and outer.label not in _TAKE_PHRASES:
            return None
        # A deep phrase would seem to take a modifier that follows it.
        follows = outer.anchors[0][0] >= end and edge.get("post") == "EQ"
        if edge.label == "RSTR" or (follows and not is_conjunction(outer.label)):
            return None
    slots = [graph.node(id) for id in sorted({edge.target for edge in leaving}, reverse=True)]
    if any(slot.get("cvarsort") != "x" or slot.anchors[0][0] >= start for slot in slots):
        return None
    joined, ids = is_conjunction(head.label), tuple(slot.id for slot in slots)
    if head.get("cvarsort") == "x":
        if slots or not entering or graph.text.startswith(" am ", end):
            return None
        asks = any(node.label in ("which_q", "_which_q", "free_relative_q") for node in inside)
        if not asks and head.label not in _NOUNS and part_of_speech(head.label) not in ("n", "c"):
            return None
        verbs = (graph.node(edge.source) for edge in entering if edge.label == "ARG1")
        agrees = any(verb.get("TENSE") == "pres" for verb in verbs)
        agrees |= graph.text.startswith((" was ", " were "), end)
        singular = head.get("NUM") != "pl" and head.get("PERS") not in ("1", "2")
        singular |= graph.text.startswith(" was ", end)
        place, kinds = _noun_kinds((asks, joined), singular, agrees)
        return Phrase(graph, start, end, nodes, head.id, (), place, kinds * (head.label != "pron"))
    if lead == "clause":
        inherits = False
        kind, most = Kind("clause", head.get("SF"), len(slots) == 1), 1
    else:
        first = [node for node in inside if node.anchors[0][0] == start]
        if not slots or not (
            lead or not first or str(first[0].label).endswith(("_modal", "_v_id"))
        ):
            return None
        inherits = bool(lead) and head in first and not joined
        own = None if inherits else (head.get("TENSE"), head.get("SF"))
        active = any(edge.label == "ARG1" and edge.target == ids[0] for edge in leaving)
        form = lead or graph.text[start:end].split()[0], own, active, joined
        kind, most = Kind("verb", form, len(slots) == 2), 2
    fits = len(slots) <= most and head.get("cvarsort") == "e"
    return Phrase(graph, start, end, nodes, head.id, ids, kind, (kind,), inherits) if fits else None


def _graph_head(graph: Graph, inside: Sequence[Node], entering: list[Edge]) -> Node | None:
    """The node for which the one scope that nothing in the phrase takes as an argument stands."""
    ids = {node.id for node in inside}
    edges = tuple(edge for edge in graph.edges if edge.source in ids and edge.target in ids)
    links = links_of(Graph("", tuple(inside), edges, kind="graph"))
    scope = scopes_of(len(inside), links)
    taken = {
        scope[link.source if link.role == "RSTR" else link.target]
        for link in links
        if link.post != "EQ"
    }
    modifiers = {link.source for link in links if link.post == "EQ"}
    outermost = [at for at, own in enumerate(scope) if own not in taken]
    if len({scope[at] for at in outermost}) != 1:
        return None
    members = [inside[at] for at in outermost]
    if not {edge.target for edge in entering} <= {node.id for node in members}:
        return None
    if named := {edge.target for edge in entering if edge.get("post") in ("EQ", "NEQ")}:
        return graph.node(named.pop()) if len(named) == 1 else None
    entered = {link.target for link in links if is_conjunction(inside[link.source].label)}
    joining = [at for at in outermost if is_conjunction(inside[at].label) and at not in entered]
    heads = joining or [at for at in outermost if at not in modifiers]
    return inside[heads[0]] if heads and not is_quantifier(inside[heads[0]].label) else None
