"""Trees that know no syntax, over the same words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from semgraft.lm.scratch.settings import TreeControl
from semgraft.lm.scratch.trees import ROOT, WordTree


def controlled(trees: Sequence[WordTree], control: TreeControl, seed: int) -> list[WordTree]:
    if control == "none":
        return list(trees)
    if control == "shuffled":
        return _shuffled(trees, np.random.default_rng(seed))
    return [_unlabelled(tree, _fixed_heads(len(tree.sizes), control)) for tree in trees]


def _fixed_heads(words: int, control: TreeControl) -> list[int]:
    if control == "left":
        return [*range(1, words), ROOT]
    return [ROOT, *range(words - 1)] if control == "right" else [ROOT] * words


def _shuffled(trees: Sequence[WordTree], rng: np.random.Generator) -> list[WordTree]:
    """Each sentence gets the tree of another with as many words, or else a random one."""
    alike: dict[int, list[int]] = defaultdict(list)
    for number in rng.permutation(len(trees)).tolist():
        alike[len(trees[number].sizes)].append(number)
    shuffled = list(trees)
    for words, numbers in alike.items():
        for own, other in zip(numbers, [*numbers[1:], numbers[0]], strict=True):
            if own == other:
                shuffled[own] = _unlabelled(trees[own], _random_heads(words, rng))
            else:
                shuffled[own] = WordTree(trees[own].sizes, trees[other].heads, trees[other].labels)
    return shuffled


def _random_heads(words: int, rng: np.random.Generator) -> list[int]:
    heads, free = [ROOT] * words, list(range(words))
    while len(free) > 1:
        left, side = int(rng.integers(len(free) - 1)), int(rng.integers(2))
        heads[free[left + side]] = free[left + 1 - side]
        del free[left + side]
    return heads


def _unlabelled(tree: WordTree, heads: list[int]) -> WordTree:
    return WordTree(tree.sizes, heads, [""] * len(heads))
