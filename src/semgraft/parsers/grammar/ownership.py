"""Which head each function word belongs to: the choice that describes the corpus most briefly.

A function word stands between two content words, and may belong to any node on the tree's path
from one to the other. Each word first gets one policy for all its uses. Then single uses move
where that explains them by commoner rules, as with a marker that a gap leaves behind.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from semgraft.parsers.grammar.rules import HEAD, Rule, Side, Slot
from semgraft.parsers.grammar.trees import ROOT, Tree, ancestors
from semgraft.parsers.grammar.uses import Inventory, Use

_SAMPLE = 120
_SAMPLE_FOR_EACH_WORD = 30
_ROUNDS = 4
_BITS_FOR_A_SYMBOL = 6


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


def assign_function_words(skeletons: Sequence[Skeleton], learn: bool) -> list[dict[int, Use]]:
    """The use of a rule at each node of each skeleton."""
    policies = _learn_policies(skeletons) if learn else {}
    owners = [skeleton.owners(policies) for skeleton in skeletons]
    uses = [skeleton.uses(owned) for skeleton, owned in zip(skeletons, owners, strict=True)]
    if learn:
        inventory = Inventory(Counter(use for found in uses for use in found.values()))
        for skeleton, owned, found in zip(skeletons, owners, uses, strict=True):
            if any(use.missing for use in found.values()):
                _move_single_words(skeleton, owned, found, inventory)
    return uses


def description_length(uses: Counter[Use]) -> float:
    """Bits to write down the rules, and then which rule each phrase of the corpus uses."""
    counts, totals = Inventory(uses).counts, Counter[str]()
    for rule, count in counts.items():
        totals[rule.type] += count
    return math.fsum(
        _BITS_FOR_A_SYMBOL * (len(rule.symbols) + 1) + count * math.log2(totals[rule.type] / count)
        for rule, count in counts.items()
    )


def _learn_policies(skeletons: Sequence[Skeleton]) -> Policies:
    """Improve one word's policy at a time, on a sample that holds every word."""
    holding: dict[str, list[Skeleton]] = {}
    for skeleton in skeletons:
        for word in dict.fromkeys(skeleton.function_words.values()):
            holding.setdefault(word, []).append(skeleton)
    sample = _spread(skeletons, _SAMPLE)
    sample += [s for found in holding.values() for s in _spread(found, _SAMPLE_FOR_EACH_WORD)]
    owners = {skeleton: skeleton.owners({}) for skeleton in sample}
    uses = {skeleton: skeleton.uses(owned) for skeleton, owned in owners.items()}
    counts = Counter(use for found in uses.values() for use in found.values())
    types = dict.fromkeys(head.type for s in owners for head in s.tree.values() if head.type)
    sides: tuple[Side, Side] = ("left", "right")
    options = [None, *(Policy(s, t, h) for h in (False, True) for t in types for s in sides)]
    policies: Policies = {}
    for _ in range(_ROUNDS):
        before = dict(policies)
        for word in sorted(holding, key=lambda word: -len(holding[word])):
            affected = [s for s in owners if word in s.function_words.values()]
            shortest = description_length(counts)
            for option in options:
                trial = policies | {word: option}
                moved = {s: new for s in affected if (new := s.owners(trial)) != owners[s]}
                changed = {s: s.uses(new) for s, new in moved.items()}
                recount = counts.copy()
                recount.subtract(use for s in changed for use in uses[s].values())
                recount.update(use for found in changed.values() for use in found.values())
                if moved and (length := description_length(recount)) < shortest - 1e-6:
                    shortest, policies, counts = length, trial, recount
                    owners |= moved
                    uses |= changed
        if policies == before:
            break
    return policies


def _spread(items: Sequence[Skeleton], count: int) -> list[Skeleton]:
    return list(items[:: max(1, len(items) // count)])


def _move_single_words(
    skeleton: Skeleton, owners: dict[int, int], uses: dict[int, Use], inventory: Inventory
) -> None:
    def support(found: dict[int, Use]) -> int:
        return math.prod(inventory.counts[inventory.source(use)[0]] for use in found.values())

    improved = True
    while improved:
        improved = False
        for at, owner in skeleton.moves(owners):
            if not uses[owner].missing and not uses[owners[at]].missing:
                continue
            trial = owners | {at: owner}
            changed = {node: skeleton.use(node, trial) for node in (owner, owners[at])}
            if support(changed) > support({node: uses[node] for node in changed}):
                owners[at] = owner
                uses |= changed
                improved = True
                break
