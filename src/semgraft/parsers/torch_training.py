"""The two ends of training that torch parsers share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import torch

from semgraft import datasets
from semgraft.graph import Graph
from semgraft.nn.checkpoints import weights_file
from semgraft.nn.devices import use_device
from semgraft.nn.training import Schedule, fit, length_batches
from semgraft.parsers.jobs import TABLES_FILE, Job, dev_scores
from semgraft.parsers.protocols import Parser


def start(job: Job) -> torch.device:
    """Choose the device and seed the first weights."""
    device = use_device(job.device, job.threads)
    torch.manual_seed(job.run.recipe.seed)
    return device


class ParserLearner:
    """Is built from training graphs, settings and a device, and judged by whole forms on dev."""

    parser: Parser
    module: Any
    settings: Any
    dev: list[Graph]
    lengths: list[int]
    """Of the training examples."""
    pool = 1
    """This many batches are sorted by length together."""
    tables: object = None
    """What is stored beside the weights."""
    summary: Mapping[str, object] = {}
    log_every = 500

    @classmethod
    def train(cls: Any, job: Job, settings: Any) -> None:
        """Train, keep the epoch that is best on dev, and store it."""
        learner = cls(job.train, settings, start(job))
        learner.dev = datasets.sample(job.dev, getattr(settings, "dev_limit", None), 0)
        choose_by = "accuracy" if job.dev else None
        schedule = Schedule(settings.epochs, choose_by, log_every=cls.log_every)
        history = fit(learner, job.run, schedule)
        files = weights_file(learner.module)
        if learner.tables is not None:
            files[TABLES_FILE] = msgspec.json.encode(learner.tables)
        job.finish(files, history.summary() | learner.summary)

    def batches(self, rng: np.random.Generator) -> list[list[int]]:
        return length_batches(self.lengths, self.settings.batch_size, rng, self.pool)

    def validate(self) -> Mapping[str, float]:
        return dev_scores(self.parser, self.dev)
