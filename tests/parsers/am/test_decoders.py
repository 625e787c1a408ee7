"""The decoders against every tree there is, as judged by the algebra itself."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from semgraft.algebra import Constant, Operation, Step, Type, is_well_typed
from semgraft.graph import Node
from semgraft.parsers.am.decoding import decode
from semgraft.parsers.am.signature import IGNORED, ROOTED, Scores, Signature

TYPES = [
    Type(),
    *map(Type.of, ({"s": []}, {"s": [], "o": []}, {"o": ["s"]}, {"m": []}, {"m": [], "s": []})),
]
SIGNATURE = Signature(TYPES, [Operation("APP", "s"), Operation("APP", "o"), Operation("MOD", "m")])
CONSTANTS = [Constant(own, (Node(0),)) for own in TYPES]
COST = 0.7


def random_scores(size, seed, types_kept=None):
    rng = np.random.default_rng([size, seed])
    types = rng.normal(0, 2, (size, len(TYPES))).astype(np.float32)
    if types_kept:
        types[rng.random(types.shape).argsort(1) >= types_kept] = -np.inf
    arcs = rng.normal(0, 2, (size, size, len(SIGNATURE.operations))).astype(np.float32)
    arcs[:, :, IGNORED] = np.where(rng.random(size) < 0.3, arcs[:, :, IGNORED], -np.inf)
    return Scores(types, arcs)


def tree_of(types, heads, operations):
    return tuple(
        Step()
        if operation == IGNORED
        else Step(CONSTANTS[own], SIGNATURE.operations[operation], None if head == at else head)
        for at, (own, head, operation) in enumerate(zip(types, heads, operations, strict=True))
    )


def crossings(heads, operations):
    arcs = [
        sorted((at, -1 if operation == ROOTED else head))
        for at, (head, operation) in enumerate(zip(heads, operations, strict=True))
    ]
    return sum(a < c < b < d or c < a < d < b for (a, b), (c, d) in combinations(arcs, 2))


def total(scores, types, heads, operations):
    words = np.arange(len(scores.types))
    constants = np.where(np.equal(operations, IGNORED), 0, scores.types[words, types])
    return constants.sum(-1) + scores.arcs[words, heads, operations].sum(-1)


@cache
def all_trees(size):
    """Every well-typed tree. To be quick, only a head's own sources are tried for `APP`."""
    found = []
    for heads in product(range(size), repeat=size):
        if any(heads[heads[heads[heads[at]]]] != heads[heads[heads[at]]] for at in range(size)):
            continue
        choices = [(IGNORED, ROOTED) if head == at else (2, 3, 4) for at, head in enumerate(heads)]
        for operations in product(*choices):
            ignored = {at for at in range(size) if operations[at] == IGNORED}
            if operations.count(ROOTED) != 1 or sum(h in ignored for h in heads) > len(ignored):
                continue
            named = [SIGNATURE.operations[operation] for operation in operations]
            options = [[0] if at in ignored else fitting(named, heads, at) for at in range(size)]
            found += [
                (types, heads, operations)
                for types in product(*options)
                if is_well_typed(tree_of(types, heads, operations))
            ]
    return np.array(found), np.array([crossings(*tree[1:]) for tree in found])


def fitting(operations, heads, word):
    filled = [
        x.source for x, h in zip(operations, heads, strict=True) if h == word and x.kind == "APP"
    ]
    return [
        at
        for at, own in enumerate(TYPES)
        if own.without(filled) is not None
        and ("m" in own.sources) == (operations[word].kind == "MOD")
    ]


@pytest.mark.parametrize(
    ("size", "further"), [(1, COST), (2, COST), (3, COST), (4, COST), (4, 0.0)]
)
def test_both_decoders_equal_brute_force(size, further):
    def cost(pairs):
        return COST * np.minimum(pairs, 1) + further * np.maximum(pairs - 1, 0)

    trees, crossed = all_trees(size)
    outcomes = set()
    for seed in range(150):
        scores = random_scores(size, seed, [None, 2, 3][seed % 3])
        totals = total(scores, *trees.transpose(1, 0, 2))
        bests = totals[crossed == 0].max(), (totals - cost(crossed)).max()
        for decoder, best in zip(("projective", "crossing"), bests, strict=True):
            found = decode(SIGNATURE, scores, decoder, (COST, further))
            if best == -np.inf:
                assert found.startswith("it has no well-typed tree")
                outcomes.add("none")
            else:
                own = total(scores, *found[1:]) - cost(crossings(*found[2:]))
                assert [own, found.score] == pytest.approx([best, best], abs=2e-3)
                assert is_well_typed(tree_of(*found[1:]))
                outcomes.add("crossing" if crossings(*found[2:]) else "projective")
    assert outcomes == {"none", "projective", *["crossing"] * (size > 2)}


@pytest.mark.parametrize("size", [6, 9, 14, 30])
def test_longer_trees_are_well_typed_and_crossing_never_loses(size):
    for seed in range(10):
        scores = random_scores(size, seed)
        plain = decode(SIGNATURE, scores, "projective")
        free = decode(SIGNATURE, scores, "crossing", (COST, COST), steps=3000)
        for found in (plain, free):
            own = total(scores, *found[1:]) - COST * crossings(*found[2:])
            assert is_well_typed(tree_of(*found[1:])) and own == pytest.approx(
                found.score, abs=0.01
            )
        assert not crossings(*plain[2:]) and free.score >= plain.score


def test_both_limits_end_the_search_with_a_reason():
    scores = random_scores(40, 0)
    assert "time limit of 1e-09 seconds" in decode(SIGNATURE, scores, "projective", seconds=1e-9)
    # Each word of the first half must have its twin in the second as its head, so all trees cross.
    scores.arcs[:, :, IGNORED] = -np.inf
    scores.arcs[:20][np.arange(20)[:, None] + 20 != np.arange(40)] = -np.inf
    assert "limit of 5 steps" in decode(SIGNATURE, scores, "crossing", steps=5)
