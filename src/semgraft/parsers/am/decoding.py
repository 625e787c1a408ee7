"""The best well-typed tree of any shape, less a cost for each two arcs that cross.

The problem is NP-complete. Branch and bound gives each word in turn its head, and starts with the
best projective tree to beat. The bound lets every word pick its use and its arc alone, at prices
that make a source as much asked for as it is offered. If the steps last, the result is exact.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.decoding import compiled
from semgraft.parsers.am import Decoder
from semgraft.parsers.am.projective import best_projective
from semgraft.parsers.am.signature import IGNORED, ROOTED, Found, Ints, Scores, Signature

_PRICE_ROUNDS = 40
_FIRST_SLACK = 4.0
_TIE = 1e-3

Values = NDArray[np.float64]
Costs = tuple[float, float]
"""Of the first two arcs that cross, and of each further two."""


class _Problem(NamedTuple):
    uses: Values
    """`[words, uses]`."""
    arcs: Values
    """`[dependents, heads, links]`."""
    use_term: Ints
    link_term: Ints
    link_operation: Ints
    takes: NDArray[np.bool_]
    needs: NDArray[np.bool_]


def decode(
    signature: Signature,
    scores: Scores,
    decoder: Decoder,
    costs: Costs = (0.0, 0.0),
    steps: int = 10**9,
    seconds: float = np.inf,
) -> Found | str:
    """The best tree, or why there is none. `steps` bounds the search for crossing arcs."""
    try:
        found = best_projective(signature, scores, seconds)
    except TimeoutError:
        return f"the search passed its time limit of {seconds:g} seconds; split the sentence"
    if decoder == "projective":
        return found or "it has no well-typed tree without crossing arcs"
    found, complete = _improve(signature, scores, found, costs, steps)
    if found or complete:
        return found or "it has no well-typed tree"
    return f"the search found no well-typed tree within its limit of {steps:,} steps"


def _improve(
    signature: Signature, scores: Scores, projective: Found | None, costs: Costs, steps: int
) -> tuple[Found | None, bool]:
    """The best tree found, and whether it is known to be the best of all."""
    size, links = len(scores.types), signature.link_operation
    uses = np.ascontiguousarray(scores.types[:, signature.use_type], np.float64)
    uses[:, 0] = 0
    arcs = np.ascontiguousarray(scores.arcs[:, :, links], np.float64)
    alone = np.eye(size, dtype=bool)[:, :, None]
    arcs[alone != (links <= ROOTED)] = -np.inf
    tables = signature.use_term, signature.link_term, links, signature.takes, signature.needs
    problem = _Problem(uses, arcs, *tables)
    to_beat = -np.inf if projective is None else projective.score + _TIE
    # A tree that is better than the best projective one has a crossing.
    bound = _set_prices(problem, to_beat + costs[0]) - costs[0]
    if bound <= to_beat:
        return projective, True

    endings = signature.use_term[:, None] == signature.link_term
    promise = arcs + np.where(endings, uses[:, :, None], -np.inf).max(1)[:, None]
    promise = promise.reshape(size, -1)
    order = np.argsort(-promise, 1, kind="stable")
    lowest = np.where(promise > -np.inf, promise, np.inf).min(1).sum()
    entering = np.where(endings, arcs.max(1)[:, None], -np.inf).max(2)
    best, slack, tree = projective, _FIRST_SLACK, np.empty((3, size), np.int64)
    while True:
        # Good trees lie near the bound, so the search looks there first.
        floor = max(to_beat, bound - slack if bound - slack > lowest else -np.inf)
        score, steps = _search(problem, promise, order, entering, costs, floor, steps, tree)
        if score > floor:
            best = Found(score, signature.use_type[tree[0]], tree[1].copy(), links[tree[2]])
        if score > floor or floor == to_beat or steps <= 0:
            return best, steps > 0
        slack *= 2


@compiled
def _set_prices(problem: _Problem, target: float) -> float:
    """Lower the bound by subgradient steps, and return it.

    A price moves score from the arcs that fill a source to the uses that need it, which changes
    no well-typed tree's score. The last row of prices is for the one root.
    """
    uses, arcs, use_term, link_term, link_operation, _, needs = problem
    size, operations = len(uses), needs.shape[1]
    prices = np.zeros((size + 1, operations))
    kept, excess = prices.copy(), prices.copy()
    priced = np.array([operation == ROOTED for operation in range(operations)])
    for use in range(len(needs)):
        priced |= needs[use]
    entering = np.empty(link_term.max() + 1)
    slots = np.zeros((len(entering), 2), np.int64)
    lowest, pace = np.inf, 1.0
    for _ in range(_PRICE_ROUNDS):
        excess[:] = 0
        bound, excess[size, ROOTED] = prices[size, ROOTED], -1
        for word in range(size):
            entering[:] = -np.inf
            for head in range(size):
                for link in range(len(link_term)):
                    operation, term = link_operation[link], link_term[link]
                    slot = size if link == ROOTED else head
                    score = arcs[word, head, link] - prices[slot, operation]
                    if score > entering[term]:
                        entering[term], slots[term, 0], slots[term, 1] = score, slot, operation
            best, chosen = -np.inf, 0
            for use in range(len(needs)):
                score = uses[word, use] + entering[use_term[use]]
                if score > -np.inf:
                    for operation in range(operations):
                        score += prices[word, operation] * needs[use, operation]
                    if score > best:
                        best, chosen = score, use
            bound += best
            slot, operation = slots[use_term[chosen], 0], slots[use_term[chosen], 1]
            excess[slot, operation] += priced[operation]
            for operation in range(operations):
                excess[word, operation] -= needs[chosen, operation]
        if bound < lowest:
            lowest, kept = bound, prices.copy()
        else:
            pace *= 0.7
        norm = (excess * excess).sum()
        if bound <= target or norm == 0:
            break
        prices += pace * min(bound - target, _FIRST_SLACK * norm) / norm * excess
    for word in range(size):
        for link in range(ROOTED + 1, len(link_term)):
            for other in range(size):
                arcs[other, word, link] -= kept[word, link_operation[link]]
        for use in range(len(needs)):
            for operation in range(operations):
                uses[word, use] += kept[word, operation] * needs[use, operation]
        # The root's price is paid back to the first word, whatever its use.
        arcs[word, word, ROOTED] -= kept[size, ROOTED]
    for use in range(len(needs)):
        uses[0, use] += kept[size, ROOTED]
    return lowest


@compiled
def _search(
    problem: _Problem,
    promise: Values,
    order: Ints,
    entering: Values,
    costs: Costs,
    floor: float,
    steps: int,
    tree: Ints,
) -> tuple[float, int]:
    """Depth first, for trees above the floor. Returns the floor as raised, and the steps left.

    The best tree's uses, heads and links are left in `tree`. `promise` bounds each of a word's
    arcs with its use, `order` sorts them, and `entering` is each use's best arc.
    """
    uses, arcs, use_term, link_term, link_operation, takes, needs = problem
    size, count = uses.shape
    # The depth at which each use was ruled out, or `size` while it stands.
    fallen = np.where(uses > -np.inf, size, -1)
    heads, links, tried = np.arange(size), np.zeros(size, np.int64), np.zeros(size, np.int64)
    chosen = np.zeros(size, np.int64)
    filled = np.zeros((size, needs.shape[1]), np.bool_)
    hopes, crossings = np.empty((size + 1, size)), np.zeros(size + 1, np.int64)
    penalties = np.full(size + 1, costs[0])
    for word in range(size):
        hopes[0, word] = (uses[word] + entering[word]).max()
    word, placed = 0, False
    while word >= 0 and steps > 0:
        if placed:
            filled[heads[word], link_operation[links[word]]] = False
            for use in range(count):
                for each in (word, heads[word]):
                    if fallen[each, use] == word:
                        fallen[each, use] = size
            placed = False
        others = hopes[word].sum() - hopes[word, word] - penalties[word]
        at = tried[word]
        if at == order.shape[1] or others + promise[word, order[word, at]] <= floor:
            tried[word] = 0
            word, placed = word - 1, True
            continue
        head, link = divmod(order[word, at], len(link_term))
        operation = link_operation[link]
        tried[word] += 1
        steps -= 1
        heads[word], links[word] = head, link
        crossed = -1 if filled[head, operation] else _crossings(heads, links, word)
        if crossed < 0:
            continue
        placed, crossings[word + 1] = True, crossings[word] + crossed
        penalties[word + 1] = costs[0] + costs[1] * max(0, crossings[word + 1] - 1)
        for use in range(count):
            if fallen[word, use] == size and use_term[use] != link_term[link]:
                fallen[word, use] = word
            if head != word and fallen[head, use] == size:
                if takes[use, link]:
                    filled[head, operation] = needs[use, operation]
                else:
                    fallen[head, use] = word
        # A use is complete only if it needs no more than the words to come can give.
        last = word == size - 1
        for each in range(size):
            hopes[word + 1, each] = hopes[word, each]
            if last or each in (word, head):
                hope = -np.inf
                for use in range(count):
                    if fallen[each, use] == size:
                        lacking = 0
                        for other in range(needs.shape[1]):
                            lacking += needs[use, other] and not filled[each, other]
                        arc = entering[each, use]
                        if each <= word:
                            arc = arcs[each, heads[each], links[each]]
                        if lacking < size - word and uses[each, use] + arc > hope:
                            hope, chosen[each] = uses[each, use] + arc, use
                hopes[word + 1, each] = hope
        score = hopes[word + 1].sum() - penalties[word + 1]
        if score > floor and not last:
            word, placed = word + 1, False
        elif score > floor and ROOTED in links:
            floor = score
            for each in range(size):
                tree[0, each], tree[1, each], tree[2, each] = chosen[each], heads[each], links[each]
    return floor, steps


@compiled
def _crossings(heads: Ints, links: Ints, word: int) -> int:
    """How many arcs of earlier words the word's arc crosses, or -1 if they make no tree with it.

    The root's arc comes from the margin.
    """
    if links[word] == IGNORED:
        return 0
    above = heads[word]
    while above < word and heads[above] != above:
        above = heads[above]
    if above == word and links[word] != ROOTED:
        return -1
    head, crossed = -1 if links[word] == ROOTED else heads[word], 0
    left, right = min(word, head), max(word, head)
    for other in range(word):
        if links[other] == ROOTED and links[word] == ROOTED:
            return -1
        end = -1 if links[other] == ROOTED else heads[other]
        start, stop = min(other, end), max(other, end)
        crossed += left < start < right < stop or start < left < stop < right
    return crossed
