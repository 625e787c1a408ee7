"""LoRA training, with the loss on the form's tokens alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from semgraft import datasets
from semgraft.errors import InputError, log
from semgraft.nn import hub
from semgraft.nn.optimisers import take_step, warm_cosine
from semgraft.nn.tensors import padded
from semgraft.nn.training import Batch, length_batches
from semgraft.parsers.jobs import Job, dev_scores
from semgraft.parsers.llm.parser import LlmParser
from semgraft.parsers.llm.settings import Settings
from semgraft.parsers.torch_training import finish, start

_UNSCORED = -100

PromptAndAnswer = tuple[list[int], list[int]]


class LlmLearner:
    def __init__(self, job: Job, settings: Settings) -> None:
        self.settings, self.dev = settings, datasets.sample(job.dev, settings.dev_limit, 0)
        self.parser = LlmParser(settings, start(job))
        self.module = self.parser.network
        adapted = [f".{layer}" for layer in self.module.targeted_module_names]
        for name in settings.modules.split(","):
            if name != "all-linear" and not any(each.endswith(f".{name}") for each in adapted):
                log.warning("'%s' in the setting 'modules' is no layer of %s", name, settings.lm)
        limit = min(settings.max_length, self.parser.window)
        examples = [(self.parser.prompt(g.text), self.parser.answer(g)) for g in job.train]
        self.examples = [each for each in examples if len(each[0]) + len(each[1]) <= limit]
        if not self.examples:
            raise InputError(f"every example is past {limit} tokens", "Raise max_length.")
        if long := len(examples) - len(self.examples):
            log.warning("left out %d training rows of over %d model tokens", long, limit)
        adapters = [weight for weight in self.module.parameters() if weight.requires_grad]
        self.optimiser = torch.optim.AdamW(
            adapters, settings.learning_rate, weight_decay=0.0, fused=True
        )

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        lengths = [len(prompt) + len(answer) for prompt, answer in self.examples]
        return length_batches(lengths, self.settings.batch_size, rng, pool=8)

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        examples, size = [self.examples[number] for number in batch], self.settings.micro_batch
        tokens, total = sum(len(answer) for _, answer in examples), 0.0
        for at in range(0, len(examples), size):
            loss = self._summed_loss(examples[at : at + size]) / tokens
            loss.backward()
            total += loss.item()
        take_step(self.optimiser, warm_cosine(done, self.settings.warmup), clip=1.0)
        return {"loss": total}

    def _summed_loss(self, examples: list[PromptAndAnswer]) -> Tensor:
        ids = padded([(prompt + answer)[:-1] for prompt, answer in examples], self.parser.end)
        wanted = [[_UNSCORED] * (len(prompt) - 1) + answer for prompt, answer in examples]
        # Padding on the right needs no mask, and the shortest prompt needs no logits.
        kept = ids.shape[1] - min(len(prompt) for prompt, _ in examples) + 1
        output = self.module(
            input_ids=ids.to(self.parser.device), logits_to_keep=kept, use_cache=False
        )
        targets = padded(wanted, _UNSCORED)[:, -kept:].to(self.parser.device)
        logits = output.logits[:, -kept:].flatten(0, 1).float()
        return cross_entropy(logits, targets.flatten(), ignore_index=_UNSCORED, reduction="sum")

    def validate(self) -> Mapping[str, float]:
        return dev_scores(self.parser, self.dev)


def train_llm(job: Job, settings: Settings) -> None:
    learner, base = LlmLearner(job, settings), hub.absolute(settings.lm)
    weights = learner.parser.fingerprint
    finish(job, learner, settings.epochs, None, log_every=100, base=base, base_fingerprint=weights)
