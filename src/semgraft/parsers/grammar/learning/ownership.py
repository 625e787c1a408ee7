"""Which head each function word belongs to: the choice that describes the corpus most briefly.

A function word stands between two content words, and may belong to any node on the tree's path
from one to the other. Each word first gets one policy for all its uses. Then single uses move
where that explains them by commoner rules, as with a marker that a gap leaves behind.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import get_args

from semgraft.parsers.grammar.learning.skeleton import Policies, Policy, Skeleton
from semgraft.parsers.grammar.learning.uses import Inventory, Use
from semgraft.parsers.grammar.rules import Side

_SAMPLE = 60
_SAMPLE_FOR_EACH_WORD = 12
_PREDICTS = 0.88
_TELLING = 0.7
"""A feature that more of a class has goes with any word."""
_ROUNDS = 4
_BITS_FOR_A_SYMBOL = 6


def assign_function_words(skeletons: Sequence[Skeleton], learn: bool) -> list[dict[int, Use]]:
    """The use of a rule at each node of each skeleton."""
    policies = _PolicySearch(skeletons).run() if learn else {}
    owners = [skeleton.owners(policies) for skeleton in skeletons]
    uses = [skeleton.uses(owned) for skeleton, owned in zip(skeletons, owners, strict=True)]
    if learn:
        inventory = Inventory(Counter(use for found in uses for use in found.values()))
        for skeleton, owned, found in zip(skeletons, owners, uses, strict=True):
            if any(use.missing or use.pieces for use in found.values()):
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


class _PolicySearch:
    """Improves one word's policy at a time, on a sample that holds every word."""

    def __init__(self, skeletons: Sequence[Skeleton]) -> None:
        holding = _by_word(skeletons)
        sample = _spread(skeletons, _SAMPLE)
        sample += [s for found in holding.values() for s in _spread(found, _SAMPLE_FOR_EACH_WORD)]
        self.holding = _by_word(list(dict.fromkeys(sample)))
        self.options = {word: self._options(word) for word in self.holding}
        self.policies: Policies = {}
        self._place_features()
        self.owners = {skeleton: skeleton.owners(self.policies) for skeleton in sample}
        self.uses = {skeleton: skeleton.uses(owned) for skeleton, owned in self.owners.items()}
        self.counts = Counter(use for found in self.uses.values() for use in found.values())
        self.length = description_length(self.counts)

    def run(self) -> Policies:
        words = sorted(self.holding, key=lambda word: -len(self.holding[word]))
        settled = 0
        for word in words * _ROUNDS:
            improved = [self._try(word, option) for option in self.options[word]]
            settled = 1 if any(improved) else settled + 1
            if settled == len(words):
                break
        return self.policies

    def _place_features(self) -> None:
        """A word that predicts a feature of its neighbour, as an article does, belongs to that.

        Moving one word at a time would not find this where articles also show case.
        """
        nodes, having = Counter[str](), Counter[tuple[str, Hashable]]()
        for skeleton in dict.fromkeys(s for found in self.holding.values() for s in found):
            for node, features in skeleton.features.items():
                nodes[skeleton.tree[node].head_class] += 1
                having.update((skeleton.tree[node].head_class, each) for each in features)
        for word, skeletons in self.holding.items():
            merits = {}
            for option in self.options[word]:
                owners = [(s, *place) for s in skeletons for place in s.places(word, option)]
                shown = Counter(
                    (s.tree[node].head_class, feature)
                    for s, node, _ in owners
                    for feature in s.features.get(node, ())
                )
                telling = [n for key, n in shown.items() if having[key] < _TELLING * nodes[key[0]]]
                if 2 * sum(is_beside for *_, is_beside in owners) >= len(owners):
                    merits[option] = max(telling, default=0) / (len(owners) + 1)
            if max(merits.values(), default=0) >= _PREDICTS:
                self.policies[word] = max(merits, key=merits.__getitem__)
                self.options[word] = []

    def _options(self, word: str) -> list[Policy | None]:
        """One policy for each different way of placing this word."""
        skeletons, sides = self.holding[word], get_args(Side)
        heads = [head for skeleton in skeletons for head in skeleton.tree.values() if head.type]
        types, roles = dict.fromkeys(h.type for h in heads), Counter(h.slot.role for h in heads)
        policies = [Policy(side, type, "lowest") for type in types for side in sides]
        policies += [policy._replace(choice="highest") for policy in policies]
        # A role's marker is in no more sentences than the role.
        marked = [role for role, count in roles.items() if role and 2 * count > len(skeletons)]
        policies += [Policy(side, role, "role") for role in marked for side in sides]
        distinct: dict[Hashable, Policy | None] = {}
        for option in [None, *policies]:
            places = (place for skeleton in skeletons for place in skeleton.places(word, option))
            distinct.setdefault(tuple(places), option)
        return list(distinct.values())

    def _try(self, word: str, option: Policy | None) -> bool:
        if option == self.policies.get(word):
            return False
        policies, counts = self.policies | {word: option}, self.counts.copy()
        owners = {skeleton: skeleton.owners(policies) for skeleton in self.holding[word]}
        changed = {}
        for skeleton, new in owners.items():
            moved = {node for _, node in new.items() ^ self.owners[skeleton].items()}
            changed[skeleton] = {node: skeleton.use(node, new) for node in sorted(moved)}
        counts.subtract(Counter(self.uses[s][node] for s, uses in changed.items() for node in uses))
        counts.update(use for uses in changed.values() for use in uses.values())
        if (length := description_length(counts)) > self.length - 1e-6:
            return False
        self.policies, self.counts, self.length = policies, +counts, length
        self.owners |= owners
        for skeleton, uses in changed.items():
            self.uses[skeleton] |= uses
        return True


def _by_word(skeletons: Sequence[Skeleton]) -> dict[str, list[Skeleton]]:
    holding: dict[str, list[Skeleton]] = {}
    for skeleton in skeletons:
        for word in dict.fromkeys(skeleton.function_words.values()):
            holding.setdefault(word, []).append(skeleton)
    return holding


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
            if not any(uses[node].missing or uses[node].pieces for node in (owner, owners[at])):
                continue
            trial = owners | {at: owner}
            changed = {node: skeleton.use(node, trial) for node in (owner, owners[at])}
            if support(changed) > support({node: uses[node] for node in changed}):
                owners[at] = owner
                uses |= changed
                improved = True
                break
