"""LEAR's meanings and the operations that join them, learned where its authors typed them in.

An entity cannot take a predicate, and no node has two heads except under control, so relative
clauses are out of reach by design.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from semgraft.parsers.logical import Gold, find_control
from semgraft.parsers.logical.lexicon import Tagged, Tagger, learn_tagger

Chain = tuple[int | str, ...]
"""Token positions with the prepositions between them."""
Operation = tuple[str, ...]
ENTITY, PREDICATE, UNKNOWN = range(3)
"""The first word ids. The first two are also the placeholders' states."""


class Entities(NamedTuple):
    """One argument, or several that are held together with their roles."""

    held: tuple[tuple[str | None, Chain], ...]


class Frame(NamedTuple):
    link: str | None
    """How it hangs from the frame before it."""
    verb: int | None
    """None for the null predicate of a noun phrase that stands alone."""
    arguments: dict[str, Chain]


class Clause(NamedTuple):
    frames: tuple[Frame, ...]


Meaning = Entities | Clause


class Algebra(Struct, frozen=True, dict=True):
    roles: list[str]
    links: list[str]
    prepositions: list[str]
    role_pairs: list[tuple[str, str]]
    control: list[tuple[str, str, str]]
    """A link, the role that its clause lacks, and the head's role that fills it."""
    lone_roles: dict[str, tuple[str, str]]
    """For an unaccusative verb: the role of a lone argument, and the role that it becomes."""

    @cached_property
    def operations(self) -> list[Operation]:
        """In the order of the Solver's outputs."""
        named = {"role": self.roles, "link": self.links, "preposition": self.prepositions}
        singles: list[Operation] = [(kind, name) for kind in named for name in named[kind]]
        return singles + [("pair", *pair) for pair in self.role_pairs]

    @cached_property
    def _of_kind(self) -> dict[str, list[int]]:
        kinds = ("role", "link", "preposition", "pair")
        return {k: [n for n, op in enumerate(self.operations) if op[0] == k] for k in kinds}

    def options(self, left: Meaning, right: Meaning) -> list[int]:
        """The operations among which the Solver chooses. There may be none."""
        if isinstance(left, Entities) and isinstance(right, Entities):
            single = len(left.held) == len(right.held) == 1
            return self._of_kind["preposition"] + (self._of_kind["pair"] if single else [])
        if isinstance(left, Clause) and isinstance(right, Clause):
            return self._of_kind["link"]
        clause, entities = _clause_first(left, right)
        filled = clause.frames[0].arguments
        free = [n for n in self._of_kind["role"] if self.roles[n] not in filled]
        return free if len(entities.held) == 1 else []

    def apply(self, left: Meaning, right: Meaning, number: int | None) -> Meaning:
        """Join two meanings. What no operation can place is lost."""
        kind, *names = ("",) if number is None else self.operations[number]
        if isinstance(left, Entities) and isinstance(right, Entities):
            (first_role, first), (second_role, second) = left.held[-1], right.held[0]
            if kind == "pair":
                return Entities(((names[0], first), (names[1], second)))
            joined = first_role or second_role, (*first, *names, *second)
            return Entities((*left.held[:-1], joined, *right.held[1:])) if kind else left
        if isinstance(left, Clause) and isinstance(right, Clause):
            if not kind:
                return left
            hanging = right.frames[0]._replace(link=names[0])
            return Clause((*left.frames, hanging, *right.frames[1:]))
        clause, entities = _clause_first(left, right)
        given = {names[0]: entities.held[0][1]} if kind else {r: c for r, c in entities.held if r}
        link, verb, arguments = clause.frames[0]
        return Clause((Frame(link, verb, given | arguments), *clause.frames[1:]))

    def finish(self, meaning: Meaning, labels: dict[int, str]) -> list[Frame]:
        """The frames of a whole sentence, after the unaccusative and control rules."""
        if isinstance(meaning, Entities):
            return [Frame(None, None, {next(iter(self.roles), ""): meaning.held[0][1]})]
        frames: list[Frame] = []
        for number, (link, verb, arguments) in enumerate(meaning.frames, 1):
            usual, changed = self.lone_roles.get(labels[verb or 0], ("", ""))
            if number == len(meaning.frames) and len(arguments) == 1 and usual in arguments:
                arguments = {changed: arguments[usual]}
            for controlling, inner, outer in self.control:
                if link == controlling and outer in frames[-1].arguments:
                    arguments = arguments | {inner: frames[-1].arguments[outer]}
            frames.append(Frame(link, verb, arguments))
        return frames

    def flatten(self, frames: list[Frame]) -> list[Hashable]:
        flat: list[Hashable] = []
        for link, verb, arguments in frames:
            flat += [link, verb]
            for role in self.roles:
                flat += arguments.get(role, (None,))
        return flat


def _clause_first(left: Meaning, right: Meaning) -> tuple[Clause, Entities]:
    clause, entities = (left, right) if isinstance(left, Clause) else (right, left)
    assert isinstance(clause, Clause) and isinstance(entities, Entities)
    return clause, entities


def edges_of(frames: list[Frame]) -> Iterator[tuple[int, int, str]]:
    """Source position, target position and role. A shared chain's edges come more than once."""
    for above, frame in pairwise(frames):
        yield above.verb or 0, frame.verb or 0, frame.link or ""
    for _, verb, arguments in frames:
        for role, chain in arguments.items():
            if verb is not None:
                yield verb, int(chain[0]), role
            for at in range(1, len(chain), 2):
                yield int(chain[at - 1]), int(chain[at + 1]), str(chain[at])


def similarity(predicted: list[Hashable], gold: list[Hashable]) -> float:
    """LEAR's reward: the longest common run, over the length of both less that run."""
    if predicted == gold:
        return 1.0
    # As strings, this takes half of difflib's time.
    letters: dict[Hashable, str] = {}
    first, second = (
        "".join([letters.setdefault(item, chr(len(letters))) for item in items])
        for items in (predicted, gold)
    )
    longest = 0
    for start in range(len(first)):
        while start + longest < len(first) and first[start : start + longest + 1] in second:
            longest += 1
    return longest / (len(first) + len(second) - longest)


class Encoded(NamedTuple):
    tokens: list[int]
    meanings: list[Meaning | None]
    labels: dict[int, str]


class Tables(Struct, frozen=True, dict=True):
    tagger: Tagger
    algebra: Algebra

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: n for n, word in enumerate(self.tagger.lexicon.function_words, UNKNOWN + 1)}

    def encode(self, tagged: Tagged) -> Encoded:
        tokens = [self.ids.get(word, UNKNOWN) for word in tagged.words]
        meanings: list[Meaning | None] = [None] * len(tokens)
        for node in tagged.nodes:
            if node.get("sort") == "event":
                tokens[node.id], meanings[node.id] = PREDICATE, Clause((Frame(None, node.id, {}),))
            else:
                tokens[node.id], meanings[node.id] = ENTITY, Entities(((None, (node.id,)),))
        return Encoded(tokens, meanings, {node.id: node.label or "" for node in tagged.nodes})


def _predicates(gold: Gold) -> set[int]:
    return {at for at, node in gold.nodes.items() if node.get("sort") == "event"}


def learn_tables(golds: Sequence[Gold], stand_ins: dict[str, str]) -> Tables:
    labels = {(a, b): Counter[str]() for a in (False, True) for b in (False, True)}
    pairs, lone = set[tuple[str, str]](), dict[str, Counter[str]]()
    for gold in golds:
        predicates = _predicates(gold)
        for source, target, role in gold.edges:
            labels[source in predicates, target in predicates][role] += 1
        for verb in predicates:
            taken = sorted((target, role) for source, target, role in gold.edges if source == verb)
            nouns = [(at, role) for at, role in taken if at not in predicates]
            # In a single clause, where no argument has been moved away by a relative clause.
            if len(predicates) == 1:
                pairs |= {(a, b) for (i, a), (j, b) in pairwise(nouns) if verb < i < j}
            # A lone argument with no function word before its verb; or a one-word row's.
            roles = [role for at, role in nouns if len(taken) == 1 and abs(at - verb) == 1]
            if len(gold.words) == len(gold.graph.edges) == 1:
                roles = [gold.graph.edges[0].label or ""]
            lone.setdefault(gold.nodes[verb].label or "", Counter()).update(roles)
    usual = [role for role, _ in sum(lone.values(), Counter[str]()).most_common(1)]
    preferred = {verb: counts.most_common(1)[0][0] for verb, counts in lone.items() if counts}
    algebra = Algebra(
        roles=[role for role, _ in labels[True, False].most_common()],
        links=sorted(labels[True, True]),
        prepositions=sorted(labels[False, False]),
        role_pairs=sorted(pairs),
        control=find_control(golds),
        lone_roles={v: (usual[0], r) for v, r in sorted(preferred.items()) if r != usual[0]},
    )
    return Tables(learn_tagger(golds, stand_ins), algebra)


def gold_frames(gold: Gold, algebra: Algebra) -> tuple[list[Frame], bool]:
    """The gold form as frames, and whether they hold all of it.

    An entity's edge to a predicate stays as a tag in its chain, which no prediction can match.
    """
    predicates, used = _predicates(gold), set[tuple[int, int, str]]()

    def below(node: int) -> list[tuple[int, int, str]]:
        return [edge for edge in gold.edges if edge[0] == node]

    def chain(start: int) -> Chain:
        found: Chain = (start,)
        while (edges := below(int(found[-1]))) and edges[0][1] not in found:
            found += (edges[0][2], edges[0][1])
            if edges[0][1] in predicates:
                break
            used.add(edges[0])
        return found

    frames: list[Frame] = []
    link, verb = None, gold.top
    if verb not in predicates:
        frames.append(Frame(None, None, dict.fromkeys(algebra.roles[:1], chain(verb))))
    while verb in predicates and all(verb != frame.verb for frame in frames):
        nouns = [edge for edge in below(verb) if edge[1] not in predicates]
        clauses = [edge for edge in below(verb) if edge[1] in predicates][:1]
        frames.append(Frame(link, verb, {role: chain(target) for _, target, role in nouns}))
        used.update(nouns + clauses)
        _, verb, link = clauses[0] if clauses else (-1, -1, "")
    return frames, len(used) == len(gold.edges)
