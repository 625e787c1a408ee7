"""Training the slice predictor, in a folder of its own inside another run's."""

from __future__ import annotations

import shutil
from collections.abc import Sequence

import msgspec
import numpy as np
import torch
from safetensors.torch import save

from semgraft.lm.backbones.batches import BatchLoader
from semgraft.lm.backbones.pretrained import LAST, Backbone
from semgraft.lm.data.sentences import Sentence
from semgraft.lm.heads.predicted import Tagger
from semgraft.lm.settings import Settings
from semgraft.lm.training.learner import BaseLearner
from semgraft.nn.checkpoints import WEIGHTS_FILE, load_weights
from semgraft.nn.training import Schedule, fit
from semgraft.runs.folder import Recipe, Run, StoredModel, open_run
from semgraft.slices.bits import Quality, Tally, pack

_THRESHOLDS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25)
_FOLDERS = "tagger-layer"


def train_tagger(
    backbone: Backbone,
    layer: int,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    settings: Settings,
    parent: Run,
) -> tuple[Tagger, Quality]:
    """Train, resume or reopen a tagger. Its epoch and threshold have the best F on dev."""
    loader = BatchLoader(backbone, [layer], cached=True)
    loader.prepare([*train, *dev])
    torch.manual_seed(parent.recipe.seed)
    tagger = Tagger(backbone.width, settings).to(backbone.device)
    folder = parent.path / f"{_FOLDERS}{backbone.depth if layer == LAST else layer}"
    with open_run(folder, Recipe("tagger", {}, parent.recipe.seed, {})) as run:
        if not run.finished:
            tagger.standardise.calibrate(loader.sample(train).states)
            learner = _Learner(tagger, loader, train, dev, settings)
            schedule = Schedule(settings.tagger_epochs, "f1", patience=settings.patience)
            history = fit(learner, run, schedule)
            tagger.threshold.fill_(history.dev["threshold"])
            run.finish({WEIGHTS_FILE: save(tagger.state_dict())}, history.summary())
    stored = StoredModel(folder)
    load_weights(tagger.state_dict(), stored)
    quality = msgspec.convert(stored.manifest.summary["dev"], Quality)
    return tagger.eval().requires_grad_(False), quality


def remove_taggers(parent: Run) -> None:
    for folder in parent.path.glob(f"{_FOLDERS}*"):
        shutil.rmtree(folder)


class _Learner(BaseLearner):
    def __init__(
        self,
        tagger: Tagger,
        loader: BatchLoader,
        train: Sequence[Sentence],
        dev: Sequence[Sentence],
        settings: Settings,
    ) -> None:
        super().__init__(tagger, [(tagger, settings.slice_rate)], loader, train, settings)
        self.tagger, self.dev = tagger, dev

    def step(self, batch: Sequence[int], rng: np.random.Generator, done: float) -> dict[str, float]:
        loaded = self.batch(batch)
        entropy, divergence = self.tagger.losses(loaded.states, loaded.bits())
        self.descend(entropy + self.settings.kl_weight * divergence, done)
        return {"loss": entropy.item(), "divergence": divergence.item()}

    def validate(self) -> dict[str, float]:
        tallies = {threshold: Tally() for threshold in _THRESHOLDS}
        for batch in self.loader.batches(self.dev):
            chances = self.tagger.chances(batch.states).cpu().numpy()
            for threshold, tally in tallies.items():
                tally.add(batch.codes(), pack(chances > threshold))
        best = max(tallies, key=lambda threshold: tallies[threshold].quality().f1)
        return {**msgspec.structs.asdict(tallies[best].quality()), "threshold": best}
