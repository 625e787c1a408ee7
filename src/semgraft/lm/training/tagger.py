"""Training the slice predictor, in a folder of its own inside another run's."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
import torch
from safetensors.torch import save
from torch import Tensor

from semgraft.lm.backbones import LAST
from semgraft.lm.backbones.batches import Batch, BatchLoader
from semgraft.lm.heads.sliced import Tagger
from semgraft.lm.sentences import Sentence
from semgraft.lm.training.job import TAGGER_FOLDERS, Job
from semgraft.lm.training.learner import BaseLearner
from semgraft.nn.checkpoints import WEIGHTS_FILE, load_weights
from semgraft.nn.training import Schedule, fit
from semgraft.slices.bits import Quality, Tally, pack
from semgraft.store.folder import Recipe, StoredModel, open_run

_THRESHOLDS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25)


def train_tagger(
    job: Job, layer: int, train: Sequence[Sentence], dev: Sequence[Sentence]
) -> tuple[Tagger, Quality]:
    """Train, resume or reopen a tagger. Its epoch and threshold have the best F on dev."""
    backbone, settings = job.backbone, job.settings
    loader = BatchLoader(backbone, [layer], cached=True)
    loader.prepare([*train, *dev])
    torch.manual_seed(job.seed)
    tagger = Tagger(backbone.width, settings).to(backbone.device)
    folder = job.run.path / f"{TAGGER_FOLDERS}{backbone.depth if layer == LAST else layer}"
    with open_run(folder, Recipe("tagger", {}, job.seed, {})) as run:
        if not run.finished:
            tagger.standardise.calibrate(loader.sample(train).states)
            learner = _Learner(tagger, {tagger: settings.slice_rate}, loader, settings, train, dev)
            schedule = Schedule(settings.tagger_epochs, "f1", patience=settings.patience)
            history = fit(learner, run, schedule)
            tagger.threshold.fill_(history.dev["threshold"])
            run.finish({WEIGHTS_FILE: save(tagger.state_dict())}, history.summary())
    stored = StoredModel(folder)
    load_weights(tagger.state_dict(), stored)
    quality = msgspec.convert(stored.manifest.summary["dev"], Quality)
    return tagger.eval().requires_grad_(False), quality


class _Learner(BaseLearner[Tagger]):
    def loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        entropy, divergence = self.module.losses(batch.states, batch.bits())
        shown = {"loss": entropy, "divergence": divergence}
        return entropy + self.settings.kl_weight * divergence, shown

    def validate(self) -> dict[str, float]:
        tallies = {threshold: Tally() for threshold in _THRESHOLDS}
        for batch in self.loader.batches(self.dev):
            chances = self.module.chances(batch.states).cpu().numpy()
            for threshold, tally in tallies.items():
                tally.add(batch.codes(), pack(chances > threshold))
        best = max(tallies, key=lambda threshold: tallies[threshold].quality().f1)
        return {**msgspec.structs.asdict(tallies[best].quality()), "threshold": best}
