"""How good slices must be to help: the paper's noise sweep (sections 6.2 and 6.3)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.lm import analysis, plots
from semgraft.lm.backbone import LAST, Backbone
from semgraft.lm.conditions import ConditionsLearner
from semgraft.lm.examples import Corpus, Example, Reader, present
from semgraft.lm.feed import Feed
from semgraft.lm.results import Condition, Outcome, Sweep
from semgraft.lm.settings import Settings, choose_settings
from semgraft.lm.statistics import paired_ratio
from semgraft.lm.tables import table_bytes
from semgraft.lm.tagger import remove_taggers, tagger_layer, train_tagger
from semgraft.lm.texts import Texts
from semgraft.lm.training import fingerprints, trainable_backbone
from semgraft.nn.training import Schedule, fit
from semgraft.runs.folder import Recipe, Run, StoredModel, open_run
from semgraft.runs.progress import progress
from semgraft.slices.bits import Codes, Tally, codes_of, token_f1
from semgraft.slices.files import TaggedSlices
from semgraft.slices.noise import shuffle_anchors, switch_bits
from semgraft.slices.relatives import slice_graph
from semgraft.slices.tokens import Tokenizer, Tokens

P_GOLD = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0)

_RESULT_FILE = "noise.json"
_DETAILED_P_GOLD = 0.8
_SCORING_TOKENS = 1024


def noise(
    *,
    lm: str | Path = "gpt2",
    train: Texts,
    dev: Texts,
    out: str | Path,
    p_gold: Sequence[float] = (),
    tagged: Sequence[str | Path] = (),
    seed: int = 0,
    epochs: int | None = None,
    limit: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    format: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Sweep:
    """Train a model on each kind of spoiled slice, and judge it against the baseline on dev.

    By default `p_gold` runs from 0.9 to 0. Predicted slices come from the VAE, or from the
    files in `tagged`.
    """
    chosen = choose_settings(settings, epochs)
    files = TaggedSlices(tagged) if tagged else None
    conditions = _conditions(p_gold or P_GOLD, files)
    training, held_out = Corpus(train, format, limit, seed), Corpus(dev, format)
    backbone = trainable_backbone(lm, device, threads, seed)
    layer = tagger_layer(backbone, chosen.layer)
    sentences: list[Tokens] = []
    log.info("slicing the graphs under %d conditions", len(conditions))
    training.keep(_spoiled(training, backbone.tokenizer, conditions, files, [seed, 0], None))
    held_out.keep(_spoiled(held_out, backbone.tokenizer, conditions, files, [seed, 1], sentences))
    described = {"lm": backbone.name, "conditions": [condition.name for condition in conditions]}
    data = fingerprints(backbone, training, held_out, files)
    with open_run(
        out, Recipe("noise", described | msgspec.structs.asdict(chosen), seed, data)
    ) as run:
        if not run.finished:
            if not files:
                _predict(backbone, layer, training.examples, held_out.examples, chosen, run)
            nats = _train_and_score(backbone, training.examples, held_out.examples, chosen, run)
            codes = np.concatenate([present(example.codes) for example in held_out.examples])
            result = _judge(conditions, len(training.examples), sentences, codes, nats)
            run.finish(_files(result), {"baseline_perplexity": result.baseline_perplexity})
            remove_taggers(run)
    return StoredModel(out).json(_RESULT_FILE, Sweep)


def _conditions(p_gold: Sequence[float], tagged: TaggedSlices | None) -> list[Condition]:
    """Gold comes first, and predicted slices last."""
    if not all(0 <= p <= 1 for p in p_gold):
        raise InputError(f"p_gold cannot be {list(p_gold)}", "Give chances from 0 to 1.")
    levels = sorted({float(p) for p in p_gold}, reverse=True)
    noisy = [Condition(kind, p) for kind in ("anchors", "bits") for p in levels]
    last = (
        Condition("tagged", None, tagged.oracle) if tagged else Condition("predicted", None, False)
    )
    return [Condition("gold"), *noisy, last]


def _spoiled(
    corpus: Corpus,
    tokenizer: Tokenizer,
    conditions: list[Condition],
    tagged: TaggedSlices | None,
    seed: list[int],
    sentences: list[Tokens] | None,
) -> Iterator[tuple[Graph, Tokens, Example]]:
    """Examples with a column of codes for each condition. Their tokens go to `sentences`."""
    # Each condition has noise of its own, whichever others are in the sweep.
    rngs = [np.random.default_rng([*seed, *condition.name.encode()]) for condition in conditions]
    for graph, tokens, example in Reader(tokenizer, gold=True).read(corpus.graphs, corpus.source):
        gold = present(example.codes)
        codes = np.zeros((len(gold), len(conditions)), np.int32)
        for column, (condition, rng) in enumerate(zip(conditions, rngs, strict=True)):
            if condition.kind == "gold":
                codes[:, column] = gold
            elif condition.kind == "anchors":
                shuffled = shuffle_anchors(graph, present(condition.p_gold), rng)
                codes[:, column] = codes_of(slice_graph(shuffled, tokens))
            elif condition.kind == "bits":
                codes[:, column] = switch_bits(gold, present(condition.p_gold), rng)
            elif tagged:
                codes[:, column] = tagged.codes(graph, tokenizer.strings(tokens.ids))
        if sentences is not None and tokens.ids:
            sentences.append(tokens)
        yield graph, tokens, Example(example.ids, codes)


def _predict(
    backbone: Backbone,
    layer: int,
    train: list[Example],
    dev: list[Example],
    settings: Settings,
    run: Run,
) -> None:
    """Train the VAE on the gold column, and put its slices in the last."""
    Feed(backbone, [layer, LAST], cached=True).prepare([*train, *dev])
    gold = [[Example(e.ids, present(e.codes)[:, 0]) for e in side] for side in (train, dev)]
    tagger, _ = train_tagger(backbone, layer, gold[0], gold[1], settings, run)
    for batch in Feed(backbone, [layer], cached=True).batches([*train, *dev]):
        found = np.split(tagger.codes(batch.states), batch.starts[1:])
        for example, codes in zip(batch.examples, found, strict=True):
            present(example.codes)[:, -1] = codes


def _train_and_score(
    backbone: Backbone, train: list[Example], dev: list[Example], settings: Settings, run: Run
) -> analysis.Floats:
    """Each dev token's negative log-probability, `[tokens, 1 + conditions]`."""
    feed = Feed(backbone, cached=True, rivals=settings.rivals)
    feed.prepare(train, training=True)
    feed.prepare(dev)
    torch.manual_seed(run.recipe.seed)
    learner = ConditionsLearner(feed, train, present(train[0].codes).shape[1], settings)
    fit(learner, run, Schedule(settings.epochs))
    found = []
    with torch.no_grad(), progress("scoring dev", sum(map(len, dev))) as advance:
        for batch in feed.batches(dev, _SCORING_TOKENS):
            found.append(-learner.network.log_probs(batch, backbone.output).cpu().numpy())
            advance(sum(map(len, found)), "")
    return np.concatenate(found, dtype=np.float64)


def _judge(
    conditions: list[Condition],
    trained_on: int,
    sentences: list[Tokens],
    codes: Codes,
    nats: analysis.Floats,
) -> Sweep:
    lengths = np.array([len(tokens.ids) for tokens in sentences])
    sums = np.add.reduceat(nats, lengths.cumsum() - lengths)
    perplexities, bits = np.exp(nats.mean(0)).tolist(), nats / math.log(2)
    switched = [condition for condition in conditions if condition.kind == "bits"]
    nearest = min(switched, key=lambda condition: abs(present(condition.p_gold) - _DETAILED_P_GOLD))
    outcomes, details = [], []
    for column, condition in enumerate(conditions):
        gold, own = codes[:, 0], codes[:, column]
        ratio = paired_ratio(sums[:, column + 1], sums[:, 0], lengths)
        quality = Tally().add(gold, own).quality()
        outcomes.append(Outcome(condition, quality, perplexities[column + 1], ratio, ratio.verdict))
        if condition in (nearest, conditions[-1]):
            arrays = bits[:, 0], bits[:, column + 1], token_f1(gold, own)
            details.append(analysis.detail(condition, sentences, *arrays))
    bins = analysis.bin_sizes(bits[:, 0])
    return Sweep(trained_on, len(sentences), len(nats), perplexities[0], outcomes, bins, details)


def _files(result: Sweep) -> dict[str, bytes]:
    return {
        _RESULT_FILE: msgspec.json.encode(result),
        "conditions.tsv": table_bytes(result.rows()),
        "words.tsv": table_bytes(result.word_rows()),
        "perplexity.png": plots.perplexities(result),
        "surprisal.png": plots.boxes(result),
    }
