"""Smatch (Cai and Knight 2013): the pairing of nodes under which two graphs share most triples."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.graph import Graph

TIME_LIMIT = 10.0
"""Seconds that the solver may spend on one pair of graphs."""
MAX_PAIRS_OF_ARCS = 100_000

Arc = tuple[int, str, int]


class Triples(NamedTuple):
    """A graph with its nodes numbered from 0, in lower case, and with no inverted role."""

    size: int
    facts: list[tuple[int, str, str, str]]
    """A node, the part of the breakdown, a role and its value."""
    arcs: list[Arc]


class Pairing(NamedTuple):
    partners: dict[int, int]
    """The gold node of each predicted node that has one."""
    gap: int
    """How many more triples the best pairing may share. It is 0 unless a limit was reached."""


def triples(graph: Graph, with_anchors: bool = False) -> Triples:
    place = {node.id: at for at, node in enumerate(graph.nodes)}
    facts = [(place[top], "tops", "top", "") for top in graph.tops]
    for at, node in enumerate(graph.nodes):
        if node.label is not None:
            facts.append((at, "names", "instance", node.label.lower()))
        for name, value in node.properties:
            facts.append((at, "properties", name.lower(), str(value).lower().strip('"')))
        if with_anchors and node.anchors:
            facts.append((at, "properties", "anchors", str(sorted(node.anchors))))
    arcs = []
    for edge in graph.edges:
        source, role, target = place[edge.source], (edge.label or "").lower(), place[edge.target]
        while role.endswith("-of"):
            source, role, target = target, role.removesuffix("-of"), source
        arcs.append((source, role, target))
    return Triples(len(place), facts, arcs)


def best_pairing(gold: Triples, predicted: Triples, time_limit: float = TIME_LIMIT) -> Pairing:
    """An assignment that credits each end of an arc with half of it gives a pairing and an upper
    bound. Only where the two differ is the integer program solved."""
    from scipy.optimize import linear_sum_assignment

    shape = gold.size, predicted.size
    own = _shared(_own_triples(gold), _own_triples(predicted), shape)
    hoped = own + _shared(_arc_ends(gold), _arc_ends(predicted), shape) / 2
    rows, columns = linear_sum_assignment(hoped, maximize=True)
    partners = dict(zip(columns.tolist(), rows.tolist(), strict=True))
    bound = float(hoped[rows, columns].sum())

    def worth(pairing: dict[int, int]) -> int:
        moved = Counter(
            (pairing.get(a), role, pairing.get(b)) for a, role, b in predicted.arcs if a != b
        )
        arcs = (moved & Counter(gold.arcs)).total()
        return arcs + int(own[list(pairing.values()), list(pairing)].sum())

    if worth(partners) < math.floor(bound):
        solved, solver_bound = _solve(own, gold.arcs, predicted.arcs, time_limit)
        partners, bound = max(partners, solved, key=worth), min(bound, solver_bound)
    return Pairing(partners, math.floor(bound + 1e-6) - worth(partners))


def _own_triples(graph: Triples) -> Iterator[tuple[int, Hashable]]:
    yield from ((node, tuple(said)) for node, *said in graph.facts)
    yield from ((source, role) for source, role, target in graph.arcs if source == target)


def _arc_ends(graph: Triples) -> Iterator[tuple[int, Hashable]]:
    for source, role, target in graph.arcs:
        if source != target:
            yield from ((source, (role, "out")), (target, (role, "in")))


def _shared(
    gold: Iterable[tuple[int, Hashable]],
    predicted: Iterable[tuple[int, Hashable]],
    shape: tuple[int, int],
) -> NDArray[np.float32]:
    """How many marks each gold node has in common with each predicted node."""
    holders = defaultdict(list)
    for (node, mark), count in Counter(predicted).items():
        holders[mark].append((node, count))
    shared = np.zeros(shape, np.float32)
    for (node, mark), count in Counter(gold).items():
        for other, other_count in holders[mark]:
            shared[node, other] += min(count, other_count)
    return shared


def _solve(
    own: NDArray[np.float32], gold: list[Arc], predicted: list[Arc], time_limit: float
) -> tuple[dict[int, int], float]:
    """Maximise Σ own[i, j] x[i, j] + Σ y[e, f], where x pairs nodes and y pairs arcs of one role.

    Each node has one partner at most. The y that put an end of one arc on a node of the other
    graph sum to no more than the x of those two nodes.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import coo_array

    by_role = defaultdict(list)
    for number, (source, role, target) in enumerate(predicted):
        if source != target:
            by_role[role].append((number, source, target))
    if sum(len(by_role[role]) for _, role, _ in gold) > MAX_PAIRS_OF_ARCS:
        return {}, math.inf
    sums: dict[tuple[tuple[int, int], Hashable], list[int]] = defaultdict(list)
    arc_pairs = 0
    for e, (source, role, target) in enumerate(gold):
        for f, other_source, other_target in by_role[role] if source != target else ():
            for ends in ((source, other_source), (target, other_target)):
                sums[ends, ("gold", e)].append(arc_pairs)
                sums[ends, ("predicted", f)].append(arc_pairs)
            arc_pairs += 1
    useful = sorted({ends for ends, _ in sums} | {(i, j) for i, j in np.argwhere(own).tolist()})
    x = {ends: column for column, ends in enumerate(useful, arc_pairs)}
    nodes = sum(own.shape)
    cells = [(row, x[i, j], 1) for i, j in x for row in (i, own.shape[0] + j)]
    for row, ((ends, _), ys) in enumerate(sums.items(), nodes):
        cells += [(row, x[ends], -1), *((row, y, 1) for y in ys)]
    rows, columns, values = zip(*cells, strict=True)
    matrix = coo_array((values, (rows, columns)), (nodes + len(sums), arc_pairs + len(x)))
    result = milp(
        -np.array([1] * arc_pairs + [own[ends] for ends in x], float),
        constraints=LinearConstraint(matrix, ub=[1] * nodes + [0] * len(sums)),
        integrality=np.ones(matrix.shape[1]),
        bounds=Bounds(0, 1),
        options={"time_limit": time_limit, "mip_rel_gap": 0},
    )
    if result.x is None:
        return {}, math.inf
    return {j: i for (i, j), column in x.items() if result.x[column] > 0.5}, -result.mip_dual_bound
