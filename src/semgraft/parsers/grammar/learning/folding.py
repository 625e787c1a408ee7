"""A graph with its operators and conjuncts hung from the phrase that they stand in or beside."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from semgraft.parsers.grammar.learning.conventions import Conventions, are_separated
from semgraft.parsers.grammar.learning.mentions import ROOT, TOP, top_positions
from semgraft.parsers.grammar.rules import CONJUNCT
from semgraft.parsers.logical.gold import Gold

Edge = tuple[int, int, str]


class Unexplained(Exception):
    """Why a row is outside what the grammar can express."""


class Folded:
    def __init__(self, gold: Gold, conventions: Conventions) -> None:
        self._gold, self._conventions = gold, conventions
        self.topic = next((e[1:] for e in gold.edges if e[2] in conventions.topic_roles), None)
        """The phrase at which a topic's edge points, and that edge's role."""
        edges = [(ROOT, top, TOP) for top in top_positions(gold)]
        edges += [
            (source, target, self._counted(source, role))
            for source, target, role in gold.edges
            if role not in conventions.topic_roles
        ]
        self._next: dict[int, int] = {}
        edges = list(self._chain_conjuncts(edges)) if conventions.separators else edges
        self._hosts = {at: edge for at in gold.nodes if (edge := self._host_edge(at, edges))}
        self.operators = set(self._hosts)
        self.wrappers: dict[int, list[int]] = {}
        """For a head, its operators and its next conjunct, from the innermost outwards."""
        self._heads: dict[int, int] = {}
        self.edges: list[Edge] = []
        for edge in edges:
            source, target, role = edge
            if self._hosts.get(source) == edge:
                self.edges.append((self.head_of(target), source, role))
            else:
                self.edges.append((source, self.head_of(target), role))
        self.edges += [(self.head_of(a), self.head_of(b), CONJUNCT) for a, b in self._next.items()]
        self.tops = [target for source, target, _ in self.edges if source == ROOT]
        self.edges = [edge for edge in self.edges if edge[0] != ROOT]

    def _is_operator(self, at: int) -> bool:
        return self._gold.nodes[at].label in self._conventions.operators

    def _counted(self, source: int, role: str) -> str:
        if role not in self._conventions.counting:
            return role
        is_verb = self._gold.nodes[source].get("sort") == self._conventions.clause_sort
        has_a_list = self._is_operator(source) or not is_verb
        return self._conventions.counting[role] if has_a_list else role

    def _outermost_first(self, positions: list[int]) -> list[int]:
        plain = [at for at in positions if not self._is_operator(at)] or positions
        side = self._conventions.host_sides.get(self._gold.nodes[plain[0]].get("sort"))
        return sorted(positions, reverse=side == "right")

    def _chain_conjuncts(self, edges: list[Edge]) -> Iterator[Edge]:
        """Of a role's conjuncts only one keeps its edge, and each leads to the next."""
        gold, fillers = self._gold, dict[tuple[int, str], list[int]]()
        for source, target, role in edges:
            if gold.nodes[target].label not in self._conventions.modifiers or source != ROOT:
                fillers.setdefault((source, role), []).append(target)
        dropped: set[Edge] = set()
        for (source, role), targets in fillers.items():
            between = range(min(targets) + 1, max(targets))
            words = [gold.words[at] for at in between if at not in gold.nodes]
            if source not in between and are_separated(role, words, self._conventions.separators):
                chain = self._outermost_first(list(set(targets)))
                self._next.update(pairwise(chain))
                dropped.update((source, target, role) for target in chain[1:])
        return (edge for edge in edges if edge not in dropped)

    def _host_edge(self, at: int, edges: list[Edge]) -> Edge | None:
        role = self._conventions.operators.get(self._gold.nodes[at].label or "")
        if role and (options := [t for source, t, own in edges if (source, own) == (at, role)]):
            return at, self._outermost_first(options)[0], role
        return None

    def head_of(self, at: int) -> int:
        """The word that heads a node's phrase, which for an operator is its host's."""
        if at not in self._hosts and at not in self._next:
            return at
        if self._heads.get(at) == ROOT:
            raise Unexplained("its operators or conjuncts take each other in a circle")
        if at not in self._heads:
            self._heads[at] = ROOT
            head = self.head_of(self._hosts[at][1]) if at in self._hosts else at
            around = [at] * (at in self._hosts)
            around += [self.head_of(self._next[at])] if at in self._next else []
            if around:
                self.wrappers.setdefault(head, []).extend(around)
            self._heads[at] = head
        return self._heads[at]
