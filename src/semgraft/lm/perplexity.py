"""Perplexity, and its ratio to a baseline's with a paired interval."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from semgraft.errors import InputError
from semgraft.lm.models import Model
from semgraft.lm.scoring import Scored, Scorer
from semgraft.lm.texts import Texts, read_texts
from semgraft.slices.bits import Quality, codes_of
from semgraft.slices.files import SliceFiles
from semgraft.slices.relatives import slice_graph
from semgraft.store.settings import several

_RESAMPLES = 2000

Verdict = Literal["sufficient", "unclear", "not sufficient"]


class Ratio(msgspec.Struct, frozen=True):
    """A perplexity divided by the baseline's, with its 95% interval."""

    ratio: float
    low: float
    high: float

    @property
    def verdict(self) -> Verdict:
        if self.high < 1:
            return "sufficient"
        return "not sufficient" if self.low > 1 else "unclear"

    def __str__(self) -> str:
        return f"{self.ratio:.3f} [{self.low:.3f}, {self.high:.3f}]"


class Evaluation(msgspec.Struct, frozen=True):
    sentences: int
    tokens: int
    perplexity: float
    oracle: bool
    tagging: dict[str, Quality] = {}
    """The model's own slices against the gold ones, where the data has graphs."""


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


def evaluate(
    model: Model,
    data: Texts,
    *,
    tagged: SliceFiles = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Evaluation:
    """Perplexity over the full vocabulary, on every token of every sentence.

    Args:
        model: A model, its folder, or the name of a causal model on the Hugging Face hub.
        data: Sentences or graphs, or one string that names a file or a split.
        tagged: Files of a tagger's slices, for a model that reads binary slices.
        format, threads, device: The data's, if not as recognised; CPU threads; a torch device.

    Example:
        >>> result = semgraft.lm.evaluate("gpt2", ["It rained.", "The cat slept."])
        >>> result.sentences, result.perplexity > 1, result.oracle
        (2, True, False)
    """
    scorer = Scorer(model, device, threads, tagged=tagged)
    return losses_of(scorer, scorer.score(data, format)).evaluation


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
        [sentence_losses(model, graphs, device, threads) for model in side]
        for side in (models, baselines)
    )
    return compare_losses(ours, theirs)


def losses_of(scorer: Scorer, sentences: Iterable[Scored]) -> Losses:
    scorer.require_causal("perplexity")
    nats, lengths, tagged = [], [], defaultdict(list)
    for graph, tokens, scores in sentences:
        nats.append(-float(scores.log_probs.sum()))
        lengths.append(len(scores.log_probs))
        if scores.slices and any(node.anchors for node in graph.nodes):
            gold = codes_of(slice_graph(graph, tokens, scorer.reader.rules))
            for name, codes in scores.slices.items():
                tagged[name].append([gold, codes])
    if not (count := sum(lengths)):
        raise InputError("the data holds no text", "Give at least one sentence.")
    tagging = {name: Quality.of(*np.hstack(pairs)) for name, pairs in tagged.items()}
    evaluation = Evaluation(len(nats), count, math.exp(sum(nats) / count), scorer.oracle, tagging)
    return Losses(evaluation, nats, lengths)


def sentence_losses(
    model: Model, data: Texts, device: str = "cpu", threads: int | None = None
) -> Losses:
    scorer = Scorer(model, device, threads, cached=True)
    return losses_of(scorer, scorer.score(data))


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


def paired_ratio(model: ArrayLike, baseline: ArrayLike, lengths: ArrayLike) -> Ratio:
    """A paired bootstrap over sentences, and over seeds where there are several.

    `model` and `baseline` hold each sentence's summed negative log-probability, `[sentences]` or
    `[seeds, sentences]`. Each resample draws the same sentences and seeds for both.
    """
    excess = np.atleast_2d(model) - np.atleast_2d(baseline)
    tokens = np.asarray(lengths)
    rng = np.random.default_rng(0)
    resampled = np.empty(_RESAMPLES)
    for number in range(_RESAMPLES):
        seeds, sentences = (rng.integers(size, size=size) for size in excess.shape)
        total = excess[np.ix_(seeds, sentences)].sum() / len(seeds)
        resampled[number] = total / max(tokens[sentences].sum(), 1)
    low, high = np.exp(np.quantile(resampled, [0.025, 0.975]))
    return Ratio(float(np.exp(excess.mean(0).sum() / tokens.sum())), float(low), float(high))
