"""From the words that each word's edges reach, to heads, operations and types."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import NamedTuple

from semgraft.algebra.trees import ROOT, Operation
from semgraft.algebra.types import Type
from semgraft.errors import SemgraftError

HOST = "host"
"""The source that a modifier's head fills."""

Needs = tuple[tuple[int, tuple[tuple[int, str], ...]], ...]
"""For each word: the words that its edges reach, with their roles. The role is empty if the edge
points at the word itself. A number that is reached and has no entry stands for an open source."""


class NoTree(SemgraftError):
    """A graph has no AM tree. The message says why."""


class Joint(NamedTuple):
    operation: Operation
    head: int | None
    type: Type
    names: dict[int, str]
    """The source for each word that its edges reach."""


@lru_cache(maxsize=1 << 13)
def skeleton(needs: Needs, top: int) -> dict[int, Joint]:
    builder = _Builder({word: dict(reached) for word, reached in needs})
    builder.add(top, None)
    while len(builder.heads) < len(needs):
        builder.add(*builder.next_modifier())
    return builder.joints()


class _Builder:
    """Places a component at a time: the words that its first word reaches, less those placed.

    A source is known by its filler's position, and the host of the modifier `m` by `~m`.
    """

    def __init__(self, needs: dict[int, dict[int, str]]) -> None:
        self.needs = needs
        self.heads: dict[int, int | None] = {}
        self.modifiers: set[int] = set()
        self.hosts: dict[int, dict[int, int]] = {}
        """For each word: the hosts of the modifiers that it is inside."""
        self.sources: dict[int, set[int]] = {}
        self.requests: dict[int, set[int]] = {}
        self.roles: dict[int, str] = {}

    def reach(self, first: int) -> tuple[list[int], set[int]]:
        """A component, and the placed words that it touches."""
        inside, touched = [first], set()
        for word in inside:
            for other in self.needs[word]:
                if other in self.heads:
                    touched.add(other)
                elif other in self.needs and other not in inside:
                    inside.append(other)
        return inside, touched

    def next_modifier(self) -> tuple[int, int]:
        """A word that owns an edge from a placed one, or else one that no other word reaches."""
        loose = {word: own for word, own in self.needs.items() if word not in self.heads}
        arguments = {other for own in loose.values() for other in own}
        firsts = [w for w, own in loose.items() if any(x in self.heads for x in own if not own[x])]
        fault = "its parts are not connected, or its edges go in a circle"
        for first in firsts + [word for word in loose if word not in arguments]:
            touched = self.reach(first)[1]
            for host in sorted(touched):
                if {self.source(host, word) for word in touched - {host}} <= self.sources[host]:
                    return first, host
                fault = "a modifier has two heads"
        raise NoTree(fault)

    def source(self, word: int, reached: int) -> int:
        return self.hosts[word].get(reached, reached)

    def add(self, first: int, host: int | None) -> None:
        inside, _ = self.reach(first)
        users = {word: [user for user in inside if word in self.needs[user]] for word in inside}
        try:
            order = [*TopologicalSorter(users).static_order()]
        except CycleError:
            raise NoTree("its edges go in a circle") from None
        hosts = {} if host is None else self.hosts[host] | {host: ~first}
        self.heads[first] = host
        if host is not None:
            self.modifiers.add(first)
            self.roles[~first] = HOST
        for word in order[1:]:
            # A shared word is lifted to the lowest common ancestor of its users.
            paths = [[*self.ancestors(user)] for user in users[word]]
            head = self.heads[word] = next(x for x in paths[0] if all(x in p for p in paths))
            self.roles[word] = self.needs[head].get(word) or self.needs[users[word][0]][word]
        for word in reversed(order):
            self.hosts[word] = hosts
            arguments = {other for other in order if self.heads[other] == word}
            own = arguments | {self.source(word, other) for other in self.needs[word]}
            self.sources[word] = own.union(*(self.requests.get(source, ()) for source in own))
            self.requests[word] = self.sources[word] - arguments
            self.roles |= {x: role for x, role in self.needs[word].items() if x not in self.needs}

    def ancestors(self, word: int | None) -> Iterator[int]:
        while word is not None:
            yield word
            word = self.heads[word]

    def names(self) -> dict[int, str]:
        """A source is named after its role, with a number where a type would have it twice."""
        names: dict[int, str] = {}
        for source, given in self.roles.items():
            role = given or "argument"
            together = (own for own in self.sources.values() if source in own)
            taken = {names.get(other) for own in together for other in own}
            numbered = (f"{role}{number}" if number > 1 else role for number in count(1))
            names[source] = next(name for name in numbered if name not in taken)
        return names

    def joints(self) -> dict[int, Joint]:
        names, joints = self.names(), {}
        for word, head in self.heads.items():
            if word in self.modifiers:
                operation = Operation("MOD", names[~word])
            else:
                operation = ROOT if head is None else Operation("APP", names[word])
            below = (
                (names[source], tuple(sorted(names[x] for x in self.requests.get(source, ()))))
                for source in self.sources[word]
            )
            reached = {other: names[self.source(word, other)] for other in self.needs[word]}
            joints[word] = Joint(operation, head, Type(tuple(sorted(below))), reached)
        return joints
