"""Training a language model on text and graphs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from semgraft.errors import InputError
from semgraft.lm.data.sentences import Inventory, Reader, Sentence
from semgraft.lm.data.texts import Texts, read_texts
from semgraft.lm.heads import HEADS, head_class
from semgraft.lm.models.loading import KIND, restore
from semgraft.lm.models.pretrained import LanguageModel
from semgraft.lm.settings import Design, Settings, choose_settings
from semgraft.lm.training.learner import BaseLearner
from semgraft.lm.training.setup import recipe, trainable_backbone
from semgraft.lm.training.tagger import remove_taggers, train_tagger
from semgraft.nn.training import Schedule, fit
from semgraft.runs.folder import Run, StoredModel, open_run
from semgraft.slices.files import SliceFiles, read_tagged


def train(
    *,
    lm: str | Path = "gpt2",
    slices: str = "none",
    train: Texts,
    dev: Texts,
    out: str | Path,
    finetune: bool = False,
    control: str | None = None,
    tagged: SliceFiles = (),
    seed: int = 0,
    epochs: int | None = None,
    limit: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    format: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> LanguageModel:
    """Train a model into a folder, or resume the run that is there, and return it.

    Args:
        lm: A causal model on the Hugging Face hub, or its folder.
        slices: `none`, `predicted` or `marginal`; or, for an oracle, `binary` or `full`.
        train, dev: A file, a named split, graphs or sentences. Dev chooses the epoch.
        out: The model's folder.
        finetune: Tune the whole model, instead of an adapter on a frozen one.
        control: `wide`, `unsupervised` or `shuffled`: a control for the marginal model.
        tagged: Files of a tagger's slices for train and dev, to use as the predicted ones.
        seed, epochs, limit: For all that is random; passes over train; the size of its sample.
        threads, device, format: CPU threads; a torch device; the data's, if not as recognised.
        settings: Values for any field of `lm.settings.Settings`.

    Example:
        >>> graphs = semgraft.datasets.load("demo:dev")[:8]
        >>> model = semgraft.lm.train(slices="marginal", train=graphs, dev=graphs, out="marginal")
        >>> list(model.summary["dev"])
        ['perplexity']
    """
    overrides = {**(settings or {}), **({"control": control} if control else {})}
    chosen = choose_settings(overrides, epochs, finetune)
    _check(slices, chosen, finetune, bool(tagged))
    files = read_tagged(tagged)
    head = head_class(slices, bool(files), chosen.control)
    graphs, dev_graphs = read_texts(train, format, limit, seed), read_texts(dev, format)
    backbone = trainable_backbone(lm, device, threads, seed)
    backbone.layer(chosen.layer)
    labels: dict[str, int] | None = {} if head.reads_labels else None
    reader = Reader(backbone.tokenizer, head.supervised, labels, files, learns_labels=True)
    training = reader.corpus(graphs, train)
    reader = replace(reader, gold=head.oracle or head.has_tagger, learns_labels=False)
    held_out = reader.corpus(dev_graphs, dev)
    design = Design(backbone.name, slices, finetune, bool(files))
    described = msgspec.to_builtins(design)
    plan = recipe(KIND, backbone, described, chosen, seed, (training, held_out), files)
    with open_run(out, plan) as run:
        if run.finished:
            return restore(StoredModel(out), backbone)
        codes, sentences = head.targets(training.sentences, chosen, seed)
        torch.manual_seed(seed)
        model = LanguageModel(backbone, design, chosen, Inventory(list(labels or ()), codes))
        oracle = files.oracle if files else model.oracle
        model.summary = _fit(model, sentences, held_out.sentences, run, oracle)
        run.finish(model.files(), model.summary)
        remove_taggers(run)
    return model.requires_grad_(False)


def _check(slices: str, settings: Settings, finetune: bool, tagged: bool) -> None:
    head, control = head_class(slices), settings.control
    if tagged and not head.has_tagger:
        raise InputError("a tagger's slices are predicted slices", "Add --slices predicted.")
    if control not in ("none", *head.controls):
        needed = next(name for name in HEADS if control in head_class(name).controls)
        cause = f"the control '{control}' does not go with --slices {slices}"
        raise InputError(cause, f"Use --slices {needed}.")
    if slices == "none" and not (finetune or settings.adapter_width):
        raise InputError("there is nothing to train", "Add --finetune, or keep the adapter.")


def _fit(
    model: LanguageModel, train: list[Sentence], dev: list[Sentence], run: Run, oracle: bool
) -> dict[str, Any]:
    settings, summary = model.settings, dict[str, Any]()
    model.feed(cached=True).prepare([*train, *dev])
    if model.head.has_tagger:
        tagger, quality = train_tagger(model.backbone, model.layers[0], train, dev, settings, run)
        model.head.tagger, summary["tagging"] = tagger, msgspec.to_builtins(quality)
    model.backbone.requires_grad_(model.design.finetune)
    learner = SliceLearner(model, train, dev, oracle)
    model.head.calibrate(learner.loader.sample(train), model.backbone.output)
    history = fit(learner, run, Schedule(settings.epochs, learner.score, True, settings.patience))
    return {**history.summary(), **summary, "tokens": sum(map(len, train)), "oracle": oracle}


class SliceLearner(BaseLearner):
    def __init__(
        self, model: LanguageModel, train: list[Sentence], dev: list[Sentence], oracle: bool
    ) -> None:
        settings = model.settings
        loader = model.feed(True, settings.negative_samples)
        loader.prepare(train, training=True)
        rates = [
            (model.head, settings.slice_rate),
            (model.head.adapter, settings.rate),
            (model.backbone, settings.lm_rate),
        ]
        super().__init__(model, rates, loader, train, settings)
        self.model, self.dev = model, dev
        self.score = "oracle_perplexity" if oracle else "perplexity"

    def step(self, batch: Sequence[int], rng: np.random.Generator, done: float) -> dict[str, float]:
        loss = self.model.head.loss(self.batch(batch), self.model.backbone.output)
        self.descend(loss, done)
        return {"loss": loss.item()}

    def validate(self) -> dict[str, float]:
        batches = self.loader.batches(self.dev)
        total = sum(self.model.token_log_probs(batch).sum().item() for batch in batches)
        return {self.score: math.exp(-total / sum(map(len, self.dev)))}
