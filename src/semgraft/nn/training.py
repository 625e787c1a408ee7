"""The training loop of every neural model: seeded, logged, and resumable after a kill.

All randomness is derived from the seed and the step's number, so a resumed run repeats
exactly what an unbroken one does.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import Protocol

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from semgraft.errors import log
from semgraft.nn.checkpoints import learned_weights, load_checkpoint, save_checkpoint, set_weights
from semgraft.nn.optimisers import diverged
from semgraft.store.folder import Run
from semgraft.store.progress import progress

_CHECKPOINT_SECONDS = 15.0
_WORK_PER_CHECKPOINT = 30
"""Large models wait this many times as long as saving takes before they save again."""

Batch = Sequence[int]


class Learner(Protocol):
    """What the loop needs from a model."""

    @property
    def module(self) -> nn.Module: ...

    @property
    def optimiser(self) -> Optimizer: ...

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        """One epoch, as the example numbers of each batch. Every epoch has as many batches."""

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        """Update the model; `done` runs from 0 to 1. Return batch means for the curves."""

    def validate(self) -> Mapping[str, float]:
        """Scores on dev, or nothing if there is no dev set."""


class Schedule(msgspec.Struct, frozen=True):
    epochs: int
    choose_by: str | None = None
    """The dev score whose best epoch is kept. With none, the last epoch is."""
    lower_is_better: bool = False
    patience: int | None = None
    """Stop after this many epochs without a better score."""
    log_every: int = 500
    """Examples for each point of the curves."""


class History(msgspec.Struct):
    steps: int = 0
    examples: int = 0
    epochs: int = 0
    seconds: float = 0.0
    records: list[dict[str, float]] = []
    dev: dict[str, float] = {}
    """The scores of the epoch that is kept."""
    kept_epoch: int = 0
    window: dict[str, float] = {}
    window_examples: int = 0

    def summary(self) -> dict[str, object]:
        return {
            "epochs": self.epochs,
            "kept_epoch": self.kept_epoch,
            "seconds": round(self.seconds, 1),
            "dev": self.dev,
        }

    def add(self, means: Mapping[str, float], examples: int) -> None:
        self.steps += 1
        self.examples += examples
        self.window_examples += examples
        for name, mean in means.items():
            self.window[name] = self.window.get(name, 0.0) + float(mean) * examples

    def close_window(self) -> str:
        means = {name: total / self.window_examples for name, total in self.window.items()}
        self.records.append({"epoch": self.epochs + 1, "examples": self.examples, **means})
        self.window, self.window_examples = {}, 0
        return _describe(means)


def fit(learner: Learner, run: Run, schedule: Schedule) -> History:
    """Train, or go on from the run's checkpoint. The module ends with the kept weights."""
    history, best = History(), dict[str, Tensor]()
    if run.checkpoint.exists():
        best, state = load_checkpoint(run.checkpoint, learner.module, learner.optimiser)
        history = msgspec.convert(state, History)
        log.info("resuming %s after %d steps", run.path, history.steps)
    interval = float(os.environ.get("SEMGRAFT_CHECKPOINT_SECONDS", _CHECKPOINT_SECONDS))
    started = time.monotonic() - history.seconds
    next_save = time.monotonic() + interval

    def save_if_due() -> None:
        nonlocal next_save
        if (now := time.monotonic()) >= next_save:
            history.seconds = now - started
            save_checkpoint(run.checkpoint, learner.module, learner.optimiser, best, history)
            run.write_metrics(history.records)
            saved = time.monotonic()
            next_save = saved + (interval and max(interval, _WORK_PER_CHECKPOINT * (saved - now)))

    while history.epochs < schedule.epochs and not _out_of_patience(history, schedule):
        batches = learner.batches(np.random.default_rng([run.recipe.seed, 0, history.epochs]))
        first, remark = history.epochs * len(batches), ""
        learner.module.train()
        with progress(f"epoch {history.epochs + 1}/{schedule.epochs}", len(batches)) as advance:
            for batch in batches[history.steps - first :]:
                rng = np.random.default_rng([run.recipe.seed, 1, history.steps])
                _seed_torch(int(rng.integers(2**62)))
                done = history.steps / (schedule.epochs * len(batches))
                history.add(learner.step(batch, rng, done), len(batch))
                if history.window_examples >= schedule.log_every:
                    remark = history.close_window()
                advance(history.steps - first, remark)
                save_if_due()
        if _end_epoch(learner, history, schedule) and schedule.choose_by:
            best = learned_weights(learner.module)
        save_if_due()
    if best:
        set_weights(learner.module, best)
    learner.module.eval()
    history.seconds = time.monotonic() - started
    run.write_metrics(history.records)
    return history


def length_batches(
    lengths: Sequence[int], size: int, rng: np.random.Generator, pool: int = 50
) -> list[list[int]]:
    """Shuffled batches of similar length: each `pool` batches are sorted together."""
    order = rng.permutation(len(lengths)).tolist()
    batches = []
    for start in range(0, len(order), size * pool):
        chunk = sorted(order[start : start + size * pool], key=lengths.__getitem__)
        batches += [chunk[at : at + size] for at in range(0, len(chunk), size)]
    return [batches[number] for number in rng.permutation(len(batches))]


def _seed_torch(seed: int) -> None:
    # torch.manual_seed also queues work for every absent accelerator, which is slow.
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)


def _end_epoch(learner: Learner, history: History, schedule: Schedule) -> bool:
    """Score the epoch on dev and say whether it is the one to keep so far."""
    if history.window_examples:
        history.close_window()
    if not all(p.isfinite().all() for p in learner.module.parameters() if p.requires_grad):
        raise diverged()
    learner.module.eval()
    with torch.no_grad():
        scores = {name: float(value) for name, value in learner.validate().items()}
    history.epochs += 1
    if scores:
        named = {f"dev_{name}": value for name, value in scores.items()}
        history.records.append({"epoch": history.epochs, "examples": history.examples, **named})
        log.info("epoch %d: dev %s", history.epochs, _describe(scores))
    key = schedule.choose_by
    if key is not None and key in history.dev:
        gain = (scores[key] - history.dev[key]) * (-1 if schedule.lower_is_better else 1)
        if not gain >= 0:
            return False
    history.dev, history.kept_epoch = scores, history.epochs
    return True


def _out_of_patience(history: History, schedule: Schedule) -> bool:
    waited = history.epochs - history.kept_epoch
    return schedule.patience is not None and waited >= schedule.patience


def _describe(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in values.items())
