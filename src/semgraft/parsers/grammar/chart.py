"""The chart: every way in which the productions cover a sentence, before any is scored.

It runs over a lattice, so that one algorithm serves a plain sentence and one with words to skip.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

from semgraft.parsers.grammar.productions import Category, Production
from semgraft.parsers.grammar.rules import HEAD, SENTENCE, Slot

MAX_STEPS = 1_000_000
"""Bounds the time and memory of one chart."""

EDGE = 1
"""The bit for either end of a sentence in a set of terminals."""
ANYTHING = -1

Item = tuple[int, int, int]
"""A category's symbol, and the lattice states at which the phrase starts and ends."""


class TooAmbiguous(Exception):
    pass


class Shape(NamedTuple):
    """The productions that look alike to the chart, and differ only in their roles."""

    category: int
    head: int
    """The head's place among the symbols, or -1."""
    slots: tuple[tuple[int, int], ...]
    """Each slot's place among the symbols, and its category's symbol."""
    productions: list[tuple[Production, tuple[Slot, ...]]]


class _Branch(NamedTuple):
    children: dict[int, _Branch]
    shapes: list[Shape]


Forest = dict[Item, list[tuple[Shape, tuple[int, ...]]]]
"""How each item is built: a shape, and the states at which its symbols start and end."""


class Lattice(NamedTuple):
    """States are numbered from left to right."""

    arcs: list[list[tuple[int, int]]]
    """From each state: a terminal symbol and the state that it leads to."""
    after: list[int]
    """The terminals that leave each state, as bits."""
    before: list[int]
    tokens: list[int]
    """The token that was read on the way into each state."""


class Chart:
    def __init__(self, productions: Iterable[Production]) -> None:
        self._symbols: dict[Hashable, int] = {None: 0}
        self.goal = self._number(Category(SENTENCE))
        self._trie = _Branch({}, [])
        spelled = {self._add(production) for production in productions}
        self.categories = {n: key for key, n in self._symbols.items() if isinstance(key, Category)}
        self._follows = self._neighbours(spelled)
        self._precedes = self._neighbours({(left, right[::-1]) for left, right in spelled})

    def function_word(self, word: str) -> int | None:
        return self._symbols.get(word)

    def head(self, head_class: str) -> int | None:
        return self._symbols.get((HEAD, head_class))

    def _number(self, key: Hashable) -> int:
        return self._symbols.setdefault(key, len(self._symbols))

    def _add(self, production: Production) -> tuple[int, tuple[int, ...]]:
        branch, symbols, slots, head = self._trie, [], {}, -1
        for at, symbol in enumerate(production.symbols):
            if isinstance(symbol, Slot):
                number = self._number(production.needs(at))
                slots[at, number] = symbol
            elif symbol == HEAD:
                number, head = self._number((HEAD, production.rule.head_class)), at
            else:
                number = self._number(symbol)
            symbols.append(number)
            branch = branch.children.setdefault(number, _Branch({}, []))
        category = self._number(production.category)
        shape = next((shape for shape in branch.shapes if shape.category == category), None)
        if shape is None:
            branch.shapes.append(shape := Shape(category, head, tuple(slots), []))
        shape.productions.append((production, tuple(slots.values())))
        return category, tuple(symbols)

    def _neighbours(self, spelled: set[tuple[int, tuple[int, ...]]]) -> list[int]:
        """The terminals that can follow each symbol in some sentence, as bits."""
        first = [0 if n in self.categories else 1 << n for n in range(len(self._symbols))]
        follows = [EDGE * (n == self.goal) for n in range(len(first))]
        while True:
            known = first + follows
            for category, symbols in spelled:
                first[category] |= first[symbols[0]]
                follows[symbols[-1]] |= follows[category]
                for symbol, following in pairwise(symbols):
                    follows[symbol] |= first[following]
            if known == first + follows:
                return follows

    def fill(self, lattice: Lattice) -> Forest:
        """Build every phrase that the words around it allow, from the last state to the first."""
        arcs, after, before, _ = lattice
        follows, precedes, starts = self._follows, self._precedes, self._trie.children
        ends: list[dict[int, list[int]]] = [{} for _ in arcs]
        forest: Forest = {}
        steps = 0
        for start in range(len(arcs) - 1, -1, -1):
            agenda, here, left = arcs[start].copy(), ends[start], before[start]
            for symbol, end in agenda:
                here.setdefault(symbol, []).append(end)
                if symbol not in starts:
                    continue
                matches: list[tuple[_Branch, tuple[int, ...]]] = [(starts[symbol], (start, end))]
                for (children, shapes), cuts in matches:
                    reached = cuts[-1]
                    for shape in shapes:
                        category = shape[0]
                        if follows[category] & after[reached] and precedes[category] & left:
                            ways = forest.setdefault((category, start, reached), [])
                            if not ways:
                                agenda.append((category, reached))
                            ways.append((shape, cuts))
                    if children:
                        for following, further in ends[reached].items():
                            if following in children:
                                branch = children[following]
                                for stop in further:
                                    matches.append((branch, (*cuts, stop)))
                        if len(matches) > MAX_STEPS:
                            raise TooAmbiguous
                steps += len(matches)
                if steps > MAX_STEPS:
                    raise TooAmbiguous
        return forest
