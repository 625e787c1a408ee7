"""Targets as trees of productions, with at most two slots each, and what may fill those slots."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from semgraft.formats.term import read_form
from semgraft.graph import Graph
from semgraft.parsers.synchronous.pairs import BRACKETS, COMMA, Pair, Tokens

Template = tuple[str | int, ...]
"""Target tokens, and the numbers of slots."""
TOP = ""
"""The slot that the whole target fills."""

_ROUNDS = 100
_FAINT = 0.02


class Production(Struct, frozen=True):
    symbol: str
    """Productions with one symbol, such as `f([1])` and `f(a)`, share what is learned."""
    template: Template
    """Empty for a name that is copied from the sentence."""

    @property
    def slots(self) -> int:
        return sum(isinstance(part, int) for part in self.template)


class Tree(NamedTuple):
    production: Production
    children: tuple[Tree, ...] = ()
    copied: Tokens = ()

    def nodes(self) -> Iterator[Tree]:
        yield self
        for child in self.children:
            yield from child.nodes()

    def tokens(self) -> Tokens:
        spelled = list(self.copied)
        for part in self.production.template:
            spelled += [part] if isinstance(part, str) else self.children[part].tokens()
        return tuple(spelled)


def string_trees(pairs: Sequence[Pair]) -> list[Tree]:
    """A string is a chain: each token has the rest of the string in its slot."""
    trees = []
    for _, (*front, last) in pairs:
        tree = Tree(Production(last, (last,)))
        for token in reversed(front):
            tree = Tree(Production(token, (token, 0)), (tree,))
        trees.append(tree)
    return trees


def term_trees(pairs: Sequence[Pair]) -> list[Tree]:
    terms = [read_form(" ".join(pair.target), "") for pair in pairs]
    fixed = _fixed_leaves(terms)
    return [_tree(term, 0, pair.words, fixed, "") for term, pair in zip(terms, pairs, strict=True)]


def shared_frame(trees: list[Tree]) -> tuple[list[Production], list[Tree]]:
    """The productions that wrap every target, outermost first, and what they wrap."""
    frame = []
    while len({tree.production for tree in trees}) == 1 and len(trees[0].children) == 1:
        frame.append(trees[0].production)
        trees = [tree.children[0] for tree in trees]
    return frame, trees


def occurrences(name: Tokens, words: Tokens) -> list[int]:
    return [at for at in range(len(words)) if words[at : at + len(name)] == name]


def _name(term: Graph, node: int) -> Tokens:
    return tuple((term.node(node).label or "").split())


def _is_leaf(term: Graph, node: int) -> bool:
    return not term.outgoing(node) and not term.node(node).get("called")


def _fixed_leaves(terms: list[Graph]) -> set[Tokens]:
    """Leaves that mostly have no other leaf to compete with. They need no word of their own."""
    fillers: dict[tuple[Tokens, str | None], Counter[Tokens]] = defaultdict(Counter)
    for term in terms:
        for edge in term.edges:
            if _is_leaf(term, edge.target):
                fillers[_name(term, edge.source), edge.label][_name(term, edge.target)] += 1
    lead: Counter[Tokens] = Counter()
    for counts in fillers.values():
        for name, count in counts.items():
            lead[name] += count if 2 * count > counts.total() else -count
    return {name for name, balance in lead.items() if balance > 0}


def _tree(term: Graph, node: int, words: Tokens, fixed: set[Tokens], place: str) -> Tree:
    name = _name(term, node)
    symbol = " ".join(name)
    if _is_leaf(term, node):
        if occurrences(name, words):
            return Tree(Production(place, ()), copied=name)
        return Tree(Production(symbol, name))
    parts: list[str | Tree] = []
    for edge in term.outgoing(node):
        if _is_leaf(term, edge.target) and _name(term, edge.target) in fixed:
            parts += [COMMA, *_name(term, edge.target)]
        else:
            parts += [COMMA, _tree(term, edge.target, words, fixed, f"{symbol}({edge.label})")]
    return _joined(symbol, [*name, BRACKETS[0]], parts[1:], [BRACKETS[1]])


def _joined(symbol: str, opening: list[str], parts: list[str | Tree], closing: list[str]) -> Tree:
    """Past two children, all but the first go into a production of their own."""
    places = [at for at, part in enumerate(parts) if isinstance(part, Tree)]
    if len(places) > 2:
        rest = _joined(symbol + COMMA, [], parts[places[1] :], [])
        parts, places = [*parts[: places[1]], rest], places[:2]
    middle = [part if isinstance(part, str) else places.index(at) for at, part in enumerate(parts)]
    children = tuple(part for part in parts if isinstance(part, Tree))
    return Tree(Production(symbol, (*opening, *middle, *closing)), children)


class ArgumentType(Struct, frozen=True):
    """Slots that take the same symbols. Any of its symbols may fill any of its slots."""

    slots: dict[str, float]
    """The probability of this type, for each slot."""
    symbols: dict[str, float]
    """The probability of each symbol, for this type."""


class Inventory(Struct, frozen=True):
    frame: list[Production]
    """What wraps every target, outermost first."""
    productions: list[Production]
    seen: dict[str, dict[str, int]]
    """How often each symbol filled each slot in training."""
    types: list[ArgumentType]


def slot_key(production: Production, slot: int) -> str:
    return f"{production.symbol} {slot + 1}/{production.slots}"


def links(tree: Tree) -> Iterator[tuple[str, str]]:
    """Each slot in a tree, with the symbol that fills it."""
    yield TOP, tree.production.symbol
    for node in tree.nodes():
        for slot, child in enumerate(node.children):
            yield slot_key(node.production, slot), child.production.symbol


def take_inventory(
    frame: list[Production], trees: Sequence[Tree], types: int, random: np.random.Generator
) -> Inventory:
    productions = list(dict.fromkeys(node.production for tree in trees for node in tree.nodes()))
    seen: dict[str, dict[str, int]] = {}
    for (slot, symbol), count in Counter(link for tree in trees for link in links(tree)).items():
        seen.setdefault(slot, {})[symbol] = count
    kinds = _argument_types(seen, types, random) if types else []
    return Inventory(frame, productions, seen, kinds)


def _argument_types(
    seen: dict[str, dict[str, int]], count: int, random: np.random.Generator
) -> list[ArgumentType]:
    """Fit P(symbol | slot) = sum of P(type | slot) P(symbol | type) by EM, to distinct links."""
    slots = list(seen)
    symbols = list(dict.fromkeys(symbol for fillers in seen.values() for symbol in fillers))
    linked = np.array([[symbol in seen[slot] for symbol in symbols] for slot in slots], float)
    of_slot = random.uniform(1, 2, (len(slots), count))
    of_type = random.uniform(1, 2, (count, len(symbols)))
    for _ in range(_ROUNDS):
        ratio = linked / (of_slot @ of_type + 1e-12)
        of_slot, of_type = of_slot * (ratio @ of_type.T), of_type * (of_slot.T @ ratio)
        of_slot /= of_slot.sum(1, keepdims=True)
        of_type /= of_type.sum(1, keepdims=True)
    return [
        ArgumentType(_above(slots, taking, _FAINT), _above(symbols, giving, _FAINT * giving.max()))
        for taking, giving in zip(of_slot.T, of_type, strict=True)
    ]


def _above(names: list[str], chances: Iterable[float], floor: float) -> dict[str, float]:
    return {name: float(p) for name, p in zip(names, chances, strict=True) if p > floor}
