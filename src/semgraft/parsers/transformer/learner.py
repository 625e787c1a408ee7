"""Teacher-forced training of the Transformer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from semgraft.errors import InputError
from semgraft.nn.optimisers import take_step, warm_cosine
from semgraft.nn.training import Batch, length_batches
from semgraft.parsers.jobs import Job, dev_scores, trainable
from semgraft.parsers.logical.seq2seq import plain_words
from semgraft.parsers.torch_training import finish, start
from semgraft.parsers.transformer.parser import (
    END,
    MAX_TOKENS,
    MAX_UNITS,
    PAD,
    SPECIAL,
    START,
    TransformerParser,
    form_units,
)
from semgraft.parsers.transformer.settings import Settings


class TransformerLearner:
    def __init__(self, job: Job, settings: Settings) -> None:
        device, train = start(job), trainable(job.train, MAX_TOKENS)
        forms = [form_units(graph, settings.notation) for graph in train]
        for graph, form in zip(train, forms, strict=True):
            if len(form) >= MAX_UNITS:
                cause = f"the form of training row {graph.id} has over {MAX_UNITS - 1:,} tokens"
                raise InputError(cause, "Leave that row out.")
        units = {unit for form in forms for unit in form}
        words = {word.casefold() for graph in train for word in plain_words(graph.text)}
        vocabulary = SPECIAL + sorted(units | (words - {unit.casefold() for unit in units}))
        self.settings, self.dev = settings, job.dev
        self.parser = TransformerParser(vocabulary, settings)
        self.parser.to(device)
        self.module = self.parser.network
        self.sources = [self.parser.encode(graph.text) for graph in train]
        self.targets = [[START, *(self.parser.ids[unit] for unit in form), END] for form in forms]
        learned = [parameter for parameter in self.module.parameters() if parameter.requires_grad]
        self.optimiser = torch.optim.AdamW(
            learned,
            settings.learning_rate,
            (0.9, 0.98),
            weight_decay=settings.weight_decay,
            fused=True,
        )

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        return length_batches([*map(len, self.targets)], self.settings.batch_size, rng, pool=6)

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        source = self.parser.pad([self.sources[number] for number in batch])
        target = self.parser.pad([self.targets[number] for number in batch])
        states = self.module.model(
            source, source != PAD, decoder_input_ids=target[:, :-1], use_cache=False
        ).last_hidden_state
        real = target[:, 1:] != PAD
        smoothing = self.settings.label_smoothing
        logits = self.module.lm_head(states[real])
        loss = cross_entropy(logits, target[:, 1:][real], label_smoothing=smoothing)
        loss.backward()
        take_step(self.optimiser, warm_cosine(done, self.settings.warmup), clip=1.0)
        return {"loss": loss.item()}

    def validate(self) -> Mapping[str, float]:
        return dev_scores(self.parser, self.dev)


def train_transformer(job: Job, settings: Settings) -> None:
    learner = TransformerLearner(job, settings)
    finish(job, learner, settings.epochs, learner.parser.vocabulary)
