"""Training a language model on text and graphs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec
import torch

from semgraft.lm.backbones.batches import Batch
from semgraft.lm.heads import head_class
from semgraft.lm.models import KIND, Stored, restore
from semgraft.lm.models.pretrained import LanguageModel
from semgraft.lm.sentences import Inventory, Sentence
from semgraft.lm.settings import Design, Overrides, ScratchSettings
from semgraft.lm.texts import Texts
from semgraft.lm.training import settings_for
from semgraft.lm.training.job import Job, Request
from semgraft.lm.training.learner import StateLearner, perplexity, train_tagger
from semgraft.lm.training.scratch import train_from_scratch
from semgraft.nn.training import Schedule, fit
from semgraft.slices.files import SliceFiles, read_tagged
from semgraft.store.folder import StoredModel
from semgraft.store.settings import several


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
            `lm.settings.ScratchSettings`.

    Example:
        >>> graphs = semgraft.datasets.load("demo:dev")[:8]
        >>> model = semgraft.lm.train(slices="marginal", train=graphs, dev=graphs, out="marginal")
        >>> list(model.summary["dev"])
        ['perplexity']
    """
    asked = Request(lm, train, dev, out, seed, limit, threads, device, format)
    paths = several(tagged)
    chosen = settings_for(lm, slices, finetune, settings, epochs, control, bool(paths))
    if isinstance(chosen, ScratchSettings):
        return train_from_scratch(asked, chosen)
    job = Job(asked, chosen, read_tagged(paths))
    backbone, head = job.backbone, head_class(slices, bool(paths), chosen.control)
    backbone.layer(chosen.layer)
    labels: dict[str, int] | None = {} if head.reads_labels else None
    reader = job.reader(head.supervised, labels, learns=True)
    dev_reader = job.reader(head.oracle or head.has_tagger, labels)
    design = Design(backbone.name, slices, bool(finetune), bool(paths))
    with job.open(KIND, msgspec.to_builtins(design), reader, dev_reader) as run:
        if run.finished:
            return restore(StoredModel(out), backbone)
        codes, sentences = head.targets(job.train, chosen, job.seed)
        torch.manual_seed(job.seed)
        model = LanguageModel(backbone, design, job.settings, Inventory(list(labels or ()), codes))
        model.summary = _fit(model, job, sentences)
        run.finish(model.files(), model.summary)
    return model.requires_grad_(False)


def _fit(model: LanguageModel, job: Job, train: list[Sentence]) -> dict[str, Any]:
    settings, head, summary = job.settings, model.head, dict[str, Any]()
    oracle = job.tagged.oracle if job.tagged else model.oracle
    loader = model.feed(True, settings.negative_samples)
    loader.prepare([*train, *job.dev])
    if head.has_tagger:
        head.tagger, quality = train_tagger(job, model.layers[0], train, job.dev)
        summary["tagging"] = msgspec.to_builtins(quality)
    loader.prepare(train, training=True)
    model.backbone.requires_grad_(model.design.finetune)
    rates = {head: settings.slice_rate, head.adapter: settings.rate, job.backbone: settings.lm_rate}
    score = "oracle_perplexity" if oracle else "perplexity"

    def loss(batch: Batch) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        nats = head.loss(batch, model.backbone.output)
        return nats, {"loss": nats}

    def validate() -> dict[str, float]:
        output, batches = model.backbone.output, loader.batches(job.dev)
        total = sum(head.log_probs(batch, output).sum().item() for batch in batches)
        return {score: perplexity(-total / sum(map(len, job.dev)), model.backbone.vocabulary)}

    learner = StateLearner(model, rates, loader, settings, train, loss, validate)
    head.calibrate(loader.sample(train), model.backbone.output)
    history = fit(learner, job.run, Schedule(settings.epochs, score, True, settings.patience))
    return {**history.summary(), **summary, "tokens": sum(map(len, train)), "oracle": oracle}
