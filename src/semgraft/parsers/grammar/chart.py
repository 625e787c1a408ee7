"""The chart: every way in which the productions cover a sentence, before any is scored.

It runs over a lattice, so that one algorithm serves a plain sentence and one with words to skip.
A phrase's two pieces are found apart, as if the grammar were context-free. `forest` pairs them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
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
"""A category's symbol, and the lattice states at which the piece starts and ends."""
Runs = tuple[tuple[int, int], ...]
"""The steps of a match that read a run of parts, each with the run's symbol."""


class TooAmbiguous(Exception):
    pass


class Shape(NamedTuple):
    """The productions that look alike to the chart, and differ only in their roles."""

    head: int
    """The head's place among the symbols, or -1."""
    slots: tuple[tuple[int, int], ...]
    """Each slot's place among the symbols, and its category's symbol."""
    pieces: list[list[tuple[int, bool]]]
    is_split: bool
    """It, or the phrase in one of its slots, is in two pieces."""
    run: int
    """The symbol of the parts that it may hold."""
    productions: list[tuple[Production, tuple[Slot, ...]]]


class _Branch(NamedTuple):
    children: dict[int, _Branch]
    shapes: list[tuple[int, Shape]]
    """What ends here, and the symbol that it makes."""


Match = tuple[Shape, tuple[int, ...], Runs]
"""A shape, and the states at which the steps of one of its pieces start and end."""
Matches = dict[Item, list[Match]]


class Lattice(NamedTuple):
    """States are numbered from left to right."""

    arcs: list[list[tuple[int, int]]]
    """From each state: a terminal symbol and the state that it leads to."""
    after: list[int]
    """The terminals that leave each state, as bits."""
    before: list[int]


class Chart:
    def __init__(
        self, productions: Iterable[Production], takes_parts: Callable[[Production, int], bool]
    ) -> None:
        """`takes_parts` says whether any part may stand before one of a production's symbols."""
        self.symbols: dict[Hashable, int] = {None: 0}
        """The number of each function word, `(HEAD, class)`, category and second piece."""
        self.goal = self._number(Category(SENTENCE))
        self._trie = _Branch({}, [])
        self._shapes: dict[Hashable, Shape] = {}
        self._spelled: set[tuple[int, tuple[int, ...]]] = set()
        self._detours: dict[int, tuple[_Branch, set[int]]] = {}
        for production in productions:
            self._add(production, takes_parts)
        self.categories = {n: key for key, n in self.symbols.items() if isinstance(key, Category)}
        self.far = {n: self._far(key) for n, key in self.categories.items() if key.far}
        self.runs = frozenset(n for n, key in self.categories.items() if key.is_run)
        self._phrases = {*self.categories, *self.far.values()}
        for branch, runs in self._detours.values():
            # After a run, the match goes on as if it had not been there.
            branch.children.update(
                dict.fromkeys(runs, _Branch(branch.children.copy(), branch.shapes))
            )
        self._follows = self._neighbours(self._spelled)
        self._precedes = self._neighbours({(left, right[::-1]) for left, right in self._spelled})

    def _number(self, key: Hashable) -> int:
        return self.symbols.setdefault(key, len(self.symbols))

    def _far(self, category: Category) -> int:
        """The symbol of the piece without the head. The other piece has the category's."""
        return self._number((category, "far"))

    def _symbol(self, production: Production, at: int, landed: bool) -> int:
        symbol = production.symbols[at]
        if isinstance(symbol, Slot):
            return (self._far if landed else self._number)(production.needs(at))
        return self._number((HEAD, production.rule.head_class) if symbol == HEAD else symbol)

    def _add(self, production: Production, takes_parts: Callable[[Production, int], bool]) -> None:
        category, symbols, pieces = production.category, production.symbols, production.pieces()
        spelled = [tuple(self._symbol(production, *each) for each in piece) for piece in pieces]
        made = [self._number(category)]
        if category.far:
            made.insert(category.far == "right", self._far(category))
        key = category, production.landing, *spelled
        if is_new := key not in self._shapes:
            self._shapes[key] = Shape(
                symbols.index(HEAD) if HEAD in symbols else -1,
                tuple((at, self._symbol(production, at, False)) for at in production.places),
                pieces,
                bool(category.far or production.landing),
                self._number(Category(category.type, is_run=True)),
                [],
            )
        shape = self._shapes[key]
        shape.productions.append((production, tuple(production.places.values())))
        boundary = 0
        for symbol, piece, numbers in zip(made, pieces, spelled, strict=True):
            branch = self._trie
            self._spelled.add((symbol, numbers))
            for step in range(len(piece) + 1):
                if takes_parts(production, boundary):
                    self._detours.setdefault(id(branch), (branch, set()))[1].add(shape.run)
                    self._spelled.add((symbol, (*numbers[:step], shape.run, *numbers[step:])))
                if step < len(piece):
                    branch = branch.children.setdefault(numbers[step], _Branch({}, []))
                    boundary += not piece[step][1]
            if is_new:
                branch.shapes.append((symbol, shape))

    def _neighbours(self, spelled: set[tuple[int, tuple[int, ...]]]) -> list[int]:
        """The terminals that can follow each symbol in some sentence, as bits."""
        first = [0 if n in self._phrases else 1 << n for n in range(len(self.symbols))]
        follows = [EDGE * (n == self.goal) for n in range(len(first))]
        ends = {(category, symbols[0], symbols[-1]) for category, symbols in spelled}
        pairs = {pair for _, symbols in spelled for pair in pairwise(symbols)}
        while True:
            known = first + follows
            for category, opening, closing in ends:
                first[category] |= first[opening]
                follows[closing] |= follows[category]
            for symbol, following in pairs:
                follows[symbol] |= first[following]
            if known == first + follows:
                return follows

    def fill(self, lattice: Lattice) -> Matches:
        """Build every piece that the words around it allow, from the last state to the first."""
        arcs, after, before = lattice
        follows, precedes, starts = self._follows, self._precedes, self._trie.children
        is_run = self.runs
        ends: list[dict[int, list[int]]] = [{} for _ in arcs]
        found: Matches = {}
        steps = 0
        for start in range(len(arcs) - 1, -1, -1):
            agenda, here, left = arcs[start].copy(), ends[start], before[start]
            for symbol, end in agenda:
                here.setdefault(symbol, []).append(end)
                if symbol not in starts:
                    continue
                runs: Runs = ((0, symbol),) if symbol in is_run else ()
                matches: list[tuple[_Branch, tuple[int, ...], Runs]]
                matches = [(starts[symbol], (start, end), runs)]
                for (children, shapes), cuts, runs in matches:
                    reached = cuts[-1]
                    for category, shape in shapes:
                        if follows[category] & after[reached] and precedes[category] & left:
                            ways = found.setdefault((category, start, reached), [])
                            if not ways:
                                agenda.append((category, reached))
                            ways.append((shape, cuts, runs))
                    if children:
                        for following, further in ends[reached].items():
                            if following in children:
                                branch, read = children[following], runs
                                if following in is_run:
                                    read += ((len(cuts) - 1, following),)
                                for stop in further:
                                    matches.append((branch, (*cuts, stop), read))
                        if len(matches) > MAX_STEPS:
                            raise TooAmbiguous
                steps += len(matches)
                if steps > MAX_STEPS:
                    raise TooAmbiguous
        return found
