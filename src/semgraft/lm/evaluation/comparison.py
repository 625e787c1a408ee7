"""Models against their baselines, with a paired interval."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from semgraft.errors import InputError
from semgraft.lm.evaluation.scoring import Evaluation, Scorer
from semgraft.lm.evaluation.statistics import Ratio, paired_ratio
from semgraft.lm.models.loading import Model, open_model
from semgraft.lm.protocol import TextModel
from semgraft.lm.texts import Texts, read_texts
from semgraft.store.settings import several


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


def sentence_losses(model: TextModel, data: Texts) -> Losses:
    scorer = Scorer(model, cached=True)
    scored = list(scorer.score(data))
    nats = [-float(each.log_probs.sum()) for each in scored]
    return Losses(scorer.summarise(scored), nats, [len(each.log_probs) for each in scored])


def compare_losses(models: Sequence[Losses], baselines: Sequence[Losses]) -> Comparison:
    lengths = models[0].lengths
    if any(losses.lengths != lengths for losses in (*models, *baselines)):
        cause = "the models cut the text into different tokens, so perplexities do not compare"
        raise InputError(cause, "Compare models that share a tokenizer.")
    ours, theirs = (np.array([losses.nats for losses in side]) for side in (models, baselines))
    tokens = sum(lengths)
    perplexities = [math.exp(side.mean(0).sum() / tokens) for side in (ours, theirs)]
    ratio = paired_ratio(ours, theirs, lengths)
    oracle = any(losses.evaluation.oracle for losses in (*models, *baselines))
    return Comparison(len(models), tokens, perplexities[0], perplexities[1], ratio, oracle)


def compare(
    models: Model | Iterable[Model],
    baselines: Model | Iterable[Model],
    data: Texts,
    *,
    format: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Comparison:
    """A model's perplexity as a share of a baseline's, with a paired 95% interval.

    Args:
        models: A model, or one for each seed.
        baselines: As many, in the same order, or just one.
        data: Sentences or graphs, or one string that names a file or a split.
        format, threads, device: The data's, if not as recognised; CPU threads; a torch device.

    Example:
        >>> print(semgraft.lm.compare("gpt2", "gpt2", ["It rained.", "We left."]).ratio)
        1.000 [1.000, 1.000]
    """
    models, baselines = several(models), several(baselines)
    if not models or len(baselines) not in (1, len(models)):
        cause = f"there are {len(baselines)} baselines for {len(models)} models"
        raise InputError(cause, "Give one baseline, or one for each model.")
    graphs = list(read_texts(data, format))
    ours, theirs = (
        [sentence_losses(open_model(model, device, threads), graphs) for model in side]
        for side in (models, baselines)
    )
    return compare_losses(ours, theirs)
