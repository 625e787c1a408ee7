"""Parsing with LEAR: many derivations in step, in which adjacent items merge until one is left."""

from __future__ import annotations

import math
import random
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise

import numpy as np
import torch
from torch import Tensor

from semgraft.graph import Graph, Remarks
from semgraft.nn.tensors import on
from semgraft.parsers.logical import edge_for
from semgraft.parsers.logical.lexicon import Tagged
from semgraft.parsers.reinforce.base import TaggedParser
from semgraft.parsers.reinforce.lear import Settings
from semgraft.parsers.reinforce.lear.algebra import Encoded, Meaning, Tables, edges_of
from semgraft.parsers.reinforce.lear.network import OPERATIONS, PLACEHOLDERS, Network, States


class Rollout:
    def __init__(self, states: States, leaves: list[int], sentence: Encoded) -> None:
        self.items, self.meanings = list(leaves), list(sentence.meanings)
        self.candidates = [states.merged(*pair) for pair in pairwise(leaves)]
        self.offered: list[list[int]] = []
        """For each real choice, the places of its options in `States.scores`."""
        self.taken: list[int] = []
        self.merges: list[int] = []

    @property
    def meaning(self) -> Meaning:
        assert self.meanings[0] is not None
        return self.meanings[0]

    def step(self, states: States, rng: random.Random | None) -> None:
        at = self._choose([state * states.width for state in self.candidates], states, rng)
        state, (left, right) = self.candidates.pop(at), self.meanings[at : at + 2]
        meaning = right if left is None else left
        if left is not None and right is not None:
            algebra, row = states.network.tables.algebra, state * states.width
            operation = None
            if options := algebra.options(left, right):
                places = [row + OPERATIONS + number for number in options]
                operation = options[self._choose(places, states, rng)]
            meaning = algebra.apply(left, right, operation)
            # Forgetting all but a placeholder is what lets LEAR reach any depth.
            state = self._choose([row + PLACEHOLDERS, row + PLACEHOLDERS + 1], states, rng)
        self.merges.append(at)
        self.items[at : at + 2], self.meanings[at : at + 2] = [state], [meaning]
        if at:
            self.candidates[at - 1] = states.merged(self.items[at - 1], state)
        if at < len(self.candidates):
            self.candidates[at] = states.merged(state, self.items[at + 1])

    def _choose(self, places: list[int], states: States, rng: random.Random | None) -> int:
        if len(places) == 1:
            return 0
        scores = [states.scores[place] for place in places]
        best = max(scores)
        if rng is None:
            return scores.index(best)
        totals = list(accumulate([math.exp(score - best) for score in scores]))
        choice = bisect(totals, rng.random() * totals[-1], hi=len(totals) - 1)
        self.offered.append(places)
        self.taken.append(choice)
        return choice


def derive(
    states: States, batch: Sequence[Encoded], samples: int, rng: random.Random | None
) -> list[Rollout]:
    """Sample derivations of each sentence or, with no `rng`, take the best choice at each step."""
    rollouts = [
        Rollout(states, leaves, sentence)
        for leaves, sentence in zip(states.leaves, batch, strict=True)
        for _ in range(samples)
    ]
    unfinished = rollouts
    while unfinished := [rollout for rollout in unfinished if rollout.candidates]:
        states.compute()
        for rollout in unfinished:
            rollout.step(states, rng)
    return rollouts


def log_probabilities(states: States, rollouts: list[Rollout]) -> tuple[Tensor, Tensor]:
    """Each rollout's log-probability, and the mean normalised entropy of its choices."""
    scores = torch.cat(states.blocks).flatten()
    offered = [places for rollout in rollouts for places in rollout.offered]
    sizes = np.array([len(places) for places in offered])
    real = np.arange(sizes.max()) < sizes[:, None]
    places = np.zeros(real.shape, np.int64)
    places[real] = np.fromiter(chain.from_iterable(offered), np.int64)
    padding = on(~real, scores)
    gathered = scores.index_select(0, on(places.ravel(), scores)).view(real.shape)
    log_probs = gathered.masked_fill(padding, -torch.inf).log_softmax(1)
    taken = np.array([choice for rollout in rollouts for choice in rollout.taken])
    chosen = log_probs.gather(1, on(taken[:, None], scores))[:, 0]
    entropies = -(log_probs.exp() * log_probs.masked_fill(padding, 0)).sum(1)
    counts = np.array([len(rollout.taken) for rollout in rollouts])
    owner = np.repeat(np.arange(len(rollouts)), counts)
    shares = entropies / on(np.log(sizes) * counts[owner], scores)
    sums = scores.new_zeros(len(rollouts))
    index = on(owner, scores)
    return sums.index_add(0, index, chosen), sums.index_add(0, index, shares)


class LearParser(TaggedParser):
    """Each graph's `merges` remark lists, in order, where two adjacent items were joined."""

    PARTS = Network, Tables, Settings

    def parse_batch(self, batch: list[Tagged]) -> Iterator[Graph]:
        encoded = [self.tables.encode(tagged) for tagged in batch]
        rollouts = derive(States(self.network, encoded), encoded, 1, None)
        for tagged, sentence, rollout in zip(batch, encoded, rollouts, strict=True):
            frames = self.tables.algebra.finish(rollout.meaning, sentence.labels)
            edges = sorted(set(edges_of(frames)))
            top = frames[0].verb
            top = int(next(iter(frames[0].arguments.values()))[0]) if top is None else top
            used = {top, *(end for edge in edges for end in edge[:2])}
            nodes = tuple(node for node in tagged.nodes if node.id in used)
            arcs = tuple(edge_for(*edge) for edge in edges)
            remarks = Remarks(merges=tuple(rollout.merges))
            yield Graph(tagged.text, nodes, arcs, (top,), kind="logical", remarks=remarks)
