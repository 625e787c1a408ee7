"""Reading productions and their words off a derivation by context-free rules."""

from __future__ import annotations

from dataclasses import dataclass, field

from semgraft.parsers.synchronous.anchored.chart import COLUMN, ONE, SHAPE, TWO
from semgraft.parsers.synchronous.anchored.expansion import (
    BETWEEN,
    ROLES,
    SKIP,
    Expander,
    Expansion,
)
from semgraft.parsers.synchronous.anchored.productions import Production, Tree
from semgraft.parsers.synchronous.pairs import Step, Tokens, slot_name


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
