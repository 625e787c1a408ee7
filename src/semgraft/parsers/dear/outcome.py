"""What derivations amount to: their edges after post-processing, and their rewards."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.nn.tensors import Ints
from semgraft.parsers.dear.derive import Derivations
from semgraft.parsers.dear.tables import ARGUMENT, NO_ROLE, Tables


class Edges(NamedTuple):
    """Between slots."""

    source: Ints
    target: Ints
    role: Ints


class Rewards(NamedTuple):
    """For each rollout, from 0 to 1."""

    composer: NDArray[np.float64]
    solver: NDArray[np.float64]


def tree_edges(found: Derivations) -> Edges:
    slots = np.flatnonzero(found.head_offset)
    return Edges(slots + found.head_offset[slots], slots, found.role[slots])


def all_edges(found: Derivations, tables: Tables, force_controller: bool = False) -> Edges:
    """The tree, each relative clause's edge back to its noun, and each controlled argument."""
    tree = tree_edges(found)
    clauses = np.flatnonzero(found.gap_role != NO_ROLE)
    gaps = Edges(clauses, clauses + found.head_offset[clauses], found.gap_role[clauses])
    edges = _joined(tree, gaps)
    for link, inner, outer in tables.control:
        if force_controller:
            edges = _with_controllers(edges, link, outer, tables.choices[ARGUMENT])
        filler = np.full(len(found.role), -1)
        fills = np.flatnonzero(edges.role == outer)[::-1]
        filler[edges.source[fills]] = edges.target[fills]
        heads, clauses = tree.source[tree.role == link], tree.target[tree.role == link]
        # Control passes down a chain of clauses, one link in each round.
        while (ready := filler[heads] >= 0).any():
            shared = Edges(clauses[ready], filler[heads[ready]], np.full(ready.sum(), inner))
            edges = _joined(edges, shared)
            if inner == outer:
                filler[shared.source] = shared.target
            heads, clauses = heads[~ready], clauses[~ready]
    return edges


def _with_controllers(edges: Edges, link: int, outer: int, noun_roles: list[int]) -> Edges:
    """A head with a `link` and no filler of `outer` gives that role to its first noun."""
    links = edges.role == link
    served = np.concatenate([edges.source[edges.role == outer], edges.target[links]])
    lacking = np.isin(edges.source, edges.source[links]) & ~np.isin(edges.source, served)
    nouns = np.flatnonzero(lacking & np.isin(edges.role, noun_roles))
    roles = edges.role.copy()
    roles[nouns[np.unique(edges.source[nouns], return_index=True)[1]]] = outer
    return edges._replace(role=roles)


def _joined(first: Edges, second: Edges) -> Edges:
    return Edges(*(np.concatenate(both) for both in zip(first, second, strict=True)))


def rewards(found: Derivations, edges: Edges, sizes: Ints, gold: Ints, counts: Ints) -> Rewards:
    """Equation 4. `gold` joins each sentence's role matrix; `counts` gives its number of edges."""
    rollout = found.rollout[edges.source]
    sentence = found.sentences[rollout]
    start = (np.cumsum(sizes**2) - sizes**2)[sentence]
    wanted = gold[start + found.place[edges.source] * sizes[sentence] + found.place[edges.target]]
    rollouts = len(found.sentences)
    predicted = np.bincount(rollout, minlength=rollouts)
    attached = np.bincount(rollout, wanted != NO_ROLE, rollouts)
    labelled = np.bincount(rollout, wanted == edges.role, rollouts)
    return Rewards(
        2 * attached / (predicted + counts[found.sentences]), labelled / np.maximum(attached, 1)
    )


def diversity(found: Derivations, samples: int) -> float:
    """The mean share of a sentence's samples that are distinct trees."""
    weights = np.random.default_rng(0).integers(2**62, size=found.place.max() + 1)
    hashes = np.zeros(len(found.sentences), np.int64)
    np.add.at(hashes, found.rollout, weights[found.place] * found.head_offset)
    ordered = np.sort(hashes.reshape(-1, samples))
    return float((1 + np.count_nonzero(np.diff(ordered), axis=1)).mean() / samples)
