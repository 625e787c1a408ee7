"""The best way to compose a sentence's nouns and verbs, with the network's scores as evidence.

Links that are scored one by one cannot know that a verb still lacks its object. Here phrases nest,
each noun phrase fills one slot, each slot is filled once, and each relative or question word has
one gap. The rules know clauses, noun phrases, prepositions and lists. Whatever else the network
found stays as it is. Of a sentence that they do not cover, they compose the clauses that they do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial, wraps
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from semgraft.parsers.english.linking import Linker, Offer
from semgraft.parsers.english.predicates import PREPOSITIONS, Sense
from semgraft.parsers.english.scopes import BARE, SCOPAL, Link, is_conjunction, scopes_of

_BE = {"be", "is", "am", "are", "was", "were", "been", "being", "got", "s"}
_KINDS = {
    **dict.fromkeys(("that", "which", "who", "whom", "whether", "if"), "that"),
    **dict.fromkeys(_BE, "be"),
    **dict.fromkeys(PREPOSITIONS, "marker"),
    **dict.fromkeys(("(", "[", ":", ";", "—", "–", "as", "than", "there", "it"), "aside"),
    ",": ",",
}
"""Of words that have no node."""
_HELPERS = ("is", "are", "was", "were", "do", "does", "did")
_OBJECTS = {(): 0, ("ARG2",): 0, ("ARG3", "ARG2"): 0, ("ARG3",): 3, ("ARG2", "ARG3"): 2}
"""The roles of a verb's bare objects, and their cost. A passive's subject is the first."""
_ROLES = {"ARG1", "ARG2", "ARG3", BARE}
_STEPS_PER_TOKEN = 400
_MOST_TOKENS = 120

# What a choice costs, in the network's log-odds.
_DOUBT = 2.0
"""Past this, a score counts ever less: far from its training the network is sure and wrong."""
_UNLISTED = 4.0
_UNFILLED = 3.0
_UNUSUAL = 2.0
_EITHER_VOICE = {False: 0.0, True: _UNUSUAL}
_FAULT = 8.0
"""What a reading may cost, for each fault in the network's own links that it mends."""
_VERBS_IN_A_PART = 4
"""A part of a sentence is composed only if it has so many. With fewer, the network does better."""
_BREAKS = (",", "aside", "end")


class Token(NamedTuple):
    kind: str
    word: str
    place: int
    node: int = -1


class Comma(NamedTuple):
    """A node that a list needs at a comma, on these words, and that the network did not give."""

    node: int
    first: int
    last: int


class Phrase(NamedTuple):
    score: float
    end: int
    head: int
    facts: tuple[Link | Comma | int, ...] = ()
    """Its links, its new nodes, and the verbs that need a tense."""
    roles: frozenset[str] = frozenset()
    """Those that it has filled so far. A clause's has an `h` after it, and a relative's is bare."""
    gap: int | None = None
    """The noun that still waits for its place."""

    def taking(self, part: Phrase, link: tuple[float, Link], role: str = "") -> Phrase:
        score, facts = self.score + part.score + link[0], (*self.facts, *part.facts, link[1])
        roles = self.roles | {role} if role else self.roles
        return Phrase(score, part.end, self.head, facts, roles, self.gap)


class _Uncovered(Exception):
    """The rules cannot read the sentence's nodes, or would take more than linear time."""


Rule = Callable[..., Iterable[Phrase]]


def recompose(words: Sequence[str], linker: Linker) -> list[int]:
    """Mend the linker's likely links, if they have faults. The result's verbs need a tense."""
    words = [*map(str.lower, words)]
    faults, untensed = _faults(words, linker) if linker.roles.keys() >= _ROLES else [], list[int]()
    if faults:
        with suppress(_Uncovered, RecursionError):
            for verbs in Chart(words, linker).mend(faults):
                untensed += verbs
    return untensed


def _faults(words: list[str], linker: Linker) -> list[int]:
    """The places of signs that links were not composed. Some are only rare, as a last `to` is.

    A scope hangs nowhere; a noun is unused, is both an object and a later subject, has two
    relatives, or has an argument with no preposition; a verb lacks its subject, or takes one noun
    twice; arcs from verbs to nouns cross.
    """
    offers, faults = linker.offers, [len(words) - 1] * (not PREPOSITIONS.isdisjoint(words[-2:]))
    scope = scopes_of(len(offers), linker.likely)
    hung = {scope[at] for at, own in enumerate(offers) if own.sort in ("", "x") or at == linker.top}
    unused = {at for at, own in enumerate(offers) if own.sort == "x"}
    headless = {at for at, own in enumerate(offers) if own.part == "v" and own.tensed}
    arcs, objects, subjects, modified = list[tuple[int, int]](), set[int](), set[int](), set[int]()
    for role, post, source, target in linker.likely:
        head, other = offers[source], offers[target]
        if role == BARE:  # A gap that no role took.
            faults.append(head.first)
        elif post in SCOPAL:
            hung.add(scope[target])
            headless.discard(source if role == "ARG1" else -1)
        elif other.sort == "x":
            unused.discard(target if post == "NEQ" else -1)
            if head.part == "n" and head.last < other.first:
                faults += [head.first] * PREPOSITIONS.isdisjoint(words[head.last : other.first])
            elif head.part == "v" and head.first < other.first:
                arcs.append((head.first, other.first))
                objects.add(target)
            elif head.part == "v":
                arcs.append((other.first, head.first))
                if head.tensed:
                    faults += [head.first] * (post == "EQ" and target in modified)
                    (modified if post == "EQ" else subjects).add(target)
                if role == "ARG1" or not _BE.isdisjoint(words[: head.first]):
                    headless.discard(source)
    faults += {d for (a, b), (c, d) in combinations(sorted(arcs), 2) if a < c < b < d}
    faults += [arc[1] for arc, before in pairwise(sorted(arcs)) if arc == before]
    loose = {own: node for node, own in enumerate(scope) if own not in hung}.values()
    return faults + [offers[at].first for at in (*loose, *unused, *headless, *objects & subjects)]


def _tabled(rule: Rule) -> Rule:
    """Run a rule once for each place, and keep the best phrase for each end and head."""

    @wraps(rule)
    def tabled(self: Chart, *key: Any) -> Iterable[Phrase]:
        if (best := self.table.get((rule, key))) is None:
            best = self.table[rule, key] = {}
            for phrase in rule(self, *key):
                self.keep(best, phrase[1:3], phrase)
        return best.values()

    return tabled


class Chart:
    """Each rule gives the phrases that start at the token `at`."""

    def __init__(self, words: list[str], linker: Linker) -> None:
        self._linker, self._offers = linker, linker.offers
        self._likely = {(link.source, link.role): link for link in linker.likely}
        self._over: dict[int, int] = {}
        """The negation, modal or adverb that stands for a clause."""
        self._rivals: set[int] = set()
        """Nodes that no word spells, such as `appos`, and that go unless the rules use them."""
        self._voices: dict[int, dict[bool, float]] = {}
        """For a verb that may be passive: what that costs, and what being active does."""
        self._tokens = self._read(words)
        self._own = {token.node for token in self._tokens}
        self._scores = _DOUBT * np.arcsinh(linker.scores.clip(-30) / _DOUBT)
        self._steps = _STEPS_PER_TOKEN * len(self._tokens)
        self._valency = cache(partial(_best_sense, linker.offers))
        self.table: dict[Any, dict[Any, Phrase]] = {}

    def mend(self, faults: list[int]) -> Iterator[list[int]]:
        """Compose the whole sentence, or else the longest clauses between its breaks."""
        tokens, at = self._tokens, 0
        while at < len(tokens) - 1:
            clauses = self._clauses(at, None) if not at or self._may_begin(at) else ()
            ended = (own for own in clauses if tokens[own.end].kind in _BREAKS)
            if best := max(ended, key=lambda own: (own.end, own.score), default=None):
                places = range(self._start(at), tokens[best.end].place)
                count = sum(place in places for place in faults)
                if count and (best.end - at == len(tokens) - 1 or self._is_deep(at, best.end)):
                    yield self._impose(best, places, _FAULT * count)
            at = best.end if best else at + 1

    def _start(self, at: int) -> int:
        """The first word of a phrase that begins at this token, such as a noun's article."""
        return self._tokens[at - 1].place + 1 if at else 0

    def _is_deep(self, start: int, end: int) -> bool:
        return sum(token.kind == "verb" for token in self._tokens[start:end]) >= _VERBS_IN_A_PART

    def _may_begin(self, at: int) -> bool:
        """After a break, or after a fronted adjunct such as `in June`."""
        kinds = [token.kind for token in self._tokens[:at]]
        after_break = kinds[-1] in _BREAKS or kinds == ["preposition", "noun"]
        return after_break and self._is_deep(at, len(self._tokens))

    def _impose(self, best: Phrase, places: range, allowance: float) -> list[int]:
        """Give the linker the reading, unless that scores so much less than its own links."""
        linker, tokens = self._linker, [token for token in self._tokens if token.place in places]
        inside = {node for node, own in enumerate(self._offers) if own.first in places}
        links = [fact for fact in best.facts if isinstance(fact, Link)]
        dropped = self._rivals & inside - {link.source for link in links}
        verbs = {token.node for token in tokens if token.kind == "verb"}
        heads = dropped | verbs | {self._top(t.node) for t in tokens if t.kind != "preposition"}
        sources = self._own & inside | dropped
        lost = [e for e in linker.likely if e.source in sources and e.target in heads]
        lost += [e for e in linker.likely if e not in lost and not dropped.isdisjoint(e[2:])]
        gains = [sum(self._link(*e)[0] for e in each if e.role != BARE) for each in (links, lost)]
        loss = gains[1] - gains[0] + _UNLISTED * len(dropped)
        denied = (
            e for e in links if e.source in self._own and not linker.senses[e.source].admits(e.role)
        )
        if loss > allowance or any(self._offers[e.source].part != "v" for e in denied):
            return []
        roles = defaultdict[int, frozenset[str]](frozenset)
        for role, post, source, _ in links:
            roles[source] |= {role + "h" * (post == "H")} - {BARE}
        for node, own in roles.items():
            if node in verbs and _unlisted(linker.senses[node], own):
                linker.senses[node] = self._valency(node, own)[1]
        rests, ids = {e.source: e.target for e in links if e.role == "ARG2"}, dict[int, int]()
        for node, first, last in (fact for fact in best.facts if isinstance(fact, Comma)):
            ids[node] = linker.add_conjunction(ids.get(rests[node], rests[node]), first, last)
        links = [Link(role, post, ids.get(s, s), ids.get(t, t)) for role, post, s, t in links]
        head = ids.get(best.head, best.head)
        for link in (e for e in linker.likely if e.source not in inside and e.target in heads):
            taker = self._offers[link.source]
            if self._offers[link.target].sort == "x":  # A verb before the clause has no noun in it.
                lost += [link] * (taker.part == "v" and taker.first < places.start)
            elif self._top(link.target) != head and link.source not in heads:
                lost.append(link)  # What took one of its verbs takes the clause.
                links.append(link._replace(target=head))
        is_outside = linker.top < len(self._offers) and linker.top not in inside
        linker.impose(links, lost, dropped, linker.top if is_outside else head)
        return [fact for fact in best.facts if isinstance(fact, int)]

    def keep(self, best: dict[Any, Phrase], key: Any, phrase: Phrase) -> None:
        self._steps -= 1
        if self._steps < 0:
            raise _Uncovered
        if key not in best or best[key].score < phrase.score:
            best[key] = phrase

    def _read(self, words: list[str]) -> list[Token]:
        """The nodes that the rules compose, and the function words between them."""
        offers, inner = self._offers, self._inner_nodes()
        said = {
            at
            for o in offers
            if o.spelled or o.first == o.last
            for at in range(o.first, o.last + 1)
        }
        found = {at: Token(_KINDS[w], w, at) for at, w in enumerate(words) if w in _KINDS}
        found = {at: token for at, token in found.items() if at not in said}
        for node, own in enumerate(offers):
            label, kind = own.senses[0].predicate, ""
            second = self._likely.get((node, "ARG2")) or self._likely.get((node, "ARG"))
            if node in inner or not own.sort or (node in self._over.values() and not second):
                continue
            if label == "nominalization" or (own.part and node in self._over.values()):
                kind = "aside"
            elif label == "implicit_conj" and words[own.first - 1] == ",":
                self._rivals.add(node)
                found[own.first - 1] = Token(",", ",", own.first - 1, node)
            elif own.part == "c":
                kind = "" if second and self._is_modifier(second.target, inner) else "and"
            elif own.part == "v" or (own.part and own.tensed):
                kind = "verb"
            elif own.sort == "x" and label != "implicit_conj":
                kind = "noun"
            elif own.part == "p":
                kind = "preposition"
            elif second and not self._is_modifier(second.target, inner):
                self._rivals.add(node)
                kind = "aside" * own.spelled
            if kind and found.get(own.first, ("",))[0] != "aside":
                found[own.first] = Token(kind, words[own.first], own.first, node)
        apart = self._rivals | {token.node for token in found.values() if token.kind == "aside"}
        self._over = {node: top for node, top in self._over.items() if top not in apart}
        if len(found) > _MOST_TOKENS or self._rivals & self._over.keys():
            raise _Uncovered
        tokens, helped = list[Token](), False
        for token in (*map(found.__getitem__, sorted(found)), Token("end", "", len(words))):
            kind, word = tokens[-1][:2] if tokens else ("", "")
            raised = word == "to" and token.node in self._over and token.kind == "verb"
            if kind == "be" or raised or (kind == "," and token.kind in ("and", "that", "end")):
                tokens.pop()
            helped |= word in _BE
            if helped and token.kind == "verb" and offers[token.node].part == "v":
                passive = kind == "be" and not token.word.endswith("ing")
                self._voices[token.node] = {True: 0.0} if passive else _EITHER_VOICE
            tokens.append(token)
        return tokens

    def _inner_nodes(self) -> set[int]:
        """Those before a phrase's head: a compound's first part, a possessor, a participle."""
        offers, inner = self._offers, set[int]()
        for (node, role), link in self._likely.items():
            own, target = offers[node], offers[link.target]
            if role == "ARG1" and link.post in SCOPAL and own.sort != "x":
                self._over[link.target] = node
            elif own.part == "v" and link.post == "EQ" and node < link.target and not own.tensed:
                inner |= {node} if target.sort == "x" else set()
            elif role == "ARG2" and not own.part and (head := self._likely.get((node, "ARG1"))):
                start, end = min(own.first, target.first), offers[head.target].first
                if target.first <= end or own.first == own.last:
                    end = end if offers[head.target].sort == "x" else start  # As for `today`.
                    inner |= {n for n, o in enumerate(offers) if start <= o.first <= o.last < end}
                    inner |= {node, link.target}
        return inner

    def _is_modifier(self, node: int, inner: set[int]) -> bool:
        own = self._offers[node]
        plain = own.sort != "x" and own.part not in ("v", "c") and not own.tensed
        return node in inner or (plain and own.spelled)

    def _top(self, node: int) -> int:
        for _ in self._over:  # A bound, in case of a cycle.
            node = self._over.get(node, node)
        return node

    def _link(self, role: str, post: str, source: int, target: int) -> tuple[float, Link]:
        known = max(source, target) < len(self._offers)
        score = self._scores.item(self._linker.roles[role], source, target) if known else 0.0
        return score, Link(role, post, source, target)

    def _grown(self, starts: Iterable[Phrase], steps: Rule, *context: Any) -> Iterator[Phrase]:
        """The phrases, and all that they grow into, step by step to the right."""
        waiting = defaultdict[int, dict[Any, Phrase]](dict)
        for phrase in starts:
            self.keep(waiting[phrase.end], phrase[4:], phrase)
        while waiting:
            for phrase in waiting.pop(min(waiting)).values():
                yield phrase
                for longer in steps(phrase, *context):
                    self.keep(waiting[longer.end], longer[4:], longer)

    @_tabled
    def _list(self, rule: Rule, at: int, *context: Any) -> Iterator[Phrase]:
        """One phrase, or several that commas and a conjunction join."""
        nouns = rule is Chart._noun_phrase
        for first in rule(self, at, *context):
            yield first
            kind, _, place, node = self._tokens[first.end]
            if kind not in (",", "and"):
                continue
            given = node >= 0 and (self._offers[node].sort == "x") == nouns
            node = node if given else len(self._offers) + place
            left = self._joined(Phrase(0.0, at, node), "ARG1", first, nouns)
            for rest in self._list(rule, first.end + 1, *context) if given or kind == "," else ():
                if kind == "and" or self._is_list(rest.head):
                    both = self._joined(left, "ARG2", rest, nouns)
                    new = [Comma(node, place + 1, self._tokens[rest.end].place - 1)] * (not given)
                    yield Phrase(both.score, both.end, self._top(node), (*both.facts, *new))

    def _is_list(self, node: int) -> bool:
        return node >= len(self._offers) or is_conjunction(self._offers[node].senses[0].predicate)

    def _joined(self, join: Phrase, role: str, part: Phrase, nouns: bool) -> Phrase:
        """A conjunction takes the verb under a negation, and shares its scope with the negation."""
        head, post = part.head, "NEQ" if nouns else "EQ"
        if head in self._over.values() and self._offers[head].part != "v":
            part = part._replace(facts=(*part.facts, Link(BARE, "EQ", head, join.head)))
            head, post = self._likely[head, "ARG1"].target, "NEQ"
        return join.taking(part, self._link(role, post, join.head, head))

    def _nouns(self, at: int, gap: int | None = None) -> Iterable[Phrase]:
        return self._list(Chart._noun_phrase, at) if gap is None else [Phrase(0.0, at, gap)]

    @_tabled
    def _noun_phrase(self, at: int) -> Iterable[Phrase]:
        kind, _, _, node = self._tokens[at]
        return self._grown([Phrase(0.0, at + 1, node)], self._after_noun) if kind == "noun" else ()

    def _after_noun(self, phrase: Phrase) -> Iterator[Phrase]:
        at, noun = phrase.end, phrase.head
        kind, word, _, node = self._tokens[at]
        yield from (phrase.taking(*each) for each in self._adjuncts(at, noun, None))
        if kind == "marker" and self._linker.senses[noun].marks(word):
            for other in self._nouns(at + 1):
                yield phrase.taking(other, self._link("ARG1", "NEQ", noun, other.head))
        relatives: Iterable[Phrase] = ()
        if kind in ("that", "noun"):
            relatives = self._clauses(at + (kind == "that"), noun)
        elif kind == "verb" and not self._offers[node].tensed:
            relatives = self._list(Chart._verb_phrase, at, noun, None, False)
        for clause in relatives:
            cost = _UNUSUAL * (kind != "that") + _UNLISTED * bool(phrase.roles)
            tie = -cost, Link(BARE, "EQ", clause.head, noun)
            yield (longer := phrase.taking(clause, tie, BARE))
            if self._tokens[clause.end][::3] == (",", -1):
                yield longer._replace(end=clause.end + 1)

    def _adjuncts(self, at: int, host: int, gap: int | None) -> Iterator[tuple[Phrase, Any]]:
        """A preposition's phrase, or the preposition that a gap strands, and its link."""
        kind, _, _, node = self._tokens[at]
        if kind == "preposition":
            alone, link = Phrase(0.0, at + 1, node), self._link("ARG1", "EQ", node, host)
            if (likely := self._likely.get((node, "ARG1"))) and likely.target not in self._own:
                link = self._link(*likely)
            for noun in self._nouns(at + 1, gap):
                yield alone.taking(noun, self._link("ARG2", "NEQ", node, noun.head)), link
            if gap is None and (node, "ARG2") not in self._likely:
                yield alone, link

    def _clauses(self, at: int, gap: int | None) -> Iterable[Phrase]:
        return self._list(Chart._clause, at, gap)

    @_tabled
    def _clause(self, at: int, gap: int | None) -> Iterator[Phrase]:
        if gap is not None:
            yield from self._verb_phrase(at, gap, None, True)
        for subject in self._nouns(at):
            rests = [*self._list(Chart._verb_phrase, subject.end, subject.head, gap, True)]
            if gap is None and self._is_asking(at):
                rests += self._clauses(subject.end, subject.head)
                if (helper := self._tokens[subject.end]).word in _HELPERS:
                    self._rivals.add(helper.node)  # It was taken for a main verb.
                    rests += self._clauses(subject.end + 1, subject.head)
            for score, end, head, facts, *_ in rests:
                yield Phrase(subject.score + score, end, head, subject.facts + facts)

    def _is_asking(self, at: int) -> bool:
        places = range(self._start(at), self._tokens[at].place + 1)
        return any(o.first in places and "which_q" in str(o.senses[0][0]) for o in self._offers)

    @_tabled
    def _verb_phrase(
        self, at: int, subject: int | None, gap: int | None, finite: bool
    ) -> Iterator[Phrase]:
        kind, _, _, verb = self._tokens[at]
        if kind != "verb":
            return
        lacks_tense = finite and not (self._offers[verb].tensed or verb in self._over)
        voices = self._voices.get(verb, {False: 0.0} if finite else _EITHER_VOICE)
        for passive, cost in voices.items():
            start = Phrase(-cost - _UNUSUAL * lacks_tense, at + 1, verb, (verb,) * lacks_tense)
            starts = self._objects(start._replace(gap=gap), subject, passive)
            for phrase in self._grown(starts, self._after_verb, subject, passive):
                if phrase.gap is None:
                    score = phrase.score - self._valency(verb, phrase.roles)[0]
                    yield Phrase(score, phrase.end, self._top(verb), phrase.facts)

    def _objects(self, verb: Phrase, subject: int | None, passive: bool) -> Iterator[Phrase]:
        """The verb with its subject and its bare objects, of which one may be the gap."""
        for roles, cost in [*_OBJECTS.items()][passive:]:
            first, *others = roles if passive else ("ARG1", *roles)
            phrases = [verb._replace(score=verb.score - cost, roles=frozenset([first]))]
            # With no subject of its own, it has the one that the network gave it.
            likely = self._likely.get((verb.head, first))
            if (noun := likely.target if subject is None and likely else subject) is not None:
                phrases = [self._filled(phrases[0], first, Phrase(0.0, verb.end, noun))]
            for role in others:
                phrases = [
                    self._filled(left, role, filler)
                    for phrase in phrases
                    for left, gap in _with_and_without_gap(phrase)
                    for filler in self._nouns(phrase.end, gap)
                ]
            yield from phrases

    def _filled(self, verb: Phrase, role: str, filler: Phrase, post: str = "NEQ") -> Phrase:
        link = self._link(role, post, verb.head, filler.head)
        return verb.taking(filler, link, role + "h" * (post == "H"))

    def _after_verb(self, phrase: Phrase, subject: int | None, passive: bool) -> Iterator[Phrase]:
        at, filled = phrase.end, {role[:4] for role in phrase.roles}
        kind, word, _, _ = self._tokens[at]
        free = [role for role in ("ARG2", "ARG3") if role not in filled]
        marked = ["ARG1"] * ("ARG1" not in filled) if passive and word == "by" else free
        for left, gap in _with_and_without_gap(phrase) if kind != "end" else ():
            for adjunct in self._adjuncts(at, phrase.head, gap):
                yield left.taking(*adjunct)
                if word == "to" and "ARG3" in free:  # It may say what that role would.
                    yield left.taking(*adjunct, "ARG3")
            clauses: Iterable[Phrase] = ()
            if kind == "marker" and filled == phrase.roles:  # No argument follows a clause.
                for noun in self._nouns(at + 1, gap):
                    yield from (self._filled(left, role, noun) for role in marked)
                if word == "to" and free:
                    controller = subject if len(filled) == 1 else None
                    clauses = self._list(Chart._verb_phrase, at + 1, controller, gap, False)
            elif kind != "marker" and free:
                cost = _UNUSUAL * (3 * (len(free) < 2) + (kind != "that"))
                left = left._replace(score=left.score - cost)
                clauses = self._clauses(at + (kind == "that"), gap)
            yield from (self._filled(left, role, each, "H") for each in clauses for role in free)


def _best_sense(offers: list[Offer], verb: int, roles: frozenset[str]) -> tuple[float, Sense]:
    """What it costs more than the network's choice does, and the sense that suits these roles."""
    filled, senses = {role[:4] for role in roles} | {"ARG0", "ARG1"}, offers[verb].senses

    def cost(sense: Sense) -> float:
        wanted = sense.obligatory | ({"ARG3"} if sense.roles.get("ARG3") == "x" else set())
        return sense.cost + _unlisted(sense, roles) + _UNFILLED * len(wanted - filled)

    best = min(senses, key=cost)
    return cost(best) - senses[0].cost, best


def _unlisted(sense: Sense, roles: frozenset[str]) -> float:
    return _UNLISTED * sum(not sense.takes(role[:4], role[-1] == "h") for role in roles)


def _with_and_without_gap(phrase: Phrase) -> Iterator[tuple[Phrase, int | None]]:
    """What follows a phrase may leave its gap waiting, or take it over."""
    yield phrase, None
    if phrase.gap is not None:
        yield phrase._replace(gap=None), phrase.gap
