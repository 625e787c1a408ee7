"""Each decoder against enumeration, with its class defined in another way than it decodes."""

import itertools
from functools import cache

import numpy as np
import pytest

from semgraft import datasets
from semgraft.decoding.charts import best_mh4, best_projective
from semgraft.decoding.forest import Forest
from semgraft.decoding.trees import CLASSES, best_tree, best_unrestricted, expresses, is_projective


def ancestors(heads, word):
    found = [word]
    while heads[found[-1]] not in found:
        found.append(heads[found[-1]])
    return found


def is_tree(heads):
    roots = [word for word, head in enumerate(heads) if word == head]
    return len(roots) == 1 and all(roots[0] in ancestors(heads, word) for word in heads)


def has_no_gap(heads):
    words = range(len(heads))
    phrases = [[word for word in words if top in ancestors(heads, word)] for top in words]
    return all(phrase[-1] - phrase[0] + 1 == len(phrase) for phrase in phrases)


def is_deduced(heads):
    """MH4 by its two rules, searched from the goal back. The margins are -1 and the length."""

    @cache
    def holds(item):
        if len(item) == 2 and item[1] == item[0] + 1:
            return True
        if any(holds(item[: at + 1]) and holds(item[at:]) for at in range(1, len(item) - 1)):
            return True
        goal = item == (-1, len(heads))
        return len(item) < 4 and any(
            holds(tuple(sorted((*item, word))))
            for word in range(item[0] + 1, item[-1])
            if word not in item and (heads[word] == word if goal else heads[word] in item)
        )

    return holds((-1, len(heads)))


@cache
def all_trees(size, kind):
    if kind == "unrestricted":
        return list(filter(is_tree, itertools.product(range(size), repeat=size)))
    member = has_no_gap if kind == "projective" else is_deduced
    return list(filter(member, all_trees(size, "unrestricted")))


PLAIN = {"projective": best_projective, "mh4": best_mh4, "unrestricted": best_unrestricted}


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("size", range(1, 7))
def test_the_best_tree_is_the_best_of_its_whole_class(size, kind):
    trees, words, rng = all_trees(size, kind), np.arange(size), np.random.default_rng(size)
    table, members = np.array(trees), set(trees)
    for trial in range(150):
        # Whole numbers give ties, and a heavy diagonal tempts with several roots.
        scores = rng.normal(size=(size, size)) * 2 + trial % 3 * np.eye(size)
        scores = scores.round() if trial % 2 else scores
        for heads in (best_tree(scores, kind), PLAIN[kind](scores)):
            assert tuple(heads) in members
            assert scores[words, heads].sum() == pytest.approx(scores[words, table].sum(1).max())


def test_each_class_holds_more_than_the_one_before():
    projective, mild, everything = (set(all_trees(6, kind)) for kind in CLASSES)
    assert projective < mild < everything and len(everything) == 6**5
    for tree in everything:
        assert is_projective(np.array(tree)) == (tree in projective)
        assert expresses(np.array(tree), "mh4") == (tree in mild)


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("value", [-np.inf, np.nan, 0.0])
def test_scores_that_say_nothing_still_give_a_tree(kind, value):
    assert is_tree(best_tree(np.full((9, 9), value), kind).tolist())


@pytest.mark.parametrize("attached_heads", [False, True])
def test_a_projective_forest_reaches_the_projective_trees_and_no_other(attached_heads):
    def follow(picks):
        forest = Forest(np.array([5]), np.array([0]), attached_heads, projective=True)
        for pick in picks:
            forest.attach(np.array([pick]))
        return forest

    sequences = [()]
    for _ in range(4):
        choices = [len(follow(sequence).head) for sequence in sequences]
        assert all(choices)
        sequences = [(*s, k) for s, n in zip(sequences, choices, strict=True) for k in range(n)]
    parents = (follow(sequence).parent for sequence in sequences)
    reached = {tuple(np.where(found < 0, np.arange(5), found)) for found in parents}
    assert reached == set(all_trees(5, "projective"))


def test_real_latin_trees_are_classed_as_the_definitions_say(real_data):
    crossing = 0
    for graph in datasets.load("circse:dev"):
        above = {edge.target: edge.source for edge in graph.edges}
        heads = [above.get(node.id, node.id) - 1 for node in graph.nodes]
        expected = [has_no_gap(heads), is_deduced(heads), True]
        assert [expresses(np.array(heads), kind) for kind in CLASSES] == expected
        crossing += not expected[0]
    assert crossing > 20
