"""Who did what to whom, from UD trees, from the English grammar's DMRS and EDS, and from forms.

Roles are those of the active voice. Each conjunct of an argument is a `Phrase` of its own.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from semgraft.draw.layout import takes_scope
from semgraft.errors import InputError
from semgraft.graph import Edge, Graph, Node

ROLES = ("agent", "theme", "recipient", "complement", "oblique")

_PREDICATE = re.compile(r"_(.+?)(?:/([A-Z]+)_u|_([a-z]))(?:_(.*))?")
_EDGES = ' \t\n,;:!?"“”‘’()[]—'
_MODALS = {"can", "could", "may", "might", "must", "ought", "should", "would", "need", "dare"}
_NEGATIONS = {"not", "n't", "never", "neither", "nor"}
_RELATIVES = {"who", "whom", "which", "that"}
_TRANSFERS = {"give", "hand", "send", "show", "tell", "offer", "lend", "sell", "pass", "say", "owe"}
_SETTINGS = {"time", "day", "night", "year", "moment", "way", "reason", "place"}
"""Nouns that are no object of the clause after them: the day Kim left."""
_BE = re.compile(r"(?i)\b(am|is|are|was|were|be|been|being|gets?|got)\W+((not|n.t|\w+ly)\W+)*$")
_TENSES = {"past": "past", "pres": "present", "fut": "future"}


class Phrase(NamedTuple):
    head: str
    words: str


class Event(NamedTuple):
    node: int
    lemma: str
    roles: dict[str, list[Phrase]]
    tense: str | None = None
    aspect: str | None = None
    voice: str | None = None
    negation: bool = False
    modality: str | None = None


def events(graph: Graph) -> Iterator[Event]:
    if graph.kind == "tree":
        return _Tree(graph).events()
    if graph.kind == "logical" or not graph.nodes:
        return _of_form(graph)
    if _is_english(graph):
        return _English(graph).events()
    cause = f"graph {graph.id} is no tree, DMRS, EDS or logical form, so its events are unknown"
    raise InputError(cause, "Use --of edges, or parse its text with --model.", excerpt=graph.text)


def lemma_of(graph: Graph, node: Node) -> str | None:
    """What the English grammar's predicate or constant says of a node's word."""
    if not _is_english(graph):
        return None
    found = _PREDICATE.fullmatch(node.label or "")
    return found[1].replace("+", " ") if found else node.get("carg")


def _is_english(graph: Graph) -> bool:
    return graph.origin.framework in ("dmrs", "eds")


def _of_form(graph: Graph) -> Iterator[Event]:
    for node in graph.nodes:
        roles = defaultdict[str, list[Phrase]](list)
        for edge in graph.outgoing(node.id):
            role = "complement" if edge.label in ("ccomp", "xcomp") else edge.label or ""
            head = graph.node(edge.target).label or ""
            if role in ROLES:
                roles[role].append(Phrase(head, graph.words(edge.target)))
        if roles:
            yield Event(node.id, node.label or "", roles)


def _reached(start: int, step: Callable[[int], Iterable[int]]) -> list[int]:
    """The node and all that `step` leads to, each once, so that a cycle does no harm."""
    found, seen = [start], {start}
    for node in found:
        for other in step(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def _covered(graph: Graph, nodes: Iterable[int]) -> str:
    places = [place for id in nodes for anchor in graph.node(id).anchors for place in anchor]
    return graph.text[min(places) : max(places)].strip(_EDGES) if places else ""


def _aspect(perfect: bool, progressive: bool) -> str:
    return " ".join(["perfect"] * perfect + ["progressive"] * progressive) or "simple"


class _Tree:
    """Universal Dependencies leave out what a verb shares with another. This puts it back."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.place = graph, {node.id: at for at, node in enumerate(graph.nodes)}

    def events(self) -> Iterator[Event]:
        for node in self.graph.nodes:
            is_verb = node.get("upos") == "VERB"
            if is_verb and self.above(node.id)[0] in ("case", "mark", "fixed"):
                continue
            if is_verb or self.below(node.id, "nsubj", "csubj") or self.auxiliaries(node.id):
                yield self.event(node.id, is_verb)

    def event(self, verb: int, is_verb: bool) -> Event:
        helpers = self.auxiliaries(verb)
        lemmas = [self.lemma(each) for each in helpers]
        passive = is_verb and (
            self.has(verb, "Voice=Pass")
            or bool(self.below(verb, "nsubj:pass", "csubj:pass", "obl:agent"))
            or any(self.above(each)[0] == "aux:pass" for each in helpers)
        )
        subjects, objects = self.subjects(verb), self.objects(verb)
        heads = {"agent": subjects, "theme": objects, "recipient": self.below(verb, "iobj")}
        heads["complement"] = self.below(verb, "ccomp", "xcomp")
        obliques = self.below(verb, "obl")
        if passive:
            heads["agent"] = [each for each in obliques if self.markers(each) == ["by"]]
            heads["recipient" if objects else "theme"] = subjects
        if self.lemma(verb) in _TRANSFERS and not heads["recipient"]:
            heads["recipient"] = [each for each in obliques if self.markers(each) == ["to"]]
        heads["oblique"] = [o for o in obliques if o not in heads["agent"] + heads["recipient"]]
        roles = {
            role: [phrase for head in found for phrase in self.phrases(head, verb, role)]
            for role, found in heads.items()
        }
        chain = [*helpers, verb]
        finite = (each for each in chain if not self.has(each, "VerbForm=(Part|Ger|Inf)"))
        tense = next((self.has(each, "Tense=(Past|Pres|Fut)") for each in finite), "")
        progressive = any(self.is_present_participle(each) for each in chain[1:]) and "be" in lemmas
        owners = {verb, *(self.above(each)[1] for each in helpers)}
        marks = (mark for owner in owners for mark in self.below(owner, "advmod", "cc"))
        return Event(
            verb,
            self.lemma(verb),
            roles,
            "future" if {"will", "shall"} & {*lemmas} else _TENSES.get(tense[6:].lower()),
            _aspect("have" in lemmas, progressive),
            ("passive" if passive else "active") if is_verb else None,
            any(self.negates(mark) for mark in marks),
            " ".join(lemma for lemma in lemmas if lemma in _MODALS) or None,
        )

    def auxiliaries(self, verb: int) -> list[int]:
        """A conjunct that is not finite shares those of the first: was washed and dried."""
        own, (relation, head) = self.below(verb, "aux", "cop"), self.above(verb)
        if own or relation != "conj" or self.below(verb, "nsubj") or self.has(verb, "VerbForm=Fin"):
            return own
        alike = self.graph.node(verb).get("upos") == self.graph.node(head).get("upos")
        return self.below(head, "aux", "cop") if alike else []

    def subjects(self, verb: int) -> list[int]:
        for clause in _reached(verb, lambda each: [self.above(each)[1]]):
            relation, head = self.above(clause)
            own = self.below(clause, "nsubj", "csubj")
            if own := [each for each in own if not self.above(each)[0].endswith(":outer")]:
                return [self.antecedent(each, clause) for each in own]
            if relation.startswith("acl"):
                return [] if self.below(clause, "mark") else [head]
            if relation == "xcomp" and self.lemma(head) != "promise":
                if objects := self.below(head, "iobj") or self.below(head, "obj"):
                    return [self.antecedent(each, head) for each in objects]
            elif relation not in ("conj", "xcomp", "advcl") or self.has(clause, "Mood=Imp"):
                break
        return []

    def objects(self, verb: int) -> list[int]:
        relation, head = self.above(verb)
        if own := self.below(verb, "obj"):
            return [self.antecedent(each, verb) for each in own]
        if relation == "conj":
            return [each for each in self.below(head, "obj") if self.place[each] > self.place[verb]]
        # The cake Kim ate: the gap is the object, unless something else may stand for the noun.
        parts = _reached(verb, self.below)
        has_gap = (
            relation == "acl:relcl"
            and self.graph.node(verb).get("upos") == "VERB"
            and self.below(verb, "nsubj")
            and not self.below(verb, "ccomp", "xcomp", "aux:pass")
            and not any(self.has(each, "PronType=(Rel|Int)") for each in parts)
            and all(self.graph.node(each).get("upos") != "ADP" for each in self.below(verb, "obl"))
        )
        return [head] if has_gap and self.lemma(head) not in _SETTINGS else []

    def antecedent(self, word: int, clause: int) -> int:
        if self.lemma(word) in _RELATIVES:
            for outer in _reached(clause, lambda each: [self.above(each)[1]]):
                relation, head = self.above(outer)
                if relation == "acl:relcl":
                    return head
                if relation not in ("conj", "xcomp"):
                    break
        return word

    def phrases(self, head: int, verb: int, role: str) -> Iterator[Phrase]:
        outside = _reached(verb, lambda each: [self.above(each)[1]])
        conjuncts = _reached(head, lambda each: {*self.below(each, "conj")} - {*outside})
        for word in sorted(conjuncts, key=self.place.__getitem__):
            loose = ("conj", "cc", "punct", "parataxis", *["case"] * (role != "oblique"))
            left_out = {*self.below(word, *loose), *outside}
            parts = _reached(word, lambda each: {*self.below(each)} - left_out)  # noqa: B023
            form = self.graph.node(word).label or ""
            yield Phrase(form, _covered(self.graph, parts) or form)

    def below(self, word: int, *relations: str) -> list[int]:
        """A relation takes in its subtypes."""
        return [
            edge.target
            for edge in self.graph.outgoing(word)
            if not relations or {edge.label, (edge.label or "").partition(":")[0]} & {*relations}
        ]

    def above(self, word: int) -> tuple[str, int]:
        edges = self.graph.incoming(word)
        return (edges[0].label or "", edges[0].source) if edges else ("root", word)

    def lemma(self, word: int) -> str:
        node = self.graph.node(word)
        return str(node.get("lemma") or (node.label or "").lower())

    def has(self, word: int, feature: str) -> str:
        found = re.search(rf"\b{feature}\b", str(self.graph.node(word).get("feats", "")))
        return found[0] if found else ""

    def markers(self, word: int) -> list[str]:
        return [self.lemma(each) for each in self.below(word, "case")]

    def is_present_participle(self, word: int) -> bool:
        node = self.graph.node(word)
        return node.get("xpos") == "VBG" or bool(self.has(word, r"Tense=Pres\|VerbForm=(Part|Ger)"))

    def negates(self, word: int) -> bool:
        following = self.graph.nodes[self.place[word] + 1 :][:1]
        if any((node.label or "").lower() == "only" for node in following):
            return False
        if self.lemma(word) == "longer":
            return any(self.lemma(each) == "no" for each in self.below(word))
        return self.lemma(word) in _NEGATIONS or bool(self.has(word, "Polarity=Neg"))


class _English:
    """DMRS and EDS give the roles. Negation and modality are nodes that take the verb as ARG1."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.sort, self.sense = graph, dict[int, str](), dict[int, str]()
        for node in graph.nodes:
            found = _PREDICATE.fullmatch(node.label or "")
            tagged = found and found[2] and {"V": "v", "J": "a", "R": "a"}.get(found[2][0], "n")
            abstract = "c" if node.label == "implicit_conj" else ""
            self.sort[node.id] = tagged or found[3] if found else abstract
            self.sense[node.id] = (found and found[4]) or ""

    def events(self) -> Iterator[Event]:
        for node in self.graph.nodes:
            if self.sort[node.id] == "v" and not self.is_operator(node.id):
                # "Sitting" in "sitting-room" is a verb too, but has no argument and no tense.
                if (event := self.event(node.id)).roles or event.tense:
                    yield event
            elif self.sort[node.id] in ("a", "p") and self.is_stated(node.id):
                yield self.event(node.id)._replace(voice=None)

    def event(self, verb: int) -> Event:
        graph = self.graph
        own = {edge.label: edge.target for edge in graph.outgoing(verb) if _is_argument(edge)}
        roles = defaultdict[str, list[Phrase]](list)
        for label, target in sorted(own.items()):
            role = {"ARG1": "agent", "ARG2": "theme", "ARG3": "recipient"}.get(
                label or "", "oblique"
            )
            role = "complement" if label != "ARG1" and self.is_clause(target) else role
            roles[role] += self.phrases(target, verb, {*own.values()} - {target})
        for word in self.taking(verb):
            if self.sort[word] == "p" or graph.node(word).label == "loc_nonsp":
                for noun in self.arguments(word, "ARG2"):
                    roles["oblique"] += self.phrases(noun, verb, {*own.values()}, word)
        chain = [graph.node(each) for each in _reached(verb, self.operators)]
        tenses = [_TENSES.get(n.get("TENSE")) for n in chain if n.label != "neg"]
        modals = [lemma_of(graph, n) or "" for n in chain[::-1] if "modal" in self.sense[n.id]]
        # The grammar marks every -ing form as progressive, gerunds too.
        progressive = chain[0].get("PROG") == "+" and bool(any(tenses) or modals)
        return Event(
            verb,
            lemma_of(graph, chain[0]) or "",
            roles,
            next(filter(None, tenses), None),
            _aspect(chain[0].get("PERF") == "+", progressive) if chain[0].get("TENSE") else None,
            "passive" if self.is_passive(verb, own) else "active",
            any(node.label == "neg" or lemma_of(graph, node) in _NEGATIONS for node in chain[1:]),
            " ".join(modals) or None,
        )

    def is_passive(self, verb: int, own: dict[str | None, int]) -> bool:
        """Not in the graph. A participle is passive if its agent is missing or follows `by`."""
        node, text = self.graph.node(verb), self.graph.text
        if any(self.graph.node(each).label == "parg_d" for each in self.taking(verb)):
            return True
        if not (text and node.anchors and own.keys() - {"ARG1"}):
            return False
        (start, end), lemma = node.anchors[0], lemma_of(self.graph, node) or ""
        form = text[start:end].strip(_EDGES + ".").lower()
        if form.endswith("ing") or (form.endswith("s") and form != lemma):
            return False
        if "ARG1" not in own:
            return form != lemma or bool(_BE.search(text[max(0, start - 60) : start]))
        agent = min((at for at, _ in self.graph.node(own["ARG1"]).anchors), default=0)
        worded = {n.anchors[0][0] for n in self.graph.nodes if n.anchors and self.sort[n.id] == "p"}
        return any(
            by.start() not in worded for by in re.compile(r"\bby\b").finditer(text, end, agent)
        )

    def phrases(self, head: int, verb: int, others: set[int], *marker: int) -> Iterator[Phrase]:
        graph = self.graph
        verb_at = min((start for start, _ in graph.node(verb).anchors), default=-1)
        joined = _reached(head, self.conjuncts)

        def inside(node: int) -> list[int]:
            near = [edge.target for edge in graph.outgoing(node) if _is_argument(edge)]
            near += [edge.source for edge in graph.incoming(node) if self.modifies(edge)]
            return [each for each in near if each not in (verb, *others, *joined)]

        def side(node: int) -> set[int]:
            return {(s > verb_at) - (e <= verb_at) for s, e in graph.node(node).anchors[:1]}

        for word in sorted(joined, key=lambda each: graph.node(each).anchors):
            if self.sort[word] == "c" and self.conjuncts(word):
                continue
            parts = [each for each in _reached(word, inside) if side(each) == side(word)]
            *_, core = _reached(word, self.operand)
            node = graph.node(core)
            if node.get("PT") == "zero" or (node.label == "pron" and side(core) == {0}):
                continue
            name = (
                graph.words(core).strip(_EDGES + ".") or lemma_of(graph, node) or node.label or ""
            )
            yield Phrase(name, _covered(graph, [*parts, *marker]).rstrip(".") or name)

    def modifies(self, edge: Edge) -> bool:
        if edge.label in ("BV", "RSTR"):  # A silent quantifier's anchor takes in too much.
            return self.sort[edge.source] == "q"
        if self.sort[edge.source] == "c" or not _is_argument(edge):
            return False
        if edge.get("post"):
            return bool(edge.get("post") == "EQ")
        is_clause = self.sort[edge.source] == "v" or self.is_stated(edge.source)
        return edge.label == "ARG1" and not is_clause

    def conjuncts(self, node: int) -> list[int]:
        """In a DMRS, a scopal link reaches the first of two verbs, and not their conjunction."""
        if self.sort[node] == "c":
            return self.arguments(node, "ARG1", "ARG2", "L-INDEX", "R-INDEX")
        edges = self.graph.incoming(node)
        return [e.source for e in edges if self.sort[e.source] == "c" and e.get("post") == "EQ"]

    def operators(self, node: int) -> list[int]:
        """The negations, modals and conjunctions that stand directly over a node."""
        joining = [e.source for e in self.graph.incoming(node) if self.sort[e.source] == "c"]
        shared = [e.target for e in self.graph.outgoing(node) if e.label == "MOD" and joining]
        return [*filter(self.is_operator, self.taking(node)), *joining] + [
            each for first in shared for each in self.taking(first) if self.is_operator(each)
        ]

    def operand(self, node: int) -> list[int]:
        is_wrapper = self.is_operator(node) or self.graph.node(node).label == "nominalization"
        return self.arguments(node, "ARG1") if is_wrapper else []

    def is_operator(self, node: int) -> bool:
        if "modal" in self.sense[node] or self.graph.node(node).label == "neg":
            return True
        edges = [edge for edge in self.graph.outgoing(node) if edge.label == "ARG1"]
        is_scopal = any(edge.get("post") == "H" or self.sort[edge.target] == "v" for edge in edges)
        return self.sort[node] == "a" and is_scopal

    def is_stated(self, node: int) -> bool:
        """Whether an adjective or a preposition is what a clause says: the cat is old."""
        if self.is_operator(node) or not self.arguments(node, "ARG1"):
            return False
        if self.graph.node(node).get("TENSE") in _TENSES:
            return True
        takers = [edge.source for edge in self.graph.incoming(node) if _is_argument(edge)]
        return node in self.graph.tops or any(
            self.sort[each] == "v" or self.graph.node(each).label == "neg" for each in takers
        )

    def is_clause(self, node: int) -> bool:
        if any(takes_scope(edge) and edge.label != "RSTR" for edge in self.graph.incoming(node)):
            return True
        parts = _reached(node, lambda each: self.conjuncts(each) if self.sort[each] == "c" else ())
        return any(
            self.sort[each] in ("v", "a", "p", "x") or self.is_operator(each) for each in parts
        )

    def arguments(self, node: int, *labels: str) -> list[int]:
        return [edge.target for edge in self.graph.outgoing(node) if edge.label in labels]

    def taking(self, node: int) -> list[int]:
        return [edge.source for edge in self.graph.incoming(node) if edge.label == "ARG1"]


def _is_argument(edge: Edge) -> bool:
    return edge.label != "MOD"
