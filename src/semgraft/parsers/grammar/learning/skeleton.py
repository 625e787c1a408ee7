"""A sentence without its content words, and its rules once function words are placed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from semgraft.parsers.grammar.learning.mentions import ROOT
from semgraft.parsers.grammar.learning.rows import Row
from semgraft.parsers.grammar.learning.trees import Tree, ancestors
from semgraft.parsers.grammar.learning.uses import Piece, Use
from semgraft.parsers.grammar.rules import HEAD, Absence, Rule, Side, Slot


class Policy(NamedTuple):
    """On one side of the path, the lowest or highest node of a type, or the head of a role."""

    side: Side
    name: str
    choice: Literal["lowest", "highest", "role"]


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

    def __init__(self, tree: Tree, function_words: dict[int, str], rows: list[Row]) -> None:
        self.tree, self.function_words, self.rows = tree, function_words, rows
        self._fixed: dict[int, list[tuple[int, str | Slot]]] = {node: [] for node in tree}
        self._pieces: dict[int, list[tuple[int, Side, Slot | None]]] = {}
        for node, head in tree.items():
            if head.far is not None:
                far, between = head.far
                side: Side = "left" if far < node else "right"
                self._pieces.setdefault(node, []).append((between, side, None))
                self._pieces.setdefault(head.parent, []).append((far, side, head.slot))
            if node != ROOT:
                self._fixed[node].append((node, HEAD))
                self._fixed[head.parent].append((node, head.slot))
        self.runs: list[Run] = []
        for at in function_words:
            if at - 1 in function_words:
                self.runs[-1].positions.append(at)
            else:
                self.runs.append(self._run_from(at))

    @cached_property
    def features(self) -> dict[int, Counter[Hashable]]:
        """For each node, how many rows give it each wordless node and its set of properties."""
        rows = self.rows
        found = {
            at: Counter[Hashable]({node.properties: len(rows)})
            for at, node in rows[0].gold.nodes.items()
        }
        for row in rows:
            for at, node in row.gold.nodes.items() if row.additions else ():
                found[at].update({*row.additions.get(node.id, ())})
        return found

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
                self._place(run, at, policies.get(self.function_words[at])) for at in run.positions
            ]
            # A word that belongs to one side takes along the words between it and that side.
            for at in range(1, len(places)):
                if places[at - 1] > run.top:
                    places[at] = max(places[at], places[at - 1])
            for at in range(len(places) - 1, 0, -1):
                places[at - 1] = min(places[at - 1], places[at])
            owners.update(zip(run.positions, (run.path[place] for place in places), strict=True))
        return owners

    def places(self, word: str, policy: Policy | None) -> list[tuple[int, bool]]:
        """The owner that a policy gives each use of a word, and whether that is a neighbour."""
        owners = [
            (run.path[self._place(run, at, policy)], run.path)
            for run in self.runs
            for at in run.positions
            if self.function_words[at] == word
        ]
        return [(owner, owner in (path[0], path[-1])) for owner, path in owners]

    def _place(self, run: Run, at: int, policy: Policy | None) -> int:
        if policy is None:
            return run.top
        side, name, choice = policy
        step, tree, path = 1 if side == "left" else -1, self.tree, run.path
        upwards = range(0 if side == "left" else len(path) - 1, run.top, step)
        if choice != "role":
            found = [place for place in upwards if tree[path[place]].type == name]
            return found[-(choice == "highest")] if found else run.top
        # Of two copies of a marker, the inner one closes the lower phrase.
        word, inner = self.function_words[at], [p for p in run.positions if step * (at - p) > 0]
        found = [place + step for place in upwards if tree[path[place]].slot.role == name]
        return [*found, run.top][
            min(len(found), [*map(self.function_words.get, inner)].count(word))
        ]

    def use(self, node: int, owners: dict[int, int]) -> Use:
        owned = [(at, self.function_words[at]) for at, owner in owners.items() if owner == node]
        placed, head = sorted(self._fixed[node] + owned), self.tree[node]
        rule = Rule(head.type, head.head_class, head.properties, tuple([s for _, s in placed]))
        if not (head.gap or head.controlled or self._pieces):
            return Use(rule)
        missing: list[tuple[Absence, Slot]] = [("gap", head.gap)] if head.gap else []
        missing += [("control", slot) for slot in head.controlled]
        pieces = [
            Piece(sum(at < position for at, _ in placed), side, slot)
            for position, side, slot in self._pieces.get(node, ())
        ]
        return Use(rule, tuple(missing), tuple(pieces))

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
