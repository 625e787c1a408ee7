"""Choosing a DMRS's links, so that its MRS is well formed and has a scoping.

Each instance has one quantifier, and each predicate only the arguments that the interface gives it.
Each scope hangs under one hole: the top, a quantifier's restriction or a scopal argument. The
likeliest links are taken first, and one that would break a rule gives way.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from semgraft.graph import Pairs, Span
from semgraft.parsers.english.graphs import Scored
from semgraft.parsers.english.predicates import Sense
from semgraft.parsers.english.scopes import BARE, POSTS, SCOPAL, Link, modifiers, unbound
from semgraft.parsers.english.stages import BARRED, Array, components

_OBLIGATORY = 1.0
"""What a link gains for filling a role that the interface calls obligatory."""
_LEAST_RESTRICTION = -8.0
"""A quantifier takes no noun that scores less. It goes, and the noun gets one of its own."""
_LEAST_SECOND_CHOICE = -6.0
_SUREST = 60.0
"""So that odds fit a float."""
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
    part: str
    """Of speech, if a word spells its predicate."""
    first: int
    last: int
    span: Span
    spelled: bool
    constants: Pairs
    variable: int
    sort: str
    """Empty for a quantifier."""
    tensed: bool


class Added(NamedTuple):
    """A node that the network did not give: a quantifier, a conjunction or a fragment's event."""

    kind: Literal["quantifier", "implicit_conj", "unknown"]
    other: int = -1
    """A quantifier's noun, or the conjunction that follows a conjunction."""
    first: int = 0
    last: int = -1


_FRAGMENT = Added("unknown")


class Linker:
    """At first it knows each role's `likely` link. After `link`, its attributes hold the result."""

    def __init__(self, roles: Mapping[str, int], offers: list[Offer], scored: Scored) -> None:
        self.links: dict[Link, Evidence] = {}
        self.dropped: set[int] = set()
        self.added: dict[int, Added] = {}
        self.roles, self.offers, self._scored, self._size = roles, offers, scored, len(offers)
        self.senses = [offer.senses[0] for offer in offers]
        self._sorts = [offer.sort for offer in offers]
        self._quantifiers = [at for at, sort in enumerate(self._sorts) if not sort]
        self._scope, self._above = [*range(self._size)], dict[int, int]()
        self._pairs, self._filled = set[tuple[int, int]](), set[tuple[str, int]]()
        self.scores = scores = np.minimum(scored.edges, _SUREST, order="C")
        scores[:, self._quantifiers] = scores.reshape(len(roles), -1)[:, :: self._size + 1] = BARRED
        # Only a bare link may enter a quantifier, as that of `almost` does.
        entries = np.array([0 if sort else BARRED for sort in self._sorts], np.float32)
        for role, at in roles.items():
            if role != BARE:
                scores[at] += BARRED if role == "RSTR" else entries
        self._odds = np.exp(self.scores).sum(2)
        self._total = np.log1p(self._odds)
        self.likely = self._likely_links()
        events = [at for at, sort in enumerate(self._sorts) if sort not in ("", "x")]
        self.top = max(events, key=scored.tops.item) if events else self._add()
        self._imposed: list[Link] = []

    def _likely_links(self) -> dict[Link, Evidence]:
        """The best for each role that should be filled. A sense pays for each that it bars."""
        roles, sources = (self._odds > np.exp(-_OBLIGATORY)).nonzero()
        rows, names = self.scores[roles, sources], [*self.roles]
        targets, chances = rows.argmax(1), rows.max(1) - self._total[roles, sources]
        columns = roles, sources, targets, chances, np.log(self._odds[roles, sources])
        posts = self._post_chances(roles, sources, targets)
        wanted = defaultdict[int, list[Any]](list)
        for role, source, *rest in zip(*(each.tolist() for each in columns), posts, strict=True):
            wanted[source].append((names[role], *rest))
        found = {}
        for source, own in wanted.items():
            likely = [(role, self._sorts[target], x) for role, target, _, x, _ in own if x > 0]
            sense = self.senses[source]
            if not all(sense.posts(role, sort) for role, sort, _ in likely):
                sense = self.senses[source] = min(
                    self.offers[source].senses,
                    key=lambda s: s.cost + sum(x for *link, x in likely if not s.posts(*link)),
                )
            for role, target, chance, odds, posts in own:
                options = self._options(role, source, target, posts)
                if options and (odds > 0 or role in sense.obligatory):
                    post, link = max(options)
                    found[link] = chance, post
        return found

    def impose(self, links: list[Link], lost: list[Link], dropped: set[int], top: int) -> None:
        """Take these links first, in place of the `lost` ones and of the `dropped` nodes."""
        self._imposed, self.top = self._imposed + links, top
        self.likely = {e: own for e, own in self.likely.items() if e in links or e not in lost}
        self._drop(dropped)

    def _drop(self, nodes: set[int]) -> None:
        self.dropped |= nodes
        self.scores[:, [*nodes]] = self.scores[:, :, [*nodes]] = BARRED

    def link(self) -> None:
        self._quantify()
        for link in filter(self._allows, self._imposed):
            self._take(link, self.likely.get(link, _ADDED))
            if link.source < self._size:
                self._filled.add((link.role, link.source))
        self._take_likely_links()
        self._hang_scopes()
        self._connect(relink=True)
        relinked = 0
        while faults := self._faults():
            self._cut(min(faults, key=lambda link: sum(self.links[link])))
            self._connect(relink=(relinked := relinked + 1) < _RELINKINGS)
        filled = sum(self._total.item(self.roles[role], source) for role, source in self._filled)
        self.unfilled = filled - float(self._total.sum())
        """The log-probability that the roles that are left empty should be."""

    def _quantify(self) -> None:
        bare = dict.fromkeys(
            at for at, sort in enumerate(self._sorts) if sort == "x" and at not in self.dropped
        )
        self.dropped.update(self._quantifiers)
        if "RSTR" in self.roles:
            scores = self._scored.edges[self.roles["RSTR"]]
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
            self._take(Link("RSTR", "H", self._add(Added("quantifier", noun), ""), noun), _ADDED)

    def _take_likely_links(self) -> None:
        queue: list[tuple[float, Link | None]] = [
            (chance + self._bonus(link.role, link.source), link)
            for link, (chance, _) in self.likely.items()
        ]
        queue.append((_OBLIGATORY - float(np.logaddexp(0, -self._scored.tops.max())), None))
        for _, link in sorted(queue, key=itemgetter(0), reverse=True):
            if link is None:
                self._above.setdefault(self._find(self.top), _TOP)
                continue
            role, _, source, _ = link
            if (role, source) not in self._filled and not self._try(link, self.likely[link][1]):
                scores = self.scores[self.roles[role], source] + self._bonus(role, source)
                for target in np.argsort(-scores)[:_OPTIONS].tolist():
                    if scores[target] < _LEAST_SECOND_CHOICE or self._fill(role, source, target):
                        break

    def _bonus(self, role: str, source: int) -> float:
        return _OBLIGATORY * (role in self.senses[source].obligatory)

    def _fill(self, role: str, source: int, target: int) -> bool:
        """With the likeliest post, or else its twin: an argument is scopal or not."""
        options = sorted(self._options(role, source, target), reverse=True)
        return any(
            (link.post in SCOPAL) == (options[0][1].post in SCOPAL) and self._try(link, chance)
            for chance, link in options
        )

    def _post_chances(self, role: Any, source: Any, target: Any) -> Any:
        """The log-probabilities of the posts, for one link or for arrays of them."""
        posts = self._scored.details[1]
        scores = posts[source, 0, role] + posts[target, 1, role]
        return (scores - np.logaddexp.reduce(scores, -1, keepdims=True)).tolist()

    def _options(self, role: str, source: int, target: int, chances: Any = None) -> list[Option]:
        """Each post that suits the role and its target, with its log-probability."""
        chances = chances or self._post_chances(self.roles[role], source, target)
        posts = self.senses[source].posts(role, self._sorts[target])
        return [(chances[POSTS.index(post)], Link(role, post, source, target)) for post in posts]

    def _try(self, link: Link, post: float) -> bool:
        """Take a link, perhaps in place of its NEQ twin, if no rule bars it."""
        role, _, source, target = link
        taken = (source, target) in self._pairs or (role, source) in self._filled
        if taken and Link(role, "NEQ", source, target) not in self.links:
            return False
        at = self.roles[role]
        score = self.scores.item(at, source, target)
        if score < BARRED / 2 or target in self.dropped or not self._allows(link):
            return False
        if taken:
            del self.links[Link(role, "NEQ", source, target)]
        self._take(link, (score - self._total.item(at, source), post))
        self._filled.add((role, source))
        return True

    def add_conjunction(self, following: int, first: int, last: int) -> int:
        return self._add(Added("implicit_conj", following, first, last), self._sorts[following])

    def _add(self, new: Added = _FRAGMENT, sort: str = "e") -> int:
        self.added[node := len(self._scope)] = new
        self._scope.append(node)
        self._sorts.append(sort)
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
            self.top = max(loose, key=self._scored.tops.item) if loose else self._add()
            self._above[self._find(self.top)] = _TOP
        used = {self.top, *(end for pair in self._pairs for end in pair)}
        idle = {node for node in loose if node not in used and not self._scored.spelled[node]}
        if idle:
            self._drop(idle)
        for node in loose:
            while node not in idle and (own := self._find(node)) not in self._above:
                inside = np.array([self._find(each) == own for each in range(self._size)])
                options = [
                    o
                    for o in self._bridges(inside)
                    if o[1].post == "EQ" or (o[1].post in SCOPAL and inside[o[1].target])
                ]
                for role, post, source, target in self.links:
                    if (
                        post == "NEQ"
                        and max(source, target) < self._size
                        and inside[source] != inside[target]
                    ):
                        options += [
                            o for o in self._options(role, source, target) if o[1].post == "EQ"
                        ]
                if not any(self._try(link, x) for x, link in sorted(options, reverse=True)):
                    self._take(Link(BARE, "EQ", node, self.top), _ADDED)

    def _bridges(self, inside: Array) -> Iterator[Option]:
        """The likeliest few links, by free roles, between these nodes and the others."""
        names = [*self.roles]
        gains = np.array([_gains((*s.roles,), s.obligatory, *names) for s in self.senses]).T
        for role, source in self._filled:
            gains[self.roles[role], source] = BARRED
        scores = np.where(inside[:, None] != inside, self.scores + gains[..., None], BARRED)
        most = scores.max(2)
        ends = np.divmod(np.argsort(-most, axis=None)[: 2 * _OPTIONS], self._size)
        best = *ends, scores[ends].argmax(1)
        found = *(each.tolist() for each in (*best, most[ends])), self._post_chances(*best)
        for role, source, target, score, posts in zip(*found, strict=True):
            if score > BARRED / 2:
                options = self._options(names[role], source, target, posts)
                yield from ((chance + score, link) for chance, link in options)

    def _connect(self, relink: bool) -> None:
        """A noun that nothing takes fills the likeliest free role, or else is a fragment."""
        while True:
            piece = components(len(self._scope), self.links)
            apart = (
                n
                for n, sort in enumerate(self._sorts)
                if sort == "x" and n not in self.dropped and piece[n] != piece[self.top]
            )
            if (noun := next(apart, None)) is None:
                return
            options = self._bridges(np.array(piece[: self._size]) == piece[noun]) if relink else ()
            if not any(
                link.post == "NEQ" and self._try(link, x)
                for x, link in sorted(options, reverse=True)
            ):
                event = self.top
                if self.added.get(event) != _FRAGMENT or any(
                    source == event for source, _ in self._pairs
                ):
                    self._take(Link(BARE, "EQ", event := self._add(), self.top), _ADDED)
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


@cache
def _gains(admitted: tuple[str, ...], obligatory: frozenset[str], *roles: str) -> list[float]:
    """What a link by each role gains, or `BARRED` if a sense has no such role."""
    lacking = {*roles} - {*admitted, BARE} if admitted else set()
    return [BARRED if role in lacking else _OBLIGATORY * (role in obligatory) for role in roles]
