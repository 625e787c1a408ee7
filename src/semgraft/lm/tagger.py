"""The slice predictor of section 6.1: a variational autoencoder on one layer's states."""

from __future__ import annotations

import shutil
from collections.abc import Sequence

import msgspec
import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from semgraft.errors import InputError
from semgraft.lm.backbone import LAST, Backbone
from semgraft.lm.examples import Example
from semgraft.lm.feed import Feed
from semgraft.lm.optimising import Descent, sample_batch
from semgraft.lm.parts import Standardise
from semgraft.lm.settings import Settings
from semgraft.nn.checkpoints import WEIGHTS_FILE
from semgraft.nn.training import Schedule, fit
from semgraft.runs.folder import Recipe, Run, StoredModel, open_run
from semgraft.slices.bits import Codes, Quality, Tally, pack
from semgraft.slices.relatives import SLOTS

_THRESHOLDS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25)
_FOLDERS = "tagger-layer"


class Tagger(nn.Module):
    """Predicts the next token's slice from a state that has not read that token."""

    threshold: Tensor

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        hidden, latent = settings.tagger_width, settings.latent_width
        self.standardise = Standardise(width)
        self.encode = nn.Sequential(
            nn.Linear(width, hidden),
            nn.GELU(),
            nn.Dropout(settings.slice_dropout),
            nn.Linear(hidden, 2 * latent),
        )
        self.decode = nn.Sequential(nn.Linear(latent, hidden), nn.GELU(), nn.Linear(hidden, SLOTS))
        self.register_buffer("threshold", torch.tensor(0.5))

    def losses(self, states: Tensor, bits: Tensor) -> tuple[Tensor, Tensor]:
        """The cross-entropy of the bits from one latent sample, and the latent's divergence."""
        mean, log_variance = self.encode(self.standardise(states)).chunk(2, dim=-1)
        latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        entropy = functional.binary_cross_entropy_with_logits(self.decode(latent), bits) * SLOTS
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(-1).mean() / 2
        return entropy, divergence

    def chances(self, states: Tensor) -> Tensor:
        """Each bit's probability at the latent's mean, `[tokens, 17]`."""
        mean, _ = self.encode(self.standardise(states)).chunk(2, dim=-1)
        return torch.sigmoid(self.decode(mean))

    def bits(self, states: Tensor) -> Tensor:
        return (self.chances(states) > self.threshold).float()

    def codes(self, states: Tensor) -> Codes:
        return pack(self.bits(states).cpu().numpy())


def tagger_layer(backbone: Backbone, layer: int | None) -> int:
    """The layer as `Backbone.states` numbers it."""
    layer = round(backbone.depth * 2 / 3) if layer is None else layer
    if not 0 <= layer <= backbone.depth:
        fix = f"Choose from 0, the input embedding, to {backbone.depth}."
        raise InputError(f"{backbone.name} has no layer {layer}", fix)
    return LAST if layer == backbone.depth else layer


def train_tagger(
    backbone: Backbone,
    layer: int,
    train: Sequence[Example],
    dev: Sequence[Example],
    settings: Settings,
    parent: Run,
) -> tuple[Tagger, Quality]:
    """Train, resume or reopen a tagger in a folder of its own inside another run's.

    The epoch and the threshold are those with the best F on dev.
    """
    feed = Feed(backbone, [layer], cached=True)
    feed.prepare([*train, *dev])
    torch.manual_seed(parent.recipe.seed)
    tagger = Tagger(backbone.width, settings).to(backbone.device)
    folder = parent.path / f"{_FOLDERS}{backbone.depth if layer == LAST else layer}"
    with open_run(folder, Recipe("tagger", {}, parent.recipe.seed, {})) as run:
        if not run.finished:
            tagger.standardise.calibrate(sample_batch(feed, train).states)
            learner = _Learner(tagger, feed, train, dev, settings)
            schedule = Schedule(settings.tagger_epochs, "f1", patience=settings.patience)
            history = fit(learner, run, schedule)
            tagger.threshold.fill_(history.dev["threshold"])
            run.finish({WEIGHTS_FILE: save(tagger.state_dict())}, history.summary())
    stored = StoredModel(folder)
    tagger.load_state_dict(load_file(stored.file(WEIGHTS_FILE)))
    quality = msgspec.convert(stored.manifest.summary["dev"], Quality)
    return tagger.eval().requires_grad_(False), quality


def remove_taggers(parent: Run) -> None:
    for folder in parent.path.glob(f"{_FOLDERS}*"):
        shutil.rmtree(folder)


class _Learner(Descent):
    def __init__(
        self,
        tagger: Tagger,
        feed: Feed,
        train: Sequence[Example],
        dev: Sequence[Example],
        settings: Settings,
    ) -> None:
        groups = [(tagger, settings.slice_rate)]
        super().__init__(tagger, groups, settings.weight_decay, feed, train, settings.batch_size)
        self.tagger, self.dev, self.kl_weight = tagger, dev, settings.kl_weight

    def step(self, batch: Sequence[int], rng: np.random.Generator, done: float) -> dict[str, float]:
        loaded = self.batch(batch)
        entropy, divergence = self.tagger.losses(loaded.states, loaded.bits())
        self.descend(entropy + self.kl_weight * divergence, done)
        return {"loss": entropy.item(), "divergence": divergence.item()}

    def validate(self) -> dict[str, float]:
        tallies = {threshold: Tally() for threshold in _THRESHOLDS}
        for batch in self.feed.batches(self.dev):
            chances = self.tagger.chances(batch.states).cpu().numpy()
            for threshold, tally in tallies.items():
                tally.add(batch.codes(), pack(chances > threshold))
        best = max(tallies, key=lambda threshold: tallies[threshold].quality().f1)
        return {**msgspec.structs.asdict(tallies[best].quality()), "threshold": best}
