"""An MRS as a dominance graph, and the chart of its splits (Koller and Thater 2005).

A scoping plugs a fragment into each hole, so that a quantifier is above each use of its variable,
and only the bodies of quantifiers come between a hole and the label that it is `qeq` to. Sets of
fragments are bits of an integer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import accumulate, chain, product
from math import comb, prod
from typing import NamedTuple

from semgraft.logic.structure import NoFormula, Predication, Structure

MAX_CHART = 50_000


class Part(NamedTuple):
    """The fragments that go into a hole, and the one to which the hole must lead down."""

    hole: str
    members: int
    target: int


class Split(NamedTuple):
    root: int
    parts: list[Part]
    """A quantifier's body is the last."""


def bits(members: int) -> Iterator[int]:
    while members:
        lowest = members & -members
        yield lowest.bit_length() - 1
        members ^= lowest


class Chart:
    def __init__(self, structure: Structure) -> None:
        fragment = _fragments(structure)
        self.labels = list(dict.fromkeys(fragment.values()))
        self.number = {label: self.labels.index(root) for label, root in fragment.items()}
        size = len(self.labels)
        self.quantifiers: dict[int, Predication] = {}
        self.holes: list[list[tuple[str, int]]] = [[] for _ in range(size)]
        """Each fragment's holes but its body, with their targets. A missing target is `size`."""
        self.binders = [0] * size
        self.neighbours = [0] * (size + 1)
        self.is_net = True
        """False once counting has met a quantifier that is tied to no place."""
        self._read(structure)
        top = self.number.get(structure.qeq[structure.top], size)
        self.whole = Part(structure.top, (1 << size) - 1, top)
        self._floating = sum(1 << each for each in self.quantifiers)
        self._counts: dict[tuple[int, int], int] = {}
        self._solvable: dict[tuple[int, int], bool] = {}

    def count(self) -> int:
        """The number of scopings."""
        return self.count_as_tree() or self.count_by_splits(self.whole)

    def count_by_splits(self, part: Part) -> int:
        if part[1:] not in self._counts:
            self._refuse_overgrown(self._counts)
            splits = self.splits(part, self.roots(part))
            self._counts[part[1:]] = sum(prod(map(self.count_by_splits, s.parts)) for s in splits)
        return self._counts[part[1:]]

    def count_as_tree(self) -> int | None:
        """In polynomial time, where each quantifier has one lowest place. Nearly all do.

        Here the chart's entry for a fragment is the number of ways in which k quantifiers from
        below it can still wait, in order, for places above it.
        """
        below = [[target for _, target in holes] for holes in self.holes]
        targets = [self.whole.target, *chain(*below)]
        if sorted([*targets, *self.quantifiers]) != list(range(len(below))):
            return None
        above = {target: holder for holder, own in enumerate(below) for target in own}
        waiting, seen = defaultdict[int, list[int]](list), set[int]()
        for root in self.quantifiers:
            users = (user for user, binders in enumerate(self.binders) if binders >> root & 1)
            paths = [path for user in users if (path := _path(user, above))[0] != root]
            shared = [step[0] for step in zip(*paths, strict=False) if len(set(step)) == 1]
            self.is_net &= bool(paths)
            if not shared:
                return None
            waiting[shared[-1]].append(root)

        def ways(fragment: int) -> list[int]:
            seen.add(fragment)
            # At a hole, any number of the last to wait may take their places.
            passing = ([*accumulate(ways(each)[::-1])][::-1] for each in below[fragment])
            joining = ([0, *ways(each)] for each in waiting[fragment])
            return reduce(_interleavings, chain(passing, joining), [1])

        total = sum(ways(self.whole.target))
        return total if len(seen) == len(below) else None

    def is_solvable(self, part: Part) -> bool:
        if part[1:] not in self._solvable:
            self._refuse_overgrown(self._solvable)
            splits = self.splits(part, self.roots(part))
            self._solvable[part[1:]] = any(all(map(self.is_solvable, s.parts)) for s in splits)
        return self._solvable[part[1:]]

    def roots(self, part: Part) -> list[int]:
        """The fragments that nothing else in the part must be above."""
        _, members, target = part
        if not members >> target & 1 or target in self.quantifiers:
            return []
        candidates = bits(members & self._floating | 1 << target)
        return [each for each in candidates if not self.binders[each] & members]

    def splits(self, part: Part, roots: list[int]) -> Iterator[Split]:
        """Each way to put one of the `roots` on top, and the other fragments into its holes."""
        _, members, target = part
        for root in roots:
            rest, holes = members ^ 1 << root, self.holes[root]
            if root != target:
                holes = [*holes, (self.quantifiers[root].args["BODY"], target)]
            parts = []
            for hole, below in holes:
                parts.append(Part(hole, self._component(below, rest), below))
                rest ^= parts[-1].members
            if all(each.members for each in parts):
                yield from (Split(root, each) for each in self._with_loose(parts, rest))

    def _with_loose(self, parts: list[Part], rest: int) -> Iterator[list[Part]]:
        """Fragments that are tied to no hole may go into any."""
        loose = []
        while rest:
            loose.append(self._component(next(bits(rest)), rest))
            rest ^= loose[-1]
        self.is_net &= not (loose and parts)
        if len(parts) ** len(loose) > MAX_CHART:
            raise NoFormula("too large", "it is no net, and has too many loose parts")
        for places in product(range(len(parts)), repeat=len(loose)):
            taken = list(parts)
            for place, members in zip(places, loose, strict=True):
                taken[place] = taken[place]._replace(members=taken[place].members | members)
            yield taken

    def _component(self, start: int, members: int) -> int:
        found, waiting = 0, members & 1 << start
        while waiting:
            lowest = waiting & -waiting
            found |= lowest
            waiting = (waiting | self.neighbours[lowest.bit_length() - 1] & members) & ~found
        return found

    def _read(self, structure: Structure) -> None:
        bound = defaultdict[str, list[int]](list)
        for each in structure.predications:
            if each.is_quantifier:
                bound[each.var].append(self.number[each.label])
        for each in structure.predications:
            own = self.number[each.label]
            if "BODY" in each.args and self.quantifiers.setdefault(own, each) is not each:
                raise NoFormula("no scoping", "two quantifiers have one label")
            for value in (each.var, *each.args.values()):
                if value in structure.qeq:
                    target = self.number.get(structure.qeq[value], len(self.labels))
                    self.holes[own].append((value, target))
                    self._join(own, target)
                for binder in bound.get(value, ()):
                    if binder != own:
                        self.binders[own] |= 1 << binder
                        self._join(own, binder)

    def _join(self, one: int, other: int) -> None:
        self.neighbours[one] |= 1 << other
        self.neighbours[other] |= 1 << one

    @staticmethod
    def _refuse_overgrown(table: dict[tuple[int, int], int] | dict[tuple[int, int], bool]) -> None:
        if len(table) > MAX_CHART:
            raise NoFormula("too large", f"its chart has more than {MAX_CHART:,} entries")


def _path(fragment: int, above: dict[int, int]) -> list[int]:
    """The fragments that `qeq`s put above one, from the highest down to itself."""
    path = [fragment]
    while path[-1] in above and len(path) <= len(above):
        path.append(above[path[-1]])
    return path[::-1]


def _interleavings(one: list[int], other: list[int]) -> list[int]:
    merged = [0] * (len(one) + len(other) - 1)
    for (m, first), (n, second) in product(enumerate(one), enumerate(other)):
        merged[m + n] += comb(m + n, m) * first * second
    return merged


def _fragments(structure: Structure) -> dict[str, str]:
    """For each label, the label on top of its fragment: an argument may be a label itself."""
    labels = dict.fromkeys(each.label for each in structure.predications)
    above: dict[str, str] = {}
    for each in structure.predications:
        for label in filter(labels.__contains__, each.args.values()):
            if above.setdefault(label, each.label) != each.label:
                raise NoFormula("no scoping", "a label is an argument in two places")

    def root(label: str) -> str:
        for _ in labels:
            if label not in above:
                return label
            label = above[label]
        raise NoFormula("no scoping", "a label is below itself")

    return {label: root(label) for label in labels}
