"""Productions as context-free rules over words, for every target or for one.

A production hangs on one word, its anchor, which stands before, between or after its slots. One
with slots may also be silent. It skips the words that lie between its anchor and its slots.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

import numpy as np

from semgraft.parsers.synchronous.anchored.chart import (
    COLUMN,
    ONE,
    SHAPE,
    TWO,
    WORD,
    WORD_FIRST,
    WORD_LAST,
    Floats,
    Ints,
)
from semgraft.parsers.synchronous.anchored.productions import (
    TOP,
    Inventory,
    Production,
    Tree,
    occurrences,
    slot_key,
)
from semgraft.parsers.synchronous.pairs import Step, Tokens, slot_name

ROLES = BEFORE, BETWEEN, AFTER, SKIP, SILENT = range(5)
"""What a production does at a place. Its columns of weights are in this order."""
ANCHORS = (BEFORE, BETWEEN, AFTER)

MAX_SILENT = 2
"""How many silent productions may stand directly on top of one another."""

_TYPED_LINK = 1.0
"""What a link through a type scores before training, besides its probabilities."""


class Use(NamedTuple):
    """Marks the rule that starts a production."""

    production: int
    inverted: bool = False


class Expansion(NamedTuple):
    rules: Ints
    top: int
    bias_ids: Ints
    """`[rules, 2]`: the learned numbers that are added to each rule's `prior`. 0 is none."""
    prior: Floats
    uses: list[Use | None]
    pinned: Ints
    """`[pins, 2]`: further columns, each a copy of a column that holds at one place only."""


class Expander:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.number = {production: at for at, production in enumerate(inventory.productions)}
        self.margin = len(self.number) * len(ROLES)
        """The column of words that are skipped at either end of the sentence."""
        self.neutral = self.margin + 1
        """The last column, whose weight is always 1."""
        self.biases: dict[Hashable, int] = {None: 0}
        everything = range(len(self.number))
        slots = {
            (at, slot): everything
            for at, production in enumerate(inventory.productions)
            for slot in range(production.slots)
        }
        self.whole = _Builder(self, inventory.productions, {}).build(slots, everything)

    def only(self, tree: Tree, words: Tokens) -> Expansion:
        """The derivations of one tree. They have the same weights here as in the `whole`."""
        nodes: list[Tree] = []
        slots: dict[tuple[int, int], Sequence[int]] = {}

        def visit(node: Tree) -> int:
            at = len(nodes)
            nodes.append(node)
            for slot, child in enumerate(node.children):
                slots[at, slot] = [visit(child)]
            return at

        visit(tree)
        copies = {
            at: [range(start, start + len(name)) for start in occurrences(name, words)]
            for at, (_, _, name) in enumerate(nodes)
            if name
        }
        return _Builder(self, [node.production for node in nodes], copies).build(slots, [0])


class _Builder:
    """States are the productions themselves, or the nodes of one tree."""

    def __init__(
        self, expander: Expander, states: list[Production], copies: dict[int, list[range]]
    ) -> None:
        self.expander, self.states, self.copies = expander, states, copies
        self.nonterminals: dict[Hashable, int] = defaultdict(lambda: len(self.nonterminals))
        self.rows: list[tuple[int, int, int, int, int, int, int]] = []
        self.priors: list[float] = []
        self.uses: list[Use | None] = []
        self.pinned: list[tuple[int, int]] = []
        self.typed: set[Hashable] = set()

    def build(
        self, slots: Mapping[tuple[int, int], Sequence[int]], roots: Sequence[int]
    ) -> Expansion:
        for state, production in enumerate(self.states):
            (self._leaf, self._one_slot, self._two_slots)[production.slots](state)
        for level in range(MAX_SILENT + 1):
            self._fill("top", TOP, roots, level)
            for (state, slot), fillers in slots.items():
                self._fill((state, slot), slot_key(self.states[state], slot), fillers, level)
                if self.states[state].slots == 1 and level < MAX_SILENT:
                    head, child = ("state", state, level + 1), ("level", (state, 0), level)
                    self._start(ONE, state, SILENT, child, head=head)
        for state, slot in slots:
            self._pad(("slot", (state, slot)), self._column(state, SKIP))
        margin = self.expander.margin
        self._add(ONE, "opened", ("slot", "top"))
        self._add(WORD_FIRST, "opened", "opened", column=margin)
        self._add(ONE, "sentence", "opened")
        self._add(WORD_LAST, "sentence", "sentence", column=margin)
        return self._finish()

    def _finish(self) -> Expansion:
        rows = np.array(self.rows)
        order = np.argsort(rows[:, 0] == ONE, kind="stable")
        return Expansion(
            np.ascontiguousarray(rows[order, :5]),
            self.nonterminals["sentence"],
            rows[order, 5:],
            np.array(self.priors)[order],
            [self.uses[at] for at in order],
            np.array(self.pinned, dtype=np.int64).reshape(-1, 2),
        )

    def _leaf(self, state: int) -> None:
        """A copied name's first word has the role BEFORE, and its others AFTER."""
        if state in self.copies:
            for places in self.copies[state]:
                self._pin_name(state, places)
            return
        self._start(WORD, state, BEFORE)
        if not self.states[state].template:
            rest, column = ("name", state), self._column(state, AFTER)
            self._start(WORD_FIRST, state, BEFORE, rest)
            self._add(WORD, rest, column=column)
            self._add(WORD_FIRST, rest, rest, column=column)

    def _pin_name(self, state: int, places: range) -> None:
        use: Use | None = Use(self.expander.number[self.states[state]])
        head: Hashable = ("state", state, 0)
        for place in places:
            self.pinned.append((self._column(state, BEFORE if use else AFTER), place))
            column = self.expander.neutral + len(self.pinned)
            shape = WORD if place == places[-1] else WORD_FIRST
            self._add(shape, head, ("name", state, column), column=column, use=use)
            head, use = ("name", state, column), None

    def _one_slot(self, state: int) -> None:
        slot = ("slot", (state, 0))
        self._start(WORD_FIRST, state, BEFORE, ("padded left", slot))
        self._start(WORD_LAST, state, AFTER, ("padded right", slot))

    def _two_slots(self, state: int) -> None:
        for inverted in (False, True):
            first, last = ("slot", (state, int(inverted))), ("slot", (state, int(not inverted)))
            both, rest = ("both", first), ("anchor and", last)
            self._add(TWO, both, first, ("padded left", last))
            self._pad(both, self._column(state, SKIP))
            self._add(WORD_FIRST, rest, ("padded left", last), column=self._column(state, BETWEEN))
            self._start(TWO, state, None, ("padded right", first), rest, inverted=inverted)
            self._start(TWO, state, SILENT, first, ("padded left", last), inverted=inverted)
            self._start(WORD_FIRST, state, BEFORE, ("padded left", both), inverted=inverted)
            self._start(WORD_LAST, state, AFTER, ("padded right", both), inverted=inverted)

    def _pad(self, core: Hashable, column: int) -> None:
        for name, shape in (("padded left", WORD_FIRST), ("padded right", WORD_LAST)):
            self._add(ONE, (name, core), core)
            self._add(shape, (name, core), (name, core), column=column)

    def _fill(self, slot: Hashable, key: str, fillers: Sequence[int], level: int) -> None:
        """Link a slot to the fillers that have `level` silent productions on top."""
        inventory, head = self.expander.inventory, ("level", slot, level)
        fillers = [state for state in fillers if level == 0 or self.states[state].slots == 1]
        for state in fillers:
            filler = self.states[state]
            if filler.symbol in inventory.seen[key]:
                biases = ((key, filler.symbol), (key, filler))
                self._add(ONE, head, ("state", state, level), biases=biases)
        for number, kind in enumerate(inventory.types):
            members = tuple(s for s in fillers if self.states[s].symbol in kind.symbols)
            if key not in kind.slots or not members:
                continue
            name = ("type", number, level, members)
            if name not in self.typed:
                self.typed.add(name)
                for state in members:
                    symbol = self.states[state].symbol
                    prior = log(kind.symbols[symbol] / max(kind.symbols.values()))
                    child = ("state", state, level)
                    self._add(ONE, name, child, biases=((number, symbol), None), prior=prior)
            prior = log(kind.slots[key]) + _TYPED_LINK
            self._add(ONE, head, name, biases=((key, number), None), prior=prior)
        self._add(ONE, ("slot", slot), head)

    def _column(self, state: int, role: int) -> int:
        return self.expander.number[self.states[state]] * len(ROLES) + role

    def _start(
        self,
        shape: int,
        state: int,
        role: int | None,
        child: Hashable = None,
        second: Hashable = None,
        head: Hashable = None,
        inverted: bool = False,
    ) -> None:
        production = self.states[state]
        order = ((production, inverted, role), ("order", inverted))
        head, use = head or ("state", state, 0), Use(self.expander.number[production], inverted)
        column = None if role is None else self._column(state, role)
        biases = order if production.slots == 2 else (None, None)
        self._add(shape, head, child, second, column=column, biases=biases, use=use)

    def _add(
        self,
        shape: int,
        head: Hashable,
        child: Hashable = None,
        second: Hashable = None,
        *,
        column: int | None = None,
        biases: tuple[Hashable, Hashable] = (None, None),
        prior: float = 0.0,
        use: Use | None = None,
    ) -> None:
        names, ids = self.nonterminals, self.expander.biases
        column = self.expander.neutral if column is None else column
        first, other = (ids.setdefault(bias, len(ids)) for bias in biases)
        self.rows.append((shape, names[head], names[child], names[second], column, first, other))
        self.priors.append(prior)
        self.uses.append(use)


@dataclass
class Placed:
    """A production in a derivation, with the places of its anchor or of the name that it copies."""

    production: Production
    inverted: bool = False
    anchors: list[int] = field(default_factory=list)
    children: list[Placed] = field(default_factory=list)
    """In the order of their slots."""

    def tree(self, words: Tokens) -> Tree:
        copied = () if self.production.template else tuple(words[at] for at in self.anchors)
        return Tree(self.production, tuple(child.tree(words) for child in self.children), copied)

    def places(self) -> list[int]:
        return sorted(self.anchors + [at for child in self.children for at in child.places()])

    def step(self, words: Tokens) -> Step:
        parts = {at: words[at] for at in self.anchors}
        parts |= {child.places()[0]: slot_name(slot) for slot, child in enumerate(self.children)}
        source = tuple(parts[at] for at in sorted(parts))
        template = self.production.template
        target = tuple(part if isinstance(part, str) else slot_name(part) for part in template)
        places, fillers = self.places(), tuple(child.step(words) for child in self.children)
        return Step(source, target or source, words[places[0] : places[-1] + 1], fillers)


def place(expander: Expander, expansion: Expansion, steps: list[tuple[int, int]]) -> Placed:
    started: list[Placed] = []
    unfilled: list[Placed] = []
    for rule, at in steps:
        if use := expansion.uses[rule]:
            node = Placed(expander.inventory.productions[use.production], use.inverted)
            for parent in unfilled[-1:]:
                parent.children.insert(0 if parent.inverted else len(parent.children), node)
                if len(parent.children) == parent.production.slots:
                    unfilled.pop()
            started.append(node)
            if node.production.slots:
                unfilled.append(node)
        shape, column = expansion.rules[rule, SHAPE], expansion.rules[rule, COLUMN]
        role = column % len(ROLES) if column < expander.margin else None
        if shape not in (ONE, TWO) and role != SKIP and column != expander.margin:
            # An anchor between two slots is read when the first slot's productions are done.
            (unfilled[-1] if role == BETWEEN else started[-1]).anchors.append(at)
    return started[0]
