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
from semgraft.parsers.jobs import Job, trainable
from semgraft.parsers.logical import place_all
from semgraft.parsers.reinforce.base import ReinforceLearner
from semgraft.parsers.reinforce.lear import Settings
from semgraft.parsers.reinforce.lear.algebra import similarity
from semgraft.parsers.reinforce.lear.network import Network, States
from semgraft.parsers.reinforce.lear.parser import LearParser, Rollout, derive, log_probabilities
from semgraft.parsers.reinforce.lear.tables import Encoded, gold_frames, learn_tables
from semgraft.parsers.torch_training import finish, start


class SentenceWithFrames(NamedTuple):
    sentence: Encoded
    target: list[Hashable]


class LearLearner(ReinforceLearner):
    def __init__(
        self, train: list[Graph], dev: list[Graph], settings: Settings, device: torch.device
    ) -> None:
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
        super().__init__(LearParser(Network(tables, settings).to(device)), dev)

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        lengths = [len(example.sentence.tokens) for example in self.examples]
        return length_batches(lengths, self.settings.batch_size, rng, pool=1)

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        examples = [self.examples[number] for number in batch]
        sentences, samples = [example.sentence for example in examples], self.settings.samples
        states = States(self.module, sentences)
        rollouts = derive(states, sentences, samples, random.Random(int(rng.integers(2**62))))
        outputs = [self.output(examples[at // samples], each) for at, each in enumerate(rollouts)]
        rewards = np.array(
            [
                similarity(output, examples[at // samples].target)
                for at, output in enumerate(outputs)
            ]
        ).reshape(-1, samples)
        log_probs, entropies = log_probabilities(states, rollouts)
        earned = rewards**self.settings.reward_power
        advantages = on((earned - earned.mean(1, keepdims=True)).ravel(), log_probs)
        gains = advantages * log_probs + self.settings.entropy * entropies
        (-gains.mean()).backward()
        self.update(done)
        distinct = {(at // samples, *output) for at, output in enumerate(outputs)}
        return {"composer_reward": rewards.mean(), "diversity": len(distinct) / len(outputs)}

    def output(self, example: SentenceWithFrames, rollout: Rollout) -> list[Hashable]:
        return self.algebra.flatten(self.algebra.finish(rollout.meaning, example.sentence.labels))


def train_lear(job: Job, settings: Settings) -> None:
    learner = LearLearner(job.train, job.dev, settings, start(job))
    finish(job, learner, settings.epochs, learner.module.tables)
