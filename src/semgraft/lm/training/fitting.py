"""Training a language model on text and graphs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import Tensor

from semgraft.errors import InputError
from semgraft.lm.backbones.batches import Batch
from semgraft.lm.heads import HEADS, head_class
from semgraft.lm.models import KIND, Stored, restore
from semgraft.lm.models.pretrained import LanguageModel
from semgraft.lm.scratch import settings as scratch
from semgraft.lm.sentences import Inventory, Reader, Sentence
from semgraft.lm.settings import Design, Overrides, Settings, choose_settings
from semgraft.lm.texts import Texts
from semgraft.lm.training.job import Job, settle_rules
from semgraft.lm.training.learner import BaseLearner
from semgraft.lm.training.scratch import train_from_scratch
from semgraft.lm.training.tagger import train_tagger
from semgraft.nn.devices import use_device
from semgraft.nn.training import Schedule, fit
from semgraft.slices.files import SliceFiles, read_tagged
from semgraft.store.folder import StoredModel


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
    settings: Overrides = None,
) -> Stored:
    """Train a model into a folder, or resume the run that is there, and return it.

    Args:
        lm: A causal model on the Hugging Face hub, or its folder; or `lstm` or `stack`, which
            train from nothing.
        slices: `none`, `predicted` or `marginal`; or, for an oracle, `binary` or `full`.
        train, dev: A file, a named split, graphs or sentences. Dev chooses the epoch.
        out: The model's folder.
        finetune: Tune the whole model, instead of an adapter on a frozen one.
        control: `wide`, `unsupervised` or `shuffled`: a control for the marginal model.
            `words`, `left`, `right` or `shuffled`: one for the stack model.
        tagged: Files of a tagger's slices for train and dev, to use as the predicted ones.
        seed, epochs, limit: For all that is random; passes over train; the size of its sample.
        threads, device, format: CPU threads; a torch device; the data's, if not as recognised.
        settings: Values for any field of `lm.settings.Settings`, or for `lstm` and `stack`, of
            `lm.scratch.settings.Settings`.

    Example:
        >>> graphs = semgraft.datasets.load("demo:dev")[:8]
        >>> model = semgraft.lm.train(slices="marginal", train=graphs, dev=graphs, out="marginal")
        >>> list(model.summary["dev"])
        ['perplexity']
    """
    if scratch.from_scratch(lm):
        scratch.refuse_slices(str(lm), slices, finetune, bool(tagged))
        own = scratch.choose_settings(str(lm), settings, epochs, control)
        place = use_device(device, threads)
        return train_from_scratch(str(lm), (train, dev), out, own, seed, limit, place, format)
    files = read_tagged(tagged)
    chosen = choose_settings(settings, epochs, finetune, slices, bool(files), control=control)
    _check(slices, chosen, finetune, bool(files))
    chosen, rules = settle_rules(chosen, out, files)
    head = head_class(slices, bool(files), chosen.control)
    job = Job(lm, (train, dev), chosen, seed, limit, threads, device, format)
    backbone = job.backbone
    backbone.layer(chosen.layer)
    labels: dict[str, int] | None = {} if head.reads_labels else None
    reader = Reader(
        backbone.tokenizer, head.supervised, labels, files, learns_labels=True, rules=rules
    )
    dev_reader = Reader(
        backbone.tokenizer, head.oracle or head.has_tagger, labels, files, rules=rules
    )
    design = Design(backbone.name, slices, bool(finetune), bool(files))
    with job.open(out, KIND, msgspec.to_builtins(design), reader, dev_reader) as run:
        if run.finished:
            return restore(StoredModel(out), backbone)
        codes, sentences = head.targets(job.train, chosen, job.seed)
        torch.manual_seed(job.seed)
        model = LanguageModel(backbone, design, chosen, Inventory(list(labels or ()), codes))
        model.summary = _fit(model, job, sentences, files.oracle if files else model.oracle)
        run.finish(model.files(), model.summary)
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


def _fit(model: LanguageModel, job: Job, train: list[Sentence], oracle: bool) -> dict[str, Any]:
    settings, head, summary = job.settings, model.head, dict[str, Any]()
    loader = model.feed(True, settings.negative_samples)
    loader.prepare([*train, *job.dev])
    if head.has_tagger:
        head.tagger, quality = train_tagger(job, model.layers[0], train, job.dev)
        summary["tagging"] = msgspec.to_builtins(quality)
    loader.prepare(train, training=True)
    model.backbone.requires_grad_(model.design.finetune)
    rates = {head: settings.slice_rate, head.adapter: settings.rate, job.backbone: settings.lm_rate}
    learner = SliceLearner(model, rates, loader, settings, train, job.dev)
    learner.score = "oracle_perplexity" if oracle else "perplexity"
    head.calibrate(loader.sample(train), model.backbone.output)
    history = fit(
        learner, job.run, Schedule(settings.epochs, learner.score, True, settings.patience)
    )
    return {**history.summary(), **summary, "tokens": sum(map(len, train)), "oracle": oracle}


class SliceLearner(BaseLearner[LanguageModel]):
    score: str

    def loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        loss = self.module.head.loss(batch, self.module.backbone.output)
        return loss, {"loss": loss}

    def validate(self) -> dict[str, float]:
        batches = self.loader.batches(self.dev)
        total = sum(self.module.token_log_probs(batch).sum().item() for batch in batches)
        return {self.score: self.perplexity(-total / sum(map(len, self.dev)))}
