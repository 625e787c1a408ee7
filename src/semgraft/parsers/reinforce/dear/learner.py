"""REINFORCE with two rewards and two learning rates (section 3.4)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.nn.tensors import Ints, on
from semgraft.nn.training import Batch
from semgraft.parsers.jobs import trainable
from semgraft.parsers.logical import place_all
from semgraft.parsers.reinforce.base import ReinforceLearner
from semgraft.parsers.reinforce.dear import Settings, derive
from semgraft.parsers.reinforce.dear.derive import DearParser, Derivations
from semgraft.parsers.reinforce.dear.network import Composer, Masks, Network
from semgraft.parsers.reinforce.dear.tables import NO_ROLE, Encoded, learn_tables

MAX_TRAINING_TOKENS = 150
"""Training holds every pair of every sample, so its memory grows with the square of length."""
_PAIRS_IN_MEMORY = 30_000
_NO_ADVANTAGE = 1e-9


class Rewards(NamedTuple):
    """For each rollout, from 0 to 1."""

    composer: NDArray[np.float64]
    solver: NDArray[np.float64]


def diversity(found: Derivations, samples: int) -> float:
    """The mean share of a sentence's samples that are distinct trees."""
    weights = np.random.default_rng(0).integers(2**62, size=found.place.max() + 1)
    hashes = np.zeros(len(found.sentences), np.int64)
    np.add.at(hashes, found.rollout, weights[found.place] * found.head_offset)
    ordered = np.sort(hashes.reshape(-1, samples))
    return float((1 + np.count_nonzero(np.diff(ordered), axis=1)).mean() / samples)


class SentenceWithRoles(NamedTuple):
    sentence: Encoded
    roles: Ints
    edge_count: int


class Shown(NamedTuple):
    examples: list[SentenceWithRoles]
    sentences: list[Encoded]
    """With some words hidden."""
    keep: Masks


Lesson = tuple[Derivations, Rewards, bool]
"""What was sampled, what it earned, and whether that left any gradient."""


class DearLearner(ReinforceLearner):
    settings: Settings

    def __init__(self, train: list[Graph], settings: Settings, device: torch.device) -> None:
        golds, stand_ins = place_all(trainable(train, MAX_TRAINING_TOKENS))
        tables = learn_tables(golds, stand_ins, settings)
        self.examples, self.pool = [], settings.bucket_batches
        for gold in golds:
            sentence = tables.encode(tables.tagger.tag(gold.graph.text))
            # A row with one content word has no choice to learn from; it has fed the lexicon.
            if len(sentence.content) > 1:
                roles = tables.gold_roles(gold, sentence.content)
                self.examples.append(SentenceWithRoles(sentence, roles, len(gold.edges)))
        if not self.examples:
            cause = "no training sentence has two content words"
            raise InputError(cause, "Train on whole sentences, not only single words.")
        self.lengths = [len(example.sentence.tokens) for example in self.examples]
        super().__init__(DearParser(Network(tables, settings).to(device)))

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        shown = self.add_noise([self.examples[number] for number in batch], rng)
        learn = self.learn_in_one_pass if self._is_small(shown.sentences) else self.learn_by_replay
        found, rewards, learned = learn(shown, rng)
        if not learned and self.settings.always_step:
            for parameter in self.module.parameters():
                parameter.grad = torch.zeros_like(parameter)
        if learned or self.settings.always_step:
            self.update(done)
        return {
            "composer_reward": rewards.composer.mean(),
            "solver_reward": rewards.solver.mean(),
            "diversity": diversity(found, self.settings.samples),
        }

    def _is_small(self, sentences: list[Encoded]) -> bool:
        """Whether to learn in one pass. A replay pays by skipping sentences with no advantage,
        and against a batch's mean they all have one or none has."""
        settings = self.settings
        pairs = sum(len(sentence.content) ** 2 for sentence in sentences) * settings.samples
        compiles = self.module.query.is_cpu and settings.size % 4 == 0
        return settings.baseline == "batch" and pairs < _PAIRS_IN_MEMORY and compiles

    def learn_by_replay(self, shown: Shown, rng: np.random.Generator) -> Lesson:
        """Equation 5. Only sentences with a nonzero weight are replayed, which soon leaves few."""
        examples, sentences, keep = shown
        with torch.inference_mode():
            composer = Composer(self.module, sentences, keep)
            found = derive.derive(composer, self.settings.samples, rng)
        rewards = self.rewards(found, examples)
        weights = self._weights(rewards)
        active = np.flatnonzero((np.abs(weights) > _NO_ADVANTAGE).any((0, 2)))
        pairs = np.array([len(sentences[at].content) ** 2 for at in active]) * weights.shape[2]
        parts = np.cumsum(pairs) // _PAIRS_IN_MEMORY
        for part in np.unique(parts):
            chosen = active[parts == part]
            masks = None if keep is None else keep[chosen]
            composer = Composer(self.module, [sentences[at] for at in chosen], masks)
            replayed = found.select(np.isin(found.sentences, chosen))
            factors = weights[:, chosen].reshape(3, -1)
            wanted = np.abs(factors[0]) > _NO_ADVANTAGE
            terms = torch.stack(derive.log_probabilities(composer, replayed, wanted))
            (-terms * on(factors, terms)).sum().backward()
        return found, rewards, bool(len(active))

    def learn_in_one_pass(self, shown: Shown, rng: np.random.Generator) -> Lesson:
        from semgraft.parsers.reinforce.dear.small_batch import SmallBatch

        batch = SmallBatch(self.module, shown.sentences, shown.keep)
        found = derive.derive(batch, self.settings.samples, rng, batch.record)
        rewards = self.rewards(found, shown.examples)
        weights = self._weights(rewards).reshape(3, -1)
        if learned := bool((np.abs(weights) > _NO_ADVANTAGE).any()):
            terms = torch.stack(batch.log_probabilities(found))
            (-terms * on(weights, terms)).sum().backward()
        return found, rewards, learned

    def add_noise(self, examples: list[SentenceWithRoles], rng: np.random.Generator) -> Shown:
        sentences = [example.sentence for example in examples]
        hide, drop = self.settings.word_dropout, self.settings.dropout
        if hide:
            sentences = [
                s._replace(tokens=np.where(rng.random(len(s.tokens)) < hide, s.classes, s.tokens))
                for s in sentences
            ]
        if not drop:
            return Shown(examples, sentences, None)
        kept = rng.random((len(sentences), self.settings.size)) >= drop
        return Shown(examples, sentences, (kept / (1 - drop)).astype(np.float32))

    def rewards(self, found: Derivations, examples: list[SentenceWithRoles]) -> Rewards:
        """Equation 4."""
        if self.settings.reward_reentrancies:
            edges = derive.all_edges(found, self.module.tables, self.settings.force_controller)
        else:
            edges = derive.tree_edges(found)
        sizes = np.array([len(example.sentence.content) for example in examples])
        counts = np.array([example.edge_count for example in examples])[found.sentences]
        gold = np.concatenate([example.roles for example in examples])
        rollout, rollouts = found.rollout[edges.source], len(found.sentences)
        sentence = found.sentences[rollout]
        start = (np.cumsum(sizes**2) - sizes**2)[sentence]
        cell = found.place[edges.source] * sizes[sentence] + found.place[edges.target]
        wanted = gold[start + cell]
        predicted = np.bincount(rollout, minlength=rollouts)
        attached = np.bincount(rollout, wanted != NO_ROLE, rollouts)
        labelled = np.bincount(rollout, wanted == edges.role, rollouts)
        return Rewards(2 * attached / (predicted + counts), labelled / np.maximum(attached, 1))

    def _weights(self, rewards: Rewards) -> NDArray[np.float64]:
        """What multiplies each of the three `LogProbabilities`: `[3, sentences, samples]`."""
        both = np.stack(rewards).reshape(2, -1, self.settings.samples)
        over = (2,) if self.settings.baseline == "sentence" else (1, 2)
        unsolved = np.broadcast_to((both[1] < 1).any(1, keepdims=True), both[1].shape)
        advantages = both - both.mean(over, keepdims=True)
        return np.stack(np.divide([*advantages, self.settings.entropy * unsolved], both[0].size))
