"""A sentence without its content words, and its rules once function words are placed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from semgraft.parsers.grammar.rules import HEAD, Rule, Side, Slot
from semgraft.parsers.grammar.trees import ROOT, Tree, ancestors
from semgraft.parsers.grammar.uses import Use


class Policy(NamedTuple):
    """The lowest or highest node of a type on one side of the path."""

    side: Side
    type: str
    highest: bool


Policies = dict[str, Policy | None]
"""With no policy, a word belongs to the path's top: the lowest head above both neighbours."""


class Run(NamedTuple):
    """Function words in a row, and the path between the content words around them."""

    positions: list[int]
    path: list[int]
    top: int
    """The place in `path` of its highest node."""


class Skeleton:
    """What all sentences with one tree and the same function words have in common."""

    def __init__(self, tree: Tree, function_words: dict[int, str]) -> None:
        self.tree, self.function_words = tree, function_words
        self._fixed: dict[int, list[tuple[int, str | Slot]]] = {node: [] for node in tree}
        for node, head in tree.items():
            if node != ROOT:
                self._fixed[node].append((node, HEAD))
                self._fixed[head.parent].append((node, head.slot))
        self.runs: list[Run] = []
        for at in function_words:
            if at - 1 in function_words:
                self.runs[-1].positions.append(at)
            else:
                self.runs.append(self._run_from(at))

    def _run_from(self, start: int) -> Run:
        end = start
        while end in self.function_words:
            end += 1
        left, right = (
            ancestors(self.tree, n if n in self.tree else ROOT) for n in (start - 1, end)
        )
        while len(left) > 1 and len(right) > 1 and left[-2] == right[-2]:
            left.pop()
            right.pop()
        return Run([start], left + right[-2::-1], len(left) - 1)

    def owners(self, policies: Policies) -> dict[int, int]:
        owners: dict[int, int] = {}
        for run in self.runs:
            places = [
                self._place(run, policies.get(self.function_words[at])) for at in run.positions
            ]
            # A word that belongs to one side takes along the words between it and that side.
            for at in range(1, len(places)):
                if places[at - 1] > run.top:
                    places[at] = max(places[at], places[at - 1])
            for at in range(len(places) - 1, 0, -1):
                places[at - 1] = min(places[at - 1], places[at])
            owners.update(zip(run.positions, (run.path[place] for place in places), strict=True))
        return owners

    def places(self, word: str, policy: Policy | None) -> list[int]:
        """Where on its path a policy puts each use of a word."""
        runs = [r for r in self.runs for at in r.positions if self.function_words[at] == word]
        return [self._place(run, policy) for run in runs]

    def _place(self, run: Run, policy: Policy | None) -> int:
        if policy is None:
            return run.top
        upwards = range(run.top) if policy.side == "left" else range(len(run.path) - 1, run.top, -1)
        for place in reversed(upwards) if policy.highest else upwards:
            if self.tree[run.path[place]].type == policy.type:
                return place
        return run.top

    def use(self, node: int, owners: dict[int, int]) -> Use:
        owned = [(at, self.function_words[at]) for at, owner in owners.items() if owner == node]
        symbols = tuple([symbol for _, symbol in sorted(self._fixed[node] + owned)])
        head = self.tree[node]
        return Use(
            Rule(head.type, head.head_class, head.properties, symbols), head.gap, head.controlled
        )

    def uses(self, owners: dict[int, int]) -> dict[int, Use]:
        return {node: self.use(node, owners) for node in self.tree}

    def moves(self, owners: dict[int, int]) -> Iterator[tuple[int, int]]:
        """Each function word with each other owner that keeps phrases in one piece."""
        for positions, path, _ in self.runs:
            places = [0, *(path.index(owners[at]) for at in positions), len(path) - 1]
            for number, at in enumerate(positions):
                for owner in path[places[number] : places[number + 2] + 1]:
                    if owner != owners[at]:
                        yield at, owner
