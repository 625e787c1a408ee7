"""Whole derivations: choosing them, the graphs that they amount to, and their probabilities."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semgraft.decoding.forest import Forest, Pairs, choose, distinct_pairs, ranges, run_starts
from semgraft.graph import Graph, Remarks
from semgraft.nn.tensors import Ints, log_sum_exp, on, rows
from semgraft.parsers.logical import edge_for
from semgraft.parsers.logical.lexicon import Tagged
from semgraft.parsers.reinforce.base import TaggedParser
from semgraft.parsers.reinforce.dear import Settings
from semgraft.parsers.reinforce.dear.network import Composer, Network
from semgraft.parsers.reinforce.dear.tables import (
    ARGUMENT,
    NO_ROLE,
    PREDICATE,
    RELATIVE_CLAUSE,
    Tables,
)


class Derivations(NamedTuple):
    """Finished rollouts. All but `sentences` have one entry for each slot."""

    sentences: Ints
    rollout: Ints
    place: Ints
    head_offset: Ints
    """From a slot to its head; 0 at the root."""
    attached_at: Ints
    role: Ints
    gap_role: Ints
    """For a relative clause, the role in it of the noun that it modifies."""

    def select(self, wanted: NDArray[np.bool_]) -> Derivations:
        """Only the wanted rollouts, with their sentences numbered anew."""
        slots = wanted[self.rollout]
        sentences = np.unique(self.sentences[wanted], return_inverse=True)[1]
        rollout = (np.cumsum(wanted) - 1)[self.rollout[slots]]
        return Derivations(sentences, rollout, *(column[slots] for column in self[2:]))


class LogProbabilities(NamedTuple):
    """Sums over each rollout's choices: `[rollouts]`."""

    composer: Tensor
    solver: Tensor
    solver_entropy: Tensor


class Record:
    """What each step through a forest offered and took."""

    forest: Forest

    def __init__(self) -> None:
        self.pairs: list[Pairs] = []
        self.offered: list[Ints] = []
        self.decisions: list[Ints] = []
        self.taken: list[Ints] = []
        self.scores = np.zeros(0, np.float32)
        """Of every pair, if the steps were sampled and not replayed."""

    def add(
        self, forest: Forest, new: Pairs, arcs: Ints, wanted: NDArray[np.bool_] | None = None
    ) -> None:
        self.forest = forest
        rollouts = forest.rollout[forest.head]
        counted = np.ones(len(rollouts), bool) if wanted is None else wanted[rollouts]
        self.pairs.append(new)
        self.offered.append(forest.pair[counted])
        self.decisions.append(forest.steps * len(forest.sentences) + rollouts[counted])
        self.taken.append(forest.pair[arcs[counted[arcs]]])

    def all_pairs(self) -> Pairs:
        return Pairs(*map(np.concatenate, zip(*self.pairs, strict=True)))


@torch.no_grad()
def derive(
    composer: Composer, samples: int, rng: np.random.Generator | None, record: Record | None = None
) -> Derivations:
    """Sample derivations of each sentence or, with no `rng`, take the best choice at each step."""
    sentences = np.repeat(np.arange(len(composer.sizes)), samples)
    forest, scores = composer.forest(sentences), np.zeros(0, np.float32)
    while not forest.finished:
        new = forest.open_pairs()
        scores = np.concatenate([scores, composer.scores(new).cpu().numpy()])
        arcs = choose(scores[forest.pair], forest.rollout[forest.head], rng)
        if record:
            record.add(forest, new, arcs)
            record.scores = scores
        composer.add_states(forest.attach(arcs))
    edges = _RoleChoices(composer, forest)
    role_scores = edges.scores.cpu().numpy()
    if rng is not None:
        role_scores = role_scores + rng.gumbel(size=role_scores.shape) * edges.sampled[:, None]
    roles = np.full((2, len(forest.parent)), NO_ROLE)
    roles[edges.is_gap, edges.slot] = edges.walk(role_scores, None)[0]
    offsets = np.where(forest.parent < 0, 0, forest.parent - np.arange(len(forest.parent)))
    return Derivations(sentences, forest.rollout, forest.place, offsets, forest.attached_at, *roles)


def log_probabilities(
    composer: Composer, chosen: Derivations, wanted: NDArray[np.bool_] | None = None
) -> LogProbabilities:
    """Replay derivations. The Composer's term is left at 0 for rollouts that are not `wanted`."""
    forest, record = composer.forest(chosen.sentences), Record()
    while not forest.finished:
        new = forest.open_pairs()
        due = chosen.attached_at[forest.dependent] == forest.steps
        arcs = np.flatnonzero(
            due & (chosen.head_offset[forest.dependent] == forest.head - forest.dependent)
        )
        record.add(forest, new, arcs, wanted)
        composer.add_states(forest.attach(arcs))
    # With the choices known, all pairs are scored in one pass.
    needed = np.unique(np.concatenate(record.offered))
    scores = composer.scores(Pairs(*(side[needed] for side in record.all_pairs())))
    return sum_choices(composer, chosen, record, needed, scores)


def sum_choices(
    composer: Composer, chosen: Derivations, record: Record, scored: Ints, scores: Tensor
) -> LogProbabilities:
    """`scores` are those of the pairs numbered `scored`."""
    forest = record.forest
    offered, taken = (
        rows(scores, np.searchsorted(scored, np.concatenate(pairs)))
        for pairs in (record.offered, record.taken)
    )
    decisions, decision_of = np.unique(np.concatenate(record.decisions), return_inverse=True)
    arc_log_probs = taken - log_sum_exp(offered, decision_of)

    edges = _RoleChoices(composer, forest)
    roles = np.stack([chosen.role, chosen.gap_role])[edges.is_gap, edges.slot]
    barred = edges.walk(edges.scores.detach().cpu().numpy(), roles)[1]
    log_probs = edges.scores.masked_fill(on(barred, scores), -torch.inf).log_softmax(1)
    entropies = -(log_probs.exp() * log_probs.masked_fill(log_probs.isinf(), 0)).sum(1)
    role_log_probs = log_probs.gather(1, on(roles[:, None], scores))[:, 0]

    def by_rollout(values: Tensor, rollouts: Ints) -> Tensor:
        return values.new_zeros(len(chosen.sentences)).index_add(0, on(rollouts, values), values)

    sampled = np.flatnonzero(edges.sampled)
    labellers = forest.rollout[edges.slot[sampled]]
    return LogProbabilities(
        by_rollout(arc_log_probs, decisions % len(chosen.sentences)),
        by_rollout(rows(role_log_probs, sampled), labellers),
        by_rollout(rows(entropies, sampled), labellers),
    )


class _RoleChoices:
    """The edges that the Solver labels: each tree edge, then each relative clause's gap."""

    def __init__(self, composer: Composer, forest: Forest) -> None:
        settings = composer.network.settings
        attached = np.flatnonzero(forest.parent >= 0)
        if settings.solver_reads == "attached":
            heads, dependents = (states[attached] for states in forest.attached_states)
        else:
            states = forest.state if settings.solver_reads == "final" else forest.word
            heads, dependents = states[forest.parent[attached]], states[attached]
        gaps = np.flatnonzero(composer.type_pairs(Pairs(heads, dependents)) == RELATIVE_CLAUSE)
        self.slot = np.concatenate([attached, attached[gaps]])
        self.is_gap = (np.arange(len(self.slot)) >= len(attached)).astype(np.int64)
        self.sampled = (self.is_gap == 0) | (settings.gap_role == "sampled")
        self.head = np.concatenate([forest.parent[attached], attached[gaps]])
        self.distinct = settings.distinct_roles & (
            composer.types[forest.word[self.head]] == PREDICATE
        )
        self.slots = len(forest.parent)
        by_time = settings.role_order == "attachment"
        turns = forest.attached_at[self.slot] if by_time else self.slot
        self.order = np.lexsort((turns, self.is_gap, self.head))
        # The lowest bit says whether the Solver reads the two states the other way round.
        flipped = self.is_gap * (settings.gap_reads == "noun-verb")
        firsts, marked, inverse = distinct_pairs(
            np.concatenate([heads, dependents[gaps]]),
            2 * np.concatenate([dependents, heads[gaps]]) + flipped,
        )
        seconds, flip = np.divmod(marked, 2)
        left, right = (
            rows(composer.hidden, side)
            for side in np.where(flip, [seconds, firsts], [firsts, seconds])
        )
        type_pairs = composer.type_pairs(Pairs(firsts, seconds))
        self.scores = rows(composer.network.role_scores(left, right, type_pairs), inverse)

    def walk(
        self, scores: NDArray[np.floating], given: Ints | None
    ) -> tuple[Ints, NDArray[np.bool_]]:
        """Label each head's edges in turn, with the `given` roles or else the best that are left.

        Returns the `[edges]` roles, and the `[edges, roles]` that were barred as already used.
        """
        order = self.order
        turn = ranges(np.diff(run_starts(self.head[order]), append=len(order)))[1]
        roles = np.zeros(len(order), np.int64) if given is None else given
        barred = np.zeros(scores.shape, bool)
        used = np.zeros((self.slots, scores.shape[1]), bool)
        for number in range(turn.max(initial=-1) + 1):
            edges = order[turn == number]
            taken = used[self.head[edges]] & self.distinct[edges, None]
            # A predicate with more dependents than there are roles has to repeat one.
            taken &= (np.isfinite(scores[edges]) & ~taken).any(1, keepdims=True)
            barred[edges] = taken
            if given is None:
                roles[edges] = np.where(taken, -np.inf, scores[edges]).argmax(1)
            used[self.head[edges], roles[edges]] = True
        return roles, barred


class Edges(NamedTuple):
    """Between slots."""

    source: Ints
    target: Ints
    role: Ints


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


class DearParser(TaggedParser):
    """Each graph's `derivation` remark lists its attachments in order, as `[head, dependent]`."""

    PARTS = Network, Tables, Settings

    def derivation(self, graph: Graph) -> str:
        steps = ([graph.node(at).label for at in step] for step in graph.remarks.derivation or ())
        return "\n".join(f"{n}. {head} takes {taken}" for n, (head, taken) in enumerate(steps, 1))

    def parse_batch(self, batch: list[Tagged]) -> Iterator[Graph]:
        composer = Composer(self.network, [self.tables.encode(tagged) for tagged in batch])
        found = derive(composer, 1, None)
        position = [node.id for tagged in batch for node in tagged.nodes]
        owner = found.rollout.tolist()
        edges: list[list[tuple[int, int, int]]] = [[] for _ in batch]
        complete = all_edges(found, self.tables, self.network.settings.force_controller)
        for source, target, role in np.stack(complete, 1).tolist():
            edges[owner[source]].append((position[source], position[target], role))
        steps: list[list[tuple[int, int]]] = [[] for _ in batch]
        offsets = found.head_offset.tolist()
        for slot in np.argsort(found.attached_at).tolist():
            if offsets[slot]:
                steps[owner[slot]].append((position[slot + offsets[slot]], position[slot]))
        roots = np.flatnonzero(found.head_offset == 0).tolist()
        for at, tagged in enumerate(batch):
            arcs = tuple(edge_for(s, t, self.tables.roles[n]) for s, t, n in sorted(edges[at]))
            nodes, tops = tuple(tagged.nodes), (position[roots[at]],)
            remarks = Remarks(derivation=tuple(steps[at]))
            yield Graph(tagged.text, nodes, arcs, tops, kind="logical", remarks=remarks)
