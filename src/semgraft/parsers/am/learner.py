"""Training: each word's constant, and its head with its operation, by cross-entropy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from semgraft.algebra import Tree
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.nn.optimisers import take_step
from semgraft.nn.tensors import Ints, on
from semgraft.nn.training import Batch, length_batches
from semgraft.parsers.am import Settings
from semgraft.parsers.am.network import Network
from semgraft.parsers.am.parser import MAX_TOKENS, AMParser
from semgraft.parsers.am.reading import Reader, Sentence
from semgraft.parsers.am.tables import Tables, learn_tables, without_lemmas
from semgraft.parsers.am.treebank import decompose_all
from semgraft.parsers.jobs import trainable
from semgraft.parsers.torch_training import ParserLearner

_NAMED = 10
_NO_TARGET = -1
_LENGTH_POOL = 8


class Example(NamedTuple):
    sentence: Sentence
    targets: Ints
    """`[words, 3]`: each word's constant, head and operation."""


class AMLearner(ParserLearner):
    tables: Tables

    def __init__(self, train: list[Graph], settings: Settings, device: torch.device) -> None:
        bank = decompose_all(trainable(train, MAX_TOKENS))
        reasons = {graph.id or graph.text: why for graph, why in bank.failures}
        named = "; ".join(f"{row} ({why})" for row, why in [*reasons.items()][:_NAMED])
        if not bank.trees:
            fix = "Check the forms with `semgraft check`."
            raise InputError(f"no training graph has an AM tree: {named}", fix)
        if bank.failures:
            log.warning("left out %d training rows with no AM tree: %s", len(bank.failures), named)
        trees = [*map(without_lemmas, bank.trees)]
        self.tables = learn_tables(bank, trees)
        self.settings, self.summary = settings, {"without_tree": reasons}
        reader = Reader(self.tables)
        read = (reader.read(gold.graph.text) for gold in bank.golds)
        self.examples = [self._example(s, t) for s, t in zip(read, trees, strict=True) if s.words]
        if not self.examples:
            cause = "no training sentence has a content word"
            raise InputError(cause, "Give forms whose nodes are spelled like their words.")
        self.module = Network(reader, settings).to(device)
        self.parser = AMParser(self.module)
        self.optimiser = torch.optim.AdamW(
            self.module.parameters(), settings.rate, weight_decay=settings.weight_decay, fused=True
        )

    def _example(self, sentence: Sentence, tree: Tree) -> Example:
        """A head that the lexicon takes for a function word gives no arc to learn."""
        numbers = {word.position: at for at, word in enumerate(sentence.words)}
        constants, operations = self.tables.constant_numbers, self.tables.operation_numbers
        targets = []
        for position in numbers:
            constant, operation, head = tree[position]
            above = numbers.get(position if head is None else head, _NO_TARGET)
            targets.append([constants[constant], above, operations[operation]])
        return Example(sentence, np.array(targets))

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        lengths = [len(example.sentence.words) for example in self.examples]
        batches: list[list[int]] = []
        while len(batches) < self.settings.least_steps:
            batches += length_batches(lengths, self.settings.batch_size, rng, _LENGTH_POOL)
        return batches

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        examples = [self.examples[number] for number in batch]
        tags, arcs = self.module(self.module.batch([each.sentence for each in examples], rng))
        targets = np.full((*tags.shape[:2], 3), _NO_TARGET)
        for at, example in enumerate(examples):
            targets[at, : len(example.targets)] = example.targets
        constants, heads, operations = targets.reshape(-1, 3).T
        joined = np.where(heads == _NO_TARGET, _NO_TARGET, heads * arcs.shape[3] + operations)
        loss = torch.nn.NLLLoss(ignore_index=_NO_TARGET, reduction="sum")
        losses = [
            loss(scores.view(len(gold), -1), on(gold, scores)) / len(examples)
            for scores, gold in ((tags, constants), (arcs, joined))
        ]
        torch.stack(losses).sum().backward()
        take_step(self.optimiser, 1 - done)
        return {"constant_loss": losses[0].item(), "arc_loss": losses[1].item()}
