"""REINFORCE with one reward for both the Composer and the Solver."""

from __future__ import annotations

import random
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.nn.tensors import on
from semgraft.nn.training import Batch, length_batches
from semgraft.parsers.jobs import trainable
from semgraft.parsers.logical import place_all
from semgraft.parsers.reinforce.base import ReinforceLearner
from semgraft.parsers.reinforce.lear import Settings
from semgraft.parsers.reinforce.lear.algebra import Encoded, gold_frames, learn_tables, similarity
from semgraft.parsers.reinforce.lear.network import Network, States
from semgraft.parsers.reinforce.lear.parser import LearParser, derive, log_probabilities


class SentenceWithFrames(NamedTuple):
    sentence: Encoded
    target: list[Hashable]


class LearLearner(ReinforceLearner):
    def __init__(self, train: list[Graph], settings: Settings, device: torch.device) -> None:
        golds, stand_ins = place_all(trainable(train))
        tables = learn_tables(golds, stand_ins)
        self.settings, self.algebra = settings, tables.algebra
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
        super().__init__(LearParser(Network(tables, settings).to(device)))

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        lengths = [len(example.sentence.tokens) for example in self.examples]
        return length_batches(lengths, self.settings.batch_size, rng, pool=1)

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
