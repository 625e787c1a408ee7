"""Choosing a DMRS's links, so that its MRS is well formed and has a scoping.

Each instance has one quantifier, and each predicate only the arguments that the interface gives it.
Each scope hangs under one hole: the top, a quantifier's restriction or a scopal argument. The
likeliest links are taken first, and one that would break a rule gives way.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from semgraft.parsers.english.graphs import Scored
from semgraft.parsers.english.predicates import Sense
from semgraft.parsers.english.scopes import (
    BARE,
    POSTS,
    SCOPAL,
    Link,
    is_conjunction,
    modifiers,
    part_of_speech,
    unbound,
)
from semgraft.parsers.english.stages import BARRED, Array, components

_OBLIGATORY = 1.0
"""What a link gains for filling a role that the interface calls obligatory."""
_LEAST_RESTRICTION = -8.0
"""A quantifier takes no noun that scores less. It goes, and the noun gets one of its own."""
_LEAST_SECOND_CHOICE = -6.0
_LEAST_SHARED = -15.0
_SPELLED = 3.0
"""What a quantifier that a word spells gains over an implicit one."""
_OPTIONS = 6
_RELINKINGS = 8
_TOP, _FREE = -1, -2
"""What stands above the top scope, and above a quantifier's."""

Evidence = tuple[float, float]
"""The log-probabilities of a link and of its post."""
Option = tuple[float, Link]

_ADDED: Evidence = (-1.0, 0.0)


class Offer(NamedTuple):
    """A node before it is linked."""

    senses: list[Sense]
    place: int
    sort: str
    """Empty for a quantifier."""
    tensed: bool


class Linker:
    """Its attributes hold the result."""

    def __init__(self, roles: Mapping[str, int], offers: list[Offer], scored: Scored) -> None:
        self.links: dict[Link, Evidence] = {}
        self.dropped: set[int] = set()
        self.added: dict[int, int | None] = {}
        """For each new node: the noun that it quantifies, or None for a fragment's event."""
        self._roles, self._offers, self._scored, self._size = roles, offers, scored, len(offers)
        self._sorts = sorts = [offer.sort for offer in offers]
        self._verbs = {
            at
            for at, o in enumerate(offers)
            if o.sort == "e" and part_of_speech(o.senses[0].predicate) == "v"
        }
        self._conjunctions = {
            at for at, o in enumerate(offers) if is_conjunction(o.senses[0].predicate)
        }
        self._conjuncts, self._arcs = dict[int, int](), set[tuple[int, int]]()
        self._scope, self._above = [*range(self._size)], dict[int, int]()
        self._pairs, self._scores = set[tuple[int, int]](), scored.edges.copy()
        self._posts = scored.details[1]
        self._quantify()
        self._bar_false_complements()
        self.senses = self._choose_senses([offer.senses for offer in offers])
        events = [at for at, sort in enumerate(sorts) if sort not in ("", "x")]
        self.top = max(events, key=scored.tops.item) if events else self._add(None)
        self._take_likely_links()
        self._share_subjects()
        self._hang_scopes()
        self._connect(relink=True)
        relinked = 0
        while faults := self._faults():
            self._cut(min(faults, key=lambda link: sum(self.links[link])))
            self._connect(relink=(relinked := relinked + 1) < _RELINKINGS)
        self.unfilled = float(-self._total[self._free].sum())
        """The log-probability that the roles that are left empty should be."""

    def _quantify(self) -> None:
        quantifiers = [at for at, sort in enumerate(self._sorts) if not sort]
        bare = dict.fromkeys(at for at, sort in enumerate(self._sorts) if sort == "x")
        self.dropped.update(quantifiers)
        if "RSTR" in self._roles and quantifiers:
            scores = self._scores[self._roles["RSTR"]]
            standing = self._scored.sureness.sum(1) + _SPELLED * self._scored.spelled
            rows, columns = (scores > _LEAST_RESTRICTION).nonzero()
            chances = -np.logaddexp(0, -scores[rows, columns])
            claims = zip(
                *(a.tolist() for a in (chances + standing[rows], chances, rows, columns)),
                strict=True,
            )
            for _, chance, quantifier, noun in sorted(claims, reverse=True):
                if quantifier in self.dropped and noun in bare:
                    self.dropped.remove(quantifier)
                    del bare[noun]
                    self._take(Link("RSTR", "H", quantifier, noun), (chance, 0.0))
        for noun in bare:
            self._take(Link("RSTR", "H", self._add(noun), noun), _ADDED)
        # Only a bare link may enter a quantifier, as that of `almost` does.
        self._scores[:, quantifiers] = self._scores[:, :, [*self.dropped]] = BARRED
        for role, number in self._roles.items():
            if role != BARE:
                self._scores[number, :, slice(None) if role == "RSTR" else quantifiers] = BARRED
        self._scores[:, range(self._size), range(self._size)] = BARRED

    def _bar_false_complements(self) -> None:
        """In `warned the dog that barked`, one verb's object is no complement clause's subject."""
        place, verbs = [offer.place for offer in self._offers], sorted(self._verbs)
        if len(verbs) < 2:
            return
        scores = self._scores[:, verbs]
        likely = [
            (verbs[v], t)
            for _, v, t in np.argwhere(
                scores > np.maximum(scores.max(2, keepdims=True) - 1e-6, -1)
            ).tolist()
        ]
        objects = {t for v, t in likely if self._sorts[t] == "x" and place[v] < place[t]}
        for verb, noun in likely:
            if noun in objects and place[noun] < place[verb] and self._offers[verb].tensed:
                self._scores[:, [v for v in verbs if place[v] < place[noun]], verb] = BARRED

    def _choose_senses(self, offers: list[list[Sense]]) -> list[Sense]:
        """A sense pays for each likely role that it lacks."""
        best = self._scores.max(2)
        odds = best + np.log(np.exp(self._scores - best[..., None]).sum(2))
        self._total, self._odds = np.logaddexp(0, odds), odds
        self._free, self._bonus = np.ones_like(odds, bool), np.zeros_like(odds)
        senses = []
        for source, (own, wanted) in enumerate(zip(offers, odds.T.tolist(), strict=True)):
            sense = own[0]
            likely = [(role, wanted[at]) for role, at in self._roles.items() if wanted[at] > 0]
            if len(own) > 1 and not all(sense.admits(role) for role, _ in likely):
                costs = [s.cost + sum(x for role, x in likely if not s.admits(role)) for s in own]
                sense = own[costs.index(min(costs))]
            senses.append(sense)
            for role, at in self._roles.items():
                if not sense.admits(role):
                    self._free[at, source] = False
                elif role in sense.obligatory:
                    self._bonus[at, source] = _OBLIGATORY
        return senses

    def _take_likely_links(self) -> None:
        names, targets = [*self._roles], self._scores.argmax(2)
        roles, sources = ((self._odds + self._bonus > 0) & self._free).nonzero()
        chances = (self._scores.max(2) - self._total + self._bonus)[roles, sources]
        queue = [*zip(chances.tolist(), roles.tolist(), sources.tolist(), strict=True)]
        queue.append(
            (_OBLIGATORY - float(np.logaddexp(0, -self._scored.tops.max())), _TOP, self.top)
        )
        for _, role, source in sorted(queue, reverse=True):
            if role == _TOP:
                self._above.setdefault(self._find(source), _TOP)
            elif not self._fill(names[role], source, int(targets[role, source])):
                scores = self._scores[role, source] + self._bonus[role, source]
                for target in np.argsort(-scores)[1:_OPTIONS].tolist():
                    if scores[target] < _LEAST_SECOND_CHOICE or self._fill(
                        names[role], source, target
                    ):
                        break

    def _share_subjects(self) -> None:
        """A conjoined verb with no subject of its own takes that of the one before."""
        subjects, objects, shared = dict[int, int](), set[tuple[int, int]](), dict[int, int]()
        for verb in sorted(self._verbs & self._conjuncts.keys()):
            joined, place = verb, self._offers[verb].place
            for _ in self._conjuncts:  # A bound, in case of a cycle.
                joined = self._conjuncts.get(joined, joined)
            own = [e for e in self.links if e.source == verb and self._sorts[e.target] == "x"]
            before = [link for link in own if self._offers[link.target].place <= place]
            objects |= {(joined, link.target) for link in own if link not in before}
            if nouns := [link.target for link in before if (joined, link.target) not in objects]:
                subjects[joined] = max(nouns)
            elif joined in subjects:
                shared[verb] = subjects[joined]
                for link in before:  # An earlier verb's object.
                    self._cut(link)
                    self._free[self._roles[link.role], verb] = True
                    self._arcs.discard((self._offers[link.target].place, place))
        for verb, noun in shared.items():
            scores = (self._scores[:, verb, noun] + self._bonus[:, verb]).tolist()
            for score, role in sorted(zip(scores, self._roles, strict=True), reverse=True):
                if score < _LEAST_SHARED or (role != BARE and self._fill(role, verb, noun)):
                    break

    def _fill(self, role: str, source: int, target: int) -> bool:
        """With the likeliest post, or else its twin: an argument is scopal or not."""
        options = sorted(self._options(role, source, target), reverse=True)
        for chance, link in options:
            if (link.post in SCOPAL) == (options[0][1].post in SCOPAL) and self._try(link, chance):
                return True
        return False

    def _options(self, role: str, source: int, target: int) -> list[Option]:
        """Each post that suits the role and its target, with its log-probability."""
        at, posts = self._roles[role], self.senses[source].posts(role, self._sorts[target])
        scores = (self._posts[source, 0, at] + self._posts[target, 1, at]).tolist()
        most = max(scores)
        total = most + math.log(sum([math.exp(score - most) for score in scores]))
        return [(scores[POSTS.index(p)] - total, Link(role, p, source, target)) for p in posts]

    def _try(self, link: Link, post: float | None = None) -> bool:
        """Take a link, perhaps in place of its NEQ twin, if no rule bars it."""
        role, _, source, target = link
        at, twin = self._roles[role], Link(role, "NEQ", source, target)
        score, taken = self._scores.item(at, source, target), (source, target) in self._pairs
        if twin not in self.links and (taken or not self._free[at, source]):
            return False
        if score < BARRED / 2 or not self._allows(link):
            return False
        if self.links.pop(twin, None) is None and not self._suits_syntax(link):
            return False
        if post is None:
            post = next(chance for chance, e in self._options(role, source, target) if e == link)
        self._take(link, (score - self._total.item(at, source), post))
        self._free[at, source] = False
        return True

    def _suits_syntax(self, link: Link) -> bool:
        """Nothing is joined twice, and arcs from verbs to nouns do not cross. If so, note it."""
        role, _, source, target = link
        if role != BARE and source in self._conjunctions:
            return self._conjuncts.setdefault(target, source) == source
        if role != BARE and source in self._verbs and self._sorts[target] == "x":
            low, high = sorted((self._offers[source].place, self._offers[target].place))
            if any(a < low < b < high or low < a < high < b for a, b in self._arcs):
                return False
            self._arcs.add((low, high))
        return True

    def _add(self, noun: int | None) -> int:
        self.added[node := len(self._scope)] = noun
        self._scope.append(node)
        return node

    def _find(self, node: int) -> int:
        while self._scope[node] != node:
            node = self._scope[node]
        return node

    def _upwards(self, node: int) -> Iterator[int]:
        """Its scope, and those above."""
        while node >= 0:
            yield (scope := self._find(node))
            node = self._above.get(scope, _FREE)

    def _allows(self, link: Link) -> bool:
        """No scope may get a second hole above it, or come under itself."""
        upper, lower = self._find(link.source), self._find(link.target)
        if link.post == "NEQ" or (link.post == "EQ" and upper == lower):
            return True
        if link.post == "EQ" and lower in self._above:
            upper, lower = lower, upper
        return lower not in self._above and lower not in self._upwards(upper)

    def _take(self, link: Link, evidence: Evidence) -> None:
        self.links[link] = evidence
        self._pairs.add((link.source, link.target))
        upper, lower = self._find(link.source), self._find(link.target)
        if link.role == "RSTR":
            self._above[upper] = _FREE
        if link.post in SCOPAL:
            self._above[lower] = link.source
        elif link.post == "EQ":
            upper, lower = (lower, upper) if lower in self._above else (upper, lower)
            self._scope[lower] = upper

    def _hang_scopes(self) -> None:
        """A loose scope becomes the top, or joins another, or becomes an argument.

        A loose node that no word spells and no link wants is dropped.
        """
        nodes = (node for node in range(self._size) if node not in self.dropped)
        loose = [node for node in nodes if self._find(node) not in self._above]
        if self._above.get(self._find(self.top)) != _TOP:
            self.top = max(loose, key=self._scored.tops.item) if loose else self._add(None)
            self._above[self._find(self.top)] = _TOP
        used = {self.top, *(end for pair in self._pairs for end in pair)}
        idle = {node for node in loose if node not in used and not self._scored.spelled[node]}
        self.dropped |= idle
        self._scores[:, [*idle]] = self._scores[:, :, [*idle]] = BARRED
        for node in loose:
            while node not in idle and (own := self._find(node)) not in self._above:
                inside = np.array([self._find(each) == own for each in range(self._size)])
                options = [
                    o
                    for o in self._bridges(inside)
                    if o[1].post == "EQ" or (o[1].post in SCOPAL and inside[o[1].target])
                ]
                for role, post, source, target in self.links:
                    if post == "NEQ" and inside[source] != inside[target]:
                        options += [
                            o for o in self._options(role, source, target) if o[1].post == "EQ"
                        ]
                if not any(self._try(link) for _, link in sorted(options, reverse=True)):
                    self._take(Link(BARE, "EQ", node, self.top), _ADDED)

    def _bridges(self, inside: Array) -> Iterator[Option]:
        """The likeliest few links, by free roles, between these nodes and the others."""
        names, own, others = [*self._roles], np.flatnonzero(inside), np.flatnonzero(~inside)
        bonus = np.where(self._free, self._bonus, BARRED)[..., None]
        for sources, targets in ((own, others), (others, own)):
            scores = self._scores[:, sources[:, None], targets] + bonus[:, sources]
            for at in np.argsort(-scores, axis=None)[:_OPTIONS]:
                role, row, column = place = np.unravel_index(at, scores.shape)
                for chance, link in self._options(
                    names[role], int(sources[row]), int(targets[column])
                ):
                    yield chance + float(scores[place]), link

    def _connect(self, relink: bool) -> None:
        """A noun that nothing takes fills the likeliest free role, or else is a fragment."""
        while True:
            piece = components(len(self._scope), self.links)
            apart = (
                n
                for n, sort in enumerate(self._sorts)
                if sort == "x" and piece[n] != piece[self.top]
            )
            if (noun := next(apart, None)) is None:
                return
            options = self._bridges(np.array(piece[: self._size]) == piece[noun]) if relink else ()
            if not any(
                link.post == "NEQ" and self._try(link) for _, link in sorted(options, reverse=True)
            ):
                event = self.top
                if event < self._size or any(source == event for source, _ in self._pairs):
                    self._take(Link(BARE, "EQ", event := self._add(None), self.top), _ADDED)
                self._take(Link("ARG", "NEQ", event, noun), _ADDED)

    def _faults(self) -> list[Link]:
        """The links that leave a scope with no head, or that no order of quantifiers can bind."""
        scope = [*map(self._find, range(len(self._scope)))]
        modifying = modifiers([*self.links], scope)
        headed = {own for node, own in enumerate(scope) if node not in modifying}
        faults = [link for node, link in modifying.items() if scope[node] not in headed]
        outermost = {own: [*self._upwards(own)][-1] for own in {*scope}}
        uses = {
            link: (outermost[scope[link.source]], outermost[scope[link.target]])
            for link in self.links
            if link.post == "NEQ" and self._sorts[link.target] == "x"
        }
        stuck = unbound(uses.values(), scope[self.top])
        return faults + [link for link, (a, b) in uses.items() if a != b and {a, b} <= stuck]

    def _cut(self, link: Link) -> None:
        """Its ends keep any scope that they share."""
        evidence = self.links.pop(link)
        if self._find(link.source) == self._find(link.target):
            self.links[link._replace(role=BARE, post="EQ")] = evidence
