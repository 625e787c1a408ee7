"""A grammar's productions, and which of them may fill each slot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from semgraft.parsers.synchronous.anchored.productions import Production, Tree

TOP = ""
"""The slot that the whole target fills."""

_ROUNDS = 100
_FAINT = 0.02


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
    return Inventory(
        frame, productions, seen, _argument_types(seen, types, random) if types else []
    )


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
        ArgumentType(
            {slot: float(p) for slot, p in zip(slots, taking, strict=True) if p > _FAINT},
            {
                s: float(p)
                for s, p in zip(symbols, giving, strict=True)
                if p > _FAINT * giving.max()
            },
        )
        for taking, giving in zip(of_slot.T, of_type, strict=True)
    ]
