"""LEAR's network and its training: in a derivation, adjacent items merge until one is left.

A batch's derivations run in step. One reward serves both the Composer and the Solver.
"""

from __future__ import annotations

import math
import random
from bisect import bisect
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.errors import InputError, log
from semgraft.graph import Graph, Remarks
from semgraft.nn.bilstm import BiLSTM
from semgraft.nn.tensors import on, rows, tanh
from semgraft.nn.training import Batch
from semgraft.nn.tree_lstm import State, TreeLSTM
from semgraft.parsers.jobs import trainable
from semgraft.parsers.logical import edge_for, place_all
from semgraft.parsers.logical.lexicon import Tagged
from semgraft.parsers.reinforce.base import ReinforceLearner, TaggedParser
from semgraft.parsers.reinforce.lear import Settings
from semgraft.parsers.reinforce.lear.algebra import (
    PREDICATE,
    UNKNOWN,
    Encoded,
    Meaning,
    Tables,
    edges_of,
    gold_frames,
    learn_tables,
    similarity,
)

MERGE, PLACEHOLDERS, OPERATIONS = 0, 1, 3
"""Where each kind of score starts in a state's row of scores."""


class Network(nn.Module):
    def __init__(self, tables: Tables, settings: Settings) -> None:
        super().__init__()
        size, words = settings.size, UNKNOWN + 1 + len(tables.ids)
        self.tables, self.settings = tables, settings
        self.embedding = nn.Parameter(torch.randn(words, size))
        self.to_leaf = nn.Linear(size, 2 * size)
        if settings.bilstm:
            self.encoder = BiLSTM(words, size)
            self.from_context = nn.Linear(2 * size, 2 * size)
        self.cell = TreeLSTM(size)
        self.chooser = nn.Linear(size, OPERATIONS)
        self.solver = nn.Linear(size, max(1, len(tables.algebra.operations)))

    def leaves(self, batch: Sequence[Encoded]) -> tuple[State, list[list[int]]]:
        """The starting states, and each token's number among them."""
        states = self.to_leaf(self.embedding)
        numbers = [sentence.tokens for sentence in batch]
        if self.settings.bilstm:
            tokens = np.concatenate(numbers)
            lengths = np.array([len(sentence) for sentence in numbers])
            wanted = np.flatnonzero(tokens > PREDICATE)
            read = self.from_context(self.encoder(tokens, lengths, wanted))
            tokens[wanted] = len(states) + np.arange(len(wanted))
            states = torch.cat([states, read])
            numbers = [part.tolist() for part in np.split(tokens, np.cumsum(lengths)[:-1])]
        return State(*tanh(states).chunk(2, 1)), numbers

    def merge(self, left: State, right: State) -> State:
        """LEAR stores the cell after its tanh (the DEAR paper's eq. 12)."""
        gates = self.cell.first(left.hidden) + self.cell.second(right.hidden)
        hidden, cell = self.cell.combine(gates, left.cell, right.cell)
        return State(hidden, tanh(cell))

    def scores(self, hidden: Tensor) -> Tensor:
        """`[states, scores]`: for being merged, for each placeholder, and for each operation."""
        return torch.cat([self.chooser(hidden), self.solver(hidden)], 1)


class States:
    """Each distinct merge of a batch is computed once, whichever sentence or sample needs it."""

    def __init__(self, network: Network, batch: Sequence[Encoded]) -> None:
        self.network = network
        self.table, self.leaves = network.leaves(batch)
        self.blocks = [network.scores(self.table.hidden)]
        self.width = self.blocks[0].shape[1]
        self.scores: list[float] = self.blocks[0].flatten().tolist()
        """The rows of `blocks`, end to end."""
        self._numbers: dict[tuple[int, int], int] = {}
        self._waiting: list[tuple[int, int]] = []

    def merged(self, left: int, right: int) -> int:
        """The number of two states' parent, which has scores after the next `compute`."""
        if (left, right) not in self._numbers:
            self._numbers[left, right] = len(self.table.hidden) + len(self._waiting)
            self._waiting.append((left, right))
        return self._numbers[left, right]

    def compute(self) -> None:
        if not self._waiting:
            return
        sides = (State(*(rows(t, side) for t in self.table)) for side in np.array(self._waiting).T)
        parents = self.network.merge(*sides)
        self.table = State(*(torch.cat(both) for both in zip(self.table, parents, strict=True)))
        self.blocks.append(self.network.scores(parents.hidden))
        self.scores += self.blocks[-1].flatten().tolist()
        self._waiting = []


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


class SentenceWithFrames(NamedTuple):
    sentence: Encoded
    target: list[Hashable]


class LearLearner(ReinforceLearner):
    settings: Settings

    def __init__(self, train: list[Graph], settings: Settings, device: torch.device) -> None:
        golds, stand_ins = place_all(trainable(train))
        tables = learn_tables(golds, stand_ins)
        self.algebra = tables.algebra
        self.examples, beyond = [], 0
        for gold in golds:
            sentence = tables.encode(tables.tagger.tag(gold.graph.text))
            frames, whole = gold_frames(gold, self.algebra)
            beyond += not whole
            if len(sentence.labels) > 1 and (whole or not settings.skip_inexpressible):
                self.examples.append(SentenceWithFrames(sentence, self.algebra.flatten(frames)))
        if beyond:
            fate = "teach only words" if settings.skip_inexpressible else "never earn a full reward"
            log.info("%d rows are beyond what LEAR can express, and %s", beyond, fate)
        if not self.examples:
            cause = "no training sentence has two content words and a form that LEAR can express"
            raise InputError(cause, "Train on whole sentences, or use another parser.")
        self.lengths = [len(example.sentence.tokens) for example in self.examples]
        super().__init__(LearParser(Network(tables, settings).to(device)))

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        examples = [self.examples[number] for number in batch]
        sentences, samples = [example.sentence for example in examples], self.settings.samples
        states = States(self.module, sentences)
        rollouts = derive(states, sentences, samples, random.Random(int(rng.integers(2**62))))
        algebra, owners = self.algebra, [example for example in examples for _ in range(samples)]
        outputs = [
            algebra.flatten(algebra.finish(rollout.meaning, owner.sentence.labels))
            for rollout, owner in zip(rollouts, owners, strict=True)
        ]
        targets = [owner.target for owner in owners]
        rewards = np.reshape([*map(similarity, outputs, targets)], (-1, samples))
        log_probs, entropies = log_probabilities(states, rollouts)
        earned = rewards**self.settings.reward_power
        advantages = on((earned - earned.mean(1, keepdims=True)).ravel(), log_probs)
        gains = advantages * log_probs + self.settings.entropy * entropies
        (-gains.mean()).backward()
        self.update(done)
        distinct = {(at // samples, *output) for at, output in enumerate(outputs)}
        return {"composer_reward": rewards.mean(), "diversity": len(distinct) / len(outputs)}
