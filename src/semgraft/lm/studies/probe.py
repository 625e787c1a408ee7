"""How well each layer predicts the next token's slice: the paper's Figure 4."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import msgspec

from semgraft.errors import log
from semgraft.io.tables import rows_of, to_tsv
from semgraft.lm.backbones.batches import BatchLoader
from semgraft.lm.settings import Overrides, choose_settings
from semgraft.lm.studies import plots
from semgraft.lm.studies.results import Probe
from semgraft.lm.texts import Texts
from semgraft.lm.training.job import Job, Request
from semgraft.lm.training.learner import train_tagger
from semgraft.store.folder import StoredModel
from semgraft.store.settings import several

_RESULT_FILE = "probe.json"


def probe(
    *,
    lm: str | Path = "gpt2",
    train: Texts,
    dev: Texts,
    out: str | Path,
    layers: int | Iterable[int] = (),
    seed: int = 0,
    epochs: int | None = None,
    limit: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    format: str | None = None,
    settings: Overrides = None,
) -> Probe:
    """Train a slice predictor on each layer, and score it on dev.

    Args:
        layers: 0 is the input embedding. By default, every layer.
        lm, train, dev, out, seed, epochs, limit, threads, device, format, settings: As for `train`.

    Example:
        >>> graphs = semgraft.datasets.load("demo:dev")[:8]
        >>> semgraft.lm.probe(train=graphs, dev=graphs, out="probe", layers=[1]).best_layer
        1
    """
    chosen = choose_settings(settings, None, model="probe", tagger_epochs=epochs)
    job = Job(Request(lm, train, dev, out, seed, limit, threads, device, format), chosen, None)
    numbers = sorted(set(map(int, several(layers))) or range(job.backbone.depth + 1))
    wanted = [*map(job.backbone.layer, numbers)]
    reader = job.reader(gold=True, labels=None)
    with job.open("probe", {"layers": numbers}, reader, reader) as run:
        if not run.finished:
            BatchLoader(job.backbone, wanted, cached=True).prepare([*job.train, *job.dev])
            found = {}
            for number, layer in zip(numbers, wanted, strict=True):
                log.info("layer %d", number)
                _, found[number] = train_tagger(job, layer, job.train, job.dev)
            result = Probe(len(job.train), len(job.dev), found)
            files = {
                _RESULT_FILE: msgspec.json.encode(result),
                "layers.tsv": to_tsv(rows_of(result.rows())).encode(),
                "layers.png": plots.layers({"": result}),
            }
            run.finish(files, {"best_layer": result.best_layer})
    return StoredModel(out).json(_RESULT_FILE, Probe)
