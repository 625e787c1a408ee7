"""Finding a sentence's analyses: whole if there are any, and else the best partial one."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

from semgraft.parsers.grammar.chart import ANYTHING, EDGE, Chart, Item, Lattice
from semgraft.parsers.grammar.derivations import Derivation
from semgraft.parsers.grammar.forest import Forest, build_forest, log_add, rank
from semgraft.parsers.grammar.productions import Category, Expansion, unseen_rules
from semgraft.parsers.grammar.rules import HEAD, SENTENCE, Grammar
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.grammar.weights import CACHED_WORDS, Weights
from semgraft.text.tokens import is_word

_CACHED_FORESTS = 1 << 11
_LONGEST_CACHED = 24

Terminals = tuple[tuple[int, ...], int]
"""Symbols of the chart, listed and as bits."""


class Analysis(NamedTuple):
    pieces: tuple[Derivation, ...]
    """One for a whole sentence; several where only separate phrases were found."""
    probability: float
    tokens: list[int]
    """The token that was read on the way into each state of the lattice."""


class Search:
    """One set of productions, with the seen rules only or, if `loose`, with new ones too."""

    def __init__(self, grammar: Grammar, settings: Settings, loose: bool) -> None:
        extra = unseen_rules(grammar) if loose else {}
        self.lexicon = grammar.lexicon
        # Only words of rules with no slots, like articles: any other would make up an edge.
        self._replaceable = sorted(grammar.articles)
        self.weights = Weights(grammar, settings, extra, loose)
        self.productions = Expansion(grammar, settings, list(extra), loose).productions()
        self.chart = Chart(self.productions, self.weights.takes_parts)
        self._cached_forest = lru_cache(_CACHED_FORESTS)(self._plain_forest)
        self._terminals = lru_cache(CACHED_WORDS)(self._find_terminals)

    def _find_terminals(self, token: str, replacing: bool = False) -> Terminals:
        """What a token can be in the chart."""
        word, numbers, keys = token.casefold(), self.chart.symbols, list[Hashable]()
        if not replacing:
            keys = [*((HEAD, each.head_class) for each in self.weights.readings(token)), word]
        elif is_word(token) and not self.lexicon.knows(word):
            keys = [*self._replaceable]
        symbols = tuple(numbers[key] for key in dict.fromkeys(keys) if key in numbers)
        return symbols, sum(1 << symbol for symbol in symbols)

    def whole(self, tokens: Sequence[str], kept: Sequence[int], count: int) -> list[Analysis]:
        """The best analyses of all the `kept` tokens."""
        terminals = tuple([self._terminals(tokens[at]) for at in kept])
        find = self._cached_forest if len(kept) <= _LONGEST_CACHED else self._plain_forest
        return self._best(tokens, [-1, *kept], find(terminals), count)

    def _plain_forest(self, terminals: Sequence[Terminals]) -> Forest:
        return self._forest(_path(terminals), [len(terminals)])

    def _forest(self, lattice: Lattice, finals: list[int]) -> Forest:
        matches = self.chart.fill(lattice)
        goals = [goal for final in finals if (goal := (self.chart.goal, 0, final)) in matches]
        return build_forest(self.chart, matches, goals)

    def skipping(
        self, tokens: Sequence[str], kept: Sequence[int], skips: int, replace: bool, count: int
    ) -> list[Analysis]:
        """The best analyses that leave out exactly `skips` tokens.

        With `replace`, an unknown word that is left out may hold a function word's place.
        """
        width = skips + 1
        states = (len(kept) + 1) * width
        origin = [-1 if state < width else kept[state // width - 1] for state in range(states)]
        lattice = Lattice([[] for _ in range(states)], [0] * states, [0] * states)
        lattice.before[0] = EDGE
        for state in range(states - width):
            read, skipped = divmod(state, width)
            for more in range(min(width - skipped, len(kept) - read) * bool(lattice.before[state])):
                for cost in range(1 + (replace and skipped + more < skips)):
                    symbols, bits = self._terminals(tokens[kept[read + more]], bool(cost))
                    end = (read + more + 1) * width + skipped + more + cost
                    lattice.arcs[state] += [(symbol, end) for symbol in symbols]
                    lattice.after[state] |= bits
                    lattice.before[end] |= bits
        rests = range(min(width, len(kept)))
        finals = [(len(kept) - rest) * width + skips - rest for rest in rests]
        for final in finals:
            lattice.after[final] |= EDGE
        return self._best(tokens, origin, self._forest(lattice, finals), count)

    def pieces(self, tokens: Sequence[str], kept: Sequence[int]) -> tuple[Analysis, float]:
        """The complete phrases that cover most, and their cost in words left out and breaks."""
        anywhere = [ANYTHING] * (len(kept) + 1)
        path = _path([self._terminals(tokens[at]) for at in kept])
        matches = self.chart.fill(path._replace(after=anywhere, before=anywhere))
        ending: dict[int, list[Item]] = {}
        for item in matches:
            category = self.chart.categories.get(item[0], Category(SENTENCE))
            if category == Category(category.type) and category.type != SENTENCE:
                ending.setdefault(item[2], []).append(item)
        # A break costs a little less than a word, so two clauses beat one with words left out.
        covers: list[tuple[float, tuple[Item, ...]]] = [(0.0, ())]
        for end in range(1, len(kept) + 1):
            options = [(covers[i[1]][0] + 0.9, (*covers[i[1]][1], i)) for i in ending.get(end, ())]
            covers.append(min([*options, (covers[-1][0] + 1, covers[-1][1])], key=lambda c: c[0]))
        cost, items = covers[-1]
        words = [self.weights.readings(token) for token in tokens]
        origin = [-1, *kept]
        table = rank(build_forest(self.chart, matches, items), origin, words, self.weights, 1)
        cells = [table[item] for item in items if table[item]]
        best = [max((cell.best[0] for cell in found), key=lambda b: b[0]) for found in cells]
        totals = [reduce(log_add, (cell.total for cell in found)) for found in cells]
        probability = math.exp(sum(score for score, _ in best) - sum(totals))
        analysis = Analysis(tuple(piece for _, piece in best), probability, origin)
        return analysis, cost - 0.9 * bool(items)

    def _best(
        self, tokens: Sequence[str], origin: list[int], forest: Forest, count: int
    ) -> list[Analysis]:
        words = [self.weights.readings(token) for token in tokens]
        table = rank(forest, origin, words, self.weights, count)
        cells = [cell for goal in forest.goals for cell in table[goal]]
        if not cells:
            return []
        total = reduce(log_add, [cell.total for cell in cells])
        best = sorted([found for cell in cells for found in cell.best], key=lambda b: -b[0])
        return [Analysis((d,), min(1.0, math.exp(s - total)), origin) for s, d in best[:count]]


def _path(terminals: Sequence[Terminals]) -> Lattice:
    arcs = [[(s, end) for s in symbols] for end, (symbols, _) in enumerate(terminals, 1)]
    bits = [bits for _, bits in terminals]
    return Lattice([*arcs, []], [*bits, EDGE], [EDGE, *bits])
