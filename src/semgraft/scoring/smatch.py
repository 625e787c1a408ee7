"""Smatch (Cai and Knight 2013): the pairing of nodes under which two graphs share most triples."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.formats.penman.writing import NOT_INVERTED
from semgraft.graph import Graph
from semgraft.scoring.items import ALL, Item, Items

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


def smatch_items(gold: Graph, predicted: Graph) -> Items:
    """Smatch names each node by its partner."""
    wanted, found = (triples(graph, gold.origin.framework) for graph in (gold, predicted))
    partners, gap = best_pairing(wanted, found)
    names = range(wanted.size), [partners.get(at, -1 - at) for at in range(found.size)]
    sides = []
    for graph, own, name in zip((gold, predicted), (wanted, found), names, strict=True):
        labels = [node.label for node in graph.nodes]
        items: list[Item] = []
        shown: tuple[object, ...]
        for node, part, role, value in own.facts:
            shown = (role, labels[node], value) if part == "properties" else (role, labels[node])
            items.append((0, (part, name[node], role, value), (ALL, part), shown))
        for a, role, b in own.arcs:
            shown = role, labels[a], labels[b]
            items.append((0, (name[a], role, name[b]), (ALL, "arguments"), shown))
        sides.append(items)
    return Items(sides[0], sides[1], gap)


def triples(graph: Graph, framework: str) -> Triples:
    """A graph of no framework is taken for AMR, and read as the smatch package reads it."""
    place, is_amr = {node.id: at for at, node in enumerate(graph.nodes)}, framework in ("", "amr")
    facts = [(place[top], "tops", "top", "") for top in graph.tops]
    for at, node in enumerate(graph.nodes):
        if node.label is not None:
            facts.append((at, "names", "instance", _plain(node.label)))
        for name, value in node.properties:
            # No arc starts at a constant, so the package loses those that it turns round.
            if not is_amr or _turned((at, _plain(name), -1), is_amr)[0] == at:
                facts.append((at, "properties", _plain(name), _plain(value)))
        # UCCA's leaves have no labels.
        if framework == "ucca" and node.anchors:
            facts.append((at, "properties", "anchors", str(sorted(node.anchors))))
    arcs = ((place[e.source], _plain(e.label or ""), place[e.target]) for e in graph.edges)
    return Triples(len(place), facts, [_turned(arc, is_amr) for arc in arcs])


def _plain(value: object) -> str:
    return str(value).lower().strip('"').rstrip("_")


def _turned(arc: Arc, is_amr: bool) -> Arc:
    """In AMR, `mod` is the inverse of `domain`."""
    source, role, target = arc
    while role.endswith("-of") and role not in NOT_INVERTED:
        source, role, target = target, role.removesuffix("-of"), source
    return (target, "domain", source) if is_amr and role == "mod" else (source, role, target)


def best_pairing(gold: Triples, predicted: Triples) -> Pairing:
    """An assignment that credits each end of an arc with half of it gives a pairing and an upper
    bound. Only where the two differ is the integer program solved."""
    from lap import lapjv

    shape = gold.size, predicted.size
    own = _shared(_own_triples(gold), _own_triples(predicted), shape)
    hoped = own + _shared(_arc_ends(gold), _arc_ends(predicted), shape) / 2
    rows = lapjv(-hoped, extend_cost=True)[2].tolist() if hoped.size else []
    partners = {column: row for column, row in enumerate(rows) if row >= 0}
    bound = float(hoped[list(partners.values()), list(partners)].sum())

    def worth(pairing: dict[int, int]) -> int:
        moved = Counter(
            (pairing.get(a), role, pairing.get(b)) for a, role, b in predicted.arcs if a != b
        )
        arcs = (moved & Counter(gold.arcs)).total()
        return arcs + int(own[list(pairing.values()), list(pairing)].sum())

    if worth(partners) < math.floor(bound):
        solved, solver_bound = _solve(own, gold.arcs, predicted.arcs)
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
    own: NDArray[np.float32], gold: list[Arc], predicted: list[Arc]
) -> tuple[dict[int, int], float]:
    """Maximise Σ own[i, j] x[i, j] + Σ y[e, f], where x pairs nodes and y pairs arcs of one role.

    Each node has one partner at most. The y that put an end of one arc on a node of the other
    graph sum to no more than the x of those two nodes.
    """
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
    choices = defaultdict(list)
    for (i, j), column in x.items():
        choices["gold", i].append(column)
        choices["predicted", j].append(column)
    rows = [(dict.fromkeys(columns, 1), 1) for columns in choices.values()]
    rows += [(dict.fromkeys(ys, 1) | {x[ends]: -1}, 0) for (ends, _), ys in sums.items()]
    chosen, bound = _maximise([1] * arc_pairs + [own[ends] for ends in x], rows)
    return {j: i for (i, j), column in x.items() if column in chosen}, bound


def _maximise(gains: list[float], rows: list[tuple[dict[int, int], int]]) -> tuple[set[int], float]:
    """Which 0-1 variables to set, and a bound on the gain. A row is a weighted sum and its most."""
    from highspy import Highs

    solver, count = Highs(), len(gains)  # type: ignore[no-untyped-call]
    options: dict[str, Any] = {
        "output_flag": False,
        "time_limit": float(TIME_LIMIT),
        "mip_rel_gap": 0.0,
    }
    # The relaxation is nearly always whole, so these cost more than they save.
    options |= {"presolve": "off", "mip_detect_symmetry": False}
    options |= {"mip_heuristic_run_feasibility_jump": False}
    for name, value in options.items():
        solver.setOptionValue(name, value)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsCost(count, np.arange(count), -np.array(gains, float))
    solver.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8))
    for weights, most in rows:
        solver.addRow(-math.inf, most, len(weights), list(weights), list(weights.values()))
    solver.run()
    solution = solver.getSolution()
    if not solution.value_valid:
        return set(), math.inf
    chosen = {column for column, value in enumerate(solution.col_value) if value > 0.5}
    return chosen, -solver.getInfo().mip_dual_bound
