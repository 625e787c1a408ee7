"""How well each layer predicts the next token's slice: the paper's Figure 4."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from semgraft.errors import log
from semgraft.lm import plots
from semgraft.lm.examples import Corpus, Reader
from semgraft.lm.feed import Feed
from semgraft.lm.results import Probe
from semgraft.lm.settings import choose_settings
from semgraft.lm.tables import table_bytes
from semgraft.lm.tagger import remove_taggers, tagger_layer, train_tagger
from semgraft.lm.texts import Texts
from semgraft.lm.training import fingerprints, trainable_backbone
from semgraft.runs.folder import Recipe, StoredModel, open_run

_RESULT_FILE = "probe.json"


def probe(
    *,
    lm: str | Path = "gpt2",
    train: Texts,
    dev: Texts,
    out: str | Path,
    layers: Sequence[int] = (),
    seed: int = 0,
    epochs: int | None = None,
    limit: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    format: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Probe:
    """Train a slice predictor on each of `layers`, or on every layer, and score it on dev."""
    passes = {} if epochs is None else {"tagger_epochs": epochs}
    chosen = choose_settings({**(settings or {}), **passes}, None)
    training, held_out = Corpus(train, format, limit, seed), Corpus(dev, format)
    backbone = trainable_backbone(lm, device, threads, seed)
    numbers = sorted(set(layers or range(backbone.depth + 1)))
    wanted = [tagger_layer(backbone, number) for number in numbers]
    for corpus in (training, held_out):
        corpus.read(Reader(backbone.tokenizer, gold=True))
    described = {"lm": backbone.name, "layers": numbers, **msgspec.structs.asdict(chosen)}
    recipe = Recipe("probe", described, seed, fingerprints(backbone, training, held_out))
    with open_run(out, recipe) as run:
        if not run.finished:
            Feed(backbone, wanted, cached=True).prepare([*training.examples, *held_out.examples])
            found = {}
            for number, layer in zip(numbers, wanted, strict=True):
                log.info("layer %d", number)
                _, found[number] = train_tagger(
                    backbone, layer, training.examples, held_out.examples, chosen, run
                )
            result = Probe(len(training.examples), len(held_out.examples), found)
            files = {
                _RESULT_FILE: msgspec.json.encode(result),
                "layers.tsv": table_bytes(result.rows()),
                "layers.png": plots.layers({"": result}),
            }
            run.finish(files, {"best_layer": result.best_layer})
            remove_taggers(run)
    return StoredModel(out).json(_RESULT_FILE, Probe)
