"""The tables that LEAR's authors typed in, learned from the training set instead."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from semgraft.parsers.logical import Gold, find_control
from semgraft.parsers.logical.tagging import Tagged, Tagger, learn_tagger
from semgraft.parsers.reinforce.lear.algebra import Algebra, Chain, Frame, Meaning, word_meaning

ENTITY, PREDICATE, UNKNOWN = range(3)
"""The first word ids. The first two are also the placeholders' states."""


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
            is_predicate = node.get("sort") == "event"
            tokens[node.id] = PREDICATE if is_predicate else ENTITY
            meanings[node.id] = word_meaning(node.id, is_predicate)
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
