"""Training a language model on text and graphs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast, get_args

import msgspec
import numpy as np
import torch

from semgraft.errors import InputError, unknown_name
from semgraft.lm.backbone import Backbone
from semgraft.lm.examples import Corpus, Example, Reader
from semgraft.lm.heads import PredictedHead
from semgraft.lm.model import KIND, Inventory, LanguageModel, restore
from semgraft.lm.optimising import Descent, sample_batch
from semgraft.lm.settings import Design, Mode, Settings, choose_settings
from semgraft.lm.tagger import remove_taggers, tagger_layer, train_tagger
from semgraft.lm.targets import set_targets
from semgraft.lm.texts import Texts
from semgraft.nn.devices import use_device
from semgraft.nn.training import Schedule, fit
from semgraft.runs.folder import Recipe, Run, StoredModel, open_run
from semgraft.slices.files import TaggedSlices


def train(
    *,
    lm: str | Path = "gpt2",
    slices: str = "none",
    train: Texts,
    dev: Texts,
    out: str | Path,
    finetune: bool = False,
    tagged: Sequence[str | Path] = (),
    seed: int = 0,
    epochs: int | None = None,
    limit: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    format: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> LanguageModel:
    """Train a model into the folder `out`, or resume the run that is there, and return it.

    `tagged` names files of a tagger's slices for train and dev, to use as the predicted ones.
    """
    chosen = choose_settings(settings, epochs, finetune)
    _check(slices, chosen, finetune, bool(tagged))
    files = TaggedSlices(tagged) if tagged else None
    training, held_out = Corpus(train, format, limit, seed), Corpus(dev, format)
    backbone = trainable_backbone(lm, device, threads, seed)
    tagger_layer(backbone, chosen.layer)
    design = Design(backbone.name, cast(Mode, slices), finetune, bool(tagged))
    reader = Reader(backbone.tokenizer, slices != "none", {} if slices == "full" else None, files)
    training.read(reader, learn=True)
    held_out.read(Reader(backbone.tokenizer) if slices == "marginal" else reader)
    data = fingerprints(backbone, training, held_out, files)
    described = msgspec.structs.asdict(design) | msgspec.structs.asdict(chosen)
    with open_run(out, Recipe(KIND, described, seed, data)) as run:
        if run.finished:
            return restore(StoredModel(out), backbone)
        codes = set_targets(training.examples, chosen, seed) if slices == "marginal" else []
        torch.manual_seed(seed)
        model = LanguageModel(backbone, design, chosen, Inventory(list(reader.labels or ()), codes))
        oracle = files.oracle if files else model.oracle
        summary = _fit(model, training.examples, held_out.examples, run, oracle)
        run.finish(model.files(), summary)
        remove_taggers(run)
    return model.requires_grad_(False)


def trainable_backbone(lm: str | Path, device: str, threads: int | None, seed: int) -> Backbone:
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed {seed} is out of range", "Give a --seed of 0 or more.")
    backbone = Backbone(lm, use_device(device, threads))
    if not backbone.linear_output:
        cause = "rescales its logits after the output embedding, so slices cannot be added there"
        raise InputError(cause, "It can score text; to train, choose another model.", path=lm)
    return backbone


def fingerprints(
    backbone: Backbone, train: Corpus, dev: Corpus, tagged: TaggedSlices | None = None
) -> dict[str, str]:
    data = {"train": train.fingerprint, "dev": dev.fingerprint, "model": backbone.fingerprint}
    return data | ({"tagged": tagged.fingerprint} if tagged else {})


def _check(slices: str, settings: Settings, finetune: bool, tagged: bool) -> None:
    if slices not in get_args(Mode):
        raise unknown_name("kind of slices", slices, list(get_args(Mode)))
    if tagged and slices != "predicted":
        raise InputError("a tagger's slices are predicted slices", "Add --slices predicted.")
    needed = "none" if settings.control == "wide" else "marginal"
    if settings.control != "none" and slices != needed:
        cause = f"the control '{settings.control}' does not go with --slices {slices}"
        raise InputError(cause, f"Use --slices {needed}.")
    if slices == "none" and not (finetune or settings.adapter_width):
        raise InputError("there is nothing to train", "Add --finetune, or keep the adapter.")


def _fit(
    model: LanguageModel, train: list[Example], dev: list[Example], run: Run, oracle: bool
) -> dict[str, Any]:
    settings, summary = model.settings, dict[str, Any]()
    model.feed(cached=True).prepare([*train, *dev])
    if isinstance(model.head, PredictedHead):
        tagger, quality = train_tagger(model.backbone, model.layers[0], train, dev, settings, run)
        model.head.tagger, summary["tagging"] = tagger, quality
    model.backbone.requires_grad_(model.design.finetune)
    learner = SliceLearner(model, train, dev, oracle)
    model.head.calibrate(sample_batch(learner.feed, train), model.backbone.output)
    schedule = Schedule(settings.epochs, learner.score, True, settings.patience)
    history = fit(learner, run, schedule)
    return {**history.summary(), **summary, "tokens": sum(map(len, train)), "oracle": oracle}


class SliceLearner(Descent):
    def __init__(
        self, model: LanguageModel, train: list[Example], dev: list[Example], oracle: bool = False
    ) -> None:
        settings = model.settings
        feed = model.feed(cached=True, rivals=settings.rivals)
        feed.prepare(train, training=True)
        groups = [
            (model.head, settings.slice_rate),
            (model.head.adapter, settings.rate),
            (model.backbone, settings.lm_rate),
        ]
        super().__init__(model, groups, settings.weight_decay, feed, train, settings.batch_size)
        self.model, self.dev = model, dev
        self.score = "oracle_perplexity" if oracle else "perplexity"

    def step(self, batch: Sequence[int], rng: np.random.Generator, done: float) -> dict[str, float]:
        loss = self.model.head.loss(self.batch(batch), self.model.backbone.output)
        self.descend(loss, done)
        return {"loss": loss.item()}

    def validate(self) -> dict[str, float]:
        total = sum(self.model.token_log_probs(b).sum().item() for b in self.feed.batches(self.dev))
        return {self.score: math.exp(-total / sum(map(len, self.dev)))}
