"""The two ends of training that all torch parsers share."""

from __future__ import annotations

import msgspec
import torch

from semgraft.nn.checkpoints import weights_file
from semgraft.nn.devices import use_device
from semgraft.nn.training import Learner, Schedule, fit
from semgraft.parsers.jobs import TABLES_FILE, Job


def start(job: Job) -> torch.device:
    """Choose the device and seed the first weights."""
    device = use_device(job.device, job.threads)
    torch.manual_seed(job.run.recipe.seed)
    return device


def finish(
    job: Job, learner: Learner, epochs: int, tables: object, log_every: int = 500, **summary: object
) -> None:
    """Train, keep the epoch that is best on dev, and store it with its tables."""
    schedule = Schedule(epochs, "accuracy" if job.dev else None, log_every=log_every)
    history = fit(learner, job.run, schedule)
    files = weights_file(learner.module)
    if tables is not None:
        files[TABLES_FILE] = msgspec.json.encode(tables)
    job.finish(files, history.summary() | summary)
