"""LEAR one sample at a time, with every adjacent pair rescored at each step.

It shares its weights and its algebra of meanings with the batched version.
"""

import math

import numpy as np
import torch

from semgraft.nn.tree_lstm import State
from semgraft.parsers.reinforce.lear.algebra import similarity
from semgraft.parsers.reinforce.lear.model import MERGE, OPERATIONS, PLACEHOLDERS


def merge(network, lefts, rights):
    (h1, c1), (h2, c2) = (map(torch.stack, zip(*side, strict=True)) for side in (lefts, rights))
    gates = network.cell.first(h1) + network.cell.second(h2)
    enter, forget1, forget2, output, candidate = gates.split(network.settings.size, 1)
    cell = enter.sigmoid() * candidate.tanh() + forget1.sigmoid() * c1 + forget2.sigmoid() * c2
    return State(output.sigmoid() * cell.tanh(), cell.tanh())


def derive(network, sentence, leaves, given=None):
    """Sample a derivation, or follow `given` choices: its meaning, log-probability and entropy."""
    algebra, (table, (numbers,)) = network.tables.algebra, leaves
    items = [(table.hidden[n], table.cell[n]) for n in numbers]
    meanings, chosen, entropies = list(sentence.meanings), [], []

    def choose(scores):
        if len(scores) == 1:
            return 0
        log_probs = scores.log_softmax(0)
        pick = given[len(chosen)] if given else int(log_probs.exp().multinomial(1))
        chosen.append(log_probs[pick])
        entropies.append(-(log_probs.exp() * log_probs).sum() / math.log(len(scores)))
        return pick

    while len(items) > 1:
        parents = merge(network, items[:-1], items[1:])
        scores = network.scores(parents.hidden)
        at = choose(scores[:, MERGE])
        item, (left, right) = (parents.hidden[at], parents.cell[at]), meanings[at : at + 2]
        meaning = right if left is None else left
        if left is not None and right is not None:
            options = algebra.options(left, right)
            operation = options[choose(scores[at, OPERATIONS:][options])] if options else None
            meaning = algebra.apply(left, right, operation)
            placeholder = choose(scores[at, PLACEHOLDERS:OPERATIONS])
            item = table.hidden[placeholder], table.cell[placeholder]
        items[at : at + 2], meanings[at : at + 2] = [item], [meaning]
    return meanings[0], sum(chosen), sum(entropies) / len(entropies)


def train_step(learner, batch, rng):
    network, algebra, settings, loss = learner.module, learner.algebra, learner.settings, 0.0
    for sentence, target in (learner.examples[number] for number in batch):
        leaves = network.leaves([sentence])
        samples = [derive(network, sentence, leaves) for _ in range(settings.samples)]
        outputs = (algebra.flatten(algebra.finish(m, sentence.labels)) for m, _, _ in samples)
        rewards = np.array([similarity(output, target) for output in outputs])
        rewards **= settings.reward_power
        for advantage, (_, log_prob, entropy) in zip(
            rewards - rewards.mean(), samples, strict=True
        ):
            loss = loss - advantage * log_prob - settings.entropy * entropy
    (loss / (len(batch) * settings.samples)).backward()
    learner.update(0.0)
