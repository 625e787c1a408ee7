"""What the training loop asks of a network on a pretrained model's states: a head or a tagger."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from semgraft.errors import SemgraftError, log
from semgraft.lm.backbones import LAST
from semgraft.lm.backbones.batches import Batch, BatchLoader
from semgraft.lm.heads.sliced import Tagger
from semgraft.lm.sentences import Sentence, present
from semgraft.lm.settings import Settings
from semgraft.lm.training.job import TAGGER_FOLDERS, Job
from semgraft.nn.checkpoints import WEIGHTS_FILE, load_weights
from semgraft.nn.optimisers import diverged, take_step
from semgraft.nn.training import Schedule, fit, length_batches
from semgraft.slices.bits import Quality, pack
from semgraft.store.folder import Recipe, StoredModel, open_run

_WARM_UP = 0.03
_THRESHOLDS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25)


@dataclass
class StateLearner:
    module: nn.Module
    rates: Mapping[nn.Module, float]
    """The learning rates of the module's parts. The last to name a parameter counts."""
    loader: BatchLoader
    settings: Settings
    train: Sequence[Sentence]
    loss: Callable[[Batch], tuple[Tensor, dict[str, Tensor]]]
    """Gives what is minimised, and what the curves show."""
    validate: Callable[[], dict[str, float]] = dict

    def __post_init__(self) -> None:
        rates = self.rates.items()
        rate_of = {p: rate for part, rate in rates for p in part.parameters() if p.requires_grad}
        groups = [
            {"params": [p for p in rate_of if rate_of[p] == rate], "lr": rate}
            for rate in sorted(set(rate_of.values()))
        ]
        self.optimiser = torch.optim.AdamW(
            groups, weight_decay=self.settings.weight_decay, fused=True
        )

    def batches(self, rng: np.random.Generator) -> list[list[int]]:
        # Only a model that runs in training pays for padding; mixed batches learn better.
        pool = 1 if self.loader.cached else 50
        return length_batches([*map(len, self.train)], self.settings.batch_size, rng, pool)

    def step(self, batch: Sequence[int], rng: np.random.Generator, done: float) -> dict[str, float]:
        """The rate warms up, then falls evenly to zero."""
        loss, shown = self.loss(self.loader.batch([self.train[at] for at in batch], training=True))
        if not loss.isfinite():
            raise diverged()
        loss.backward()
        take_step(self.optimiser, min(0.1 + done / _WARM_UP, 1 - done))
        return {name: value.item() for name, value in shown.items()}


def perplexity(nats: float, vocabulary: int) -> float:
    """Of a mean dev loss. Twice the loss of guessing evenly is no model at all."""
    if not nats < 2 * math.log(vocabulary):
        fix = "Train into a new folder with a lower --set rate, slice_rate or lm_rate."
        raise SemgraftError(f"training has diverged: the dev loss is {nats:.3g} nats", fix)
    if nats > math.log(vocabulary):
        log.warning("a dev perplexity of %.0f is worse than guessing", math.exp(nats))
    return math.exp(nats)


def train_tagger(
    job: Job, layer: int, train: Sequence[Sentence], dev: Sequence[Sentence]
) -> tuple[Tagger, Quality]:
    """Train, resume or reopen a tagger, in a folder of its own inside the job's.

    Its epoch and threshold have the best F on dev.
    """
    backbone, settings = job.backbone, job.settings
    loader = BatchLoader(backbone, [layer], cached=True)
    loader.prepare([*train, *dev])
    torch.manual_seed(job.seed)
    tagger = Tagger(backbone.width, settings).to(backbone.device)

    def loss(batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        entropy, divergence = tagger.losses(batch.states, batch.bits())
        shown = {"loss": entropy, "divergence": divergence}
        return entropy + settings.kl_weight * divergence, shown

    def validate() -> dict[str, float]:
        gold = np.concatenate([present(sentence.codes) for sentence in dev])
        chances = torch.cat([tagger.chances(batch.states) for batch in loader.batches(dev)]).cpu()
        found = {least: Quality.of(gold, pack(chances.numpy() > least)) for least in _THRESHOLDS}
        best = max(found, key=lambda threshold: found[threshold].f1)
        return {**msgspec.structs.asdict(found[best]), "threshold": best}

    folder = job.run.path / f"{TAGGER_FOLDERS}{backbone.depth if layer == LAST else layer}"
    with open_run(folder, Recipe("tagger", {}, job.seed, {})) as run:
        if not run.finished:
            tagger.standardise.calibrate(loader.sample(train).states)
            rates: dict[nn.Module, float] = {tagger: settings.slice_rate}
            learner = StateLearner(tagger, rates, loader, settings, train, loss, validate)
            schedule = Schedule(settings.tagger_epochs, "f1", patience=settings.patience)
            history = fit(learner, run, schedule)
            tagger.threshold.fill_(history.dev["threshold"])
            run.finish({WEIGHTS_FILE: save(tagger.state_dict())}, history.summary())
    stored = StoredModel(folder)
    load_weights(tagger.state_dict(), stored)
    quality = msgspec.convert(stored.manifest.summary["dev"], Quality)
    return tagger.eval().requires_grad_(False), quality
