"""Models against their baselines, with a paired interval."""

from __future__ import annotations

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from semgraft.errors import InputError
from semgraft.lm.model import Model, load
from semgraft.lm.scoring import Evaluation, Scored, Scorer
from semgraft.lm.statistics import Ratio, paired_ratio
from semgraft.lm.texts import Texts, read_texts
from semgraft.nn.devices import use_device


class Losses(msgspec.Struct, frozen=True):
    """One model's evaluation, and what a paired comparison needs of each sentence."""

    evaluation: Evaluation
    nats: list[float]
    lengths: list[int]


class Comparison(msgspec.Struct, frozen=True):
    """Perplexities are geometric means over the seeds."""

    seeds: int
    tokens: int
    perplexity: float
    baseline_perplexity: float
    ratio: Ratio
    oracle: bool


def sentence_losses(scorer: Scorer, data: Texts) -> Losses:
    nats, lengths = [], []

    def note(scored: Scored) -> Scored:
        nats.append(-float(scored.log_probs.sum()))
        lengths.append(len(scored.log_probs))
        return scored

    evaluation = scorer.summarise(map(note, scorer.score(data)))
    return Losses(evaluation, nats, lengths)


def compare_losses(models: Sequence[Losses], baselines: Sequence[Losses]) -> Comparison:
    lengths = models[0].lengths
    if any(losses.lengths != lengths for losses in (*models, *baselines)):
        cause = (
            "the models cut the text into different tokens, so their perplexities do not compare"
        )
        raise InputError(cause, "Compare models that share a tokenizer.")
    ours, theirs = (np.array([losses.nats for losses in side]) for side in (models, baselines))
    tokens = sum(lengths)
    return Comparison(
        len(models),
        tokens,
        math.exp(ours.mean(0).sum() / tokens),
        math.exp(theirs.mean(0).sum() / tokens),
        paired_ratio(ours, theirs, lengths),
        any(losses.evaluation.oracle for losses in (*models, *baselines)),
    )


def compare(
    models: Sequence[Model],
    baselines: Sequence[Model],
    data: Texts,
    *,
    format: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Comparison:
    """`models` are seeds of one model. `baselines` are as many, in the same order, or just one."""
    if not models or len(baselines) not in (1, len(models)):
        cause = f"there are {len(baselines)} baselines for {len(models)} models"
        raise InputError(cause, "Give one baseline, or one for each model.")
    use_device(device, threads)
    graphs = list(read_texts(data, format))
    ours, theirs = (
        [sentence_losses(Scorer(load(model, device), cached=True), graphs) for model in side]
        for side in (models, baselines)
    )
    return compare_losses(ours, theirs)
