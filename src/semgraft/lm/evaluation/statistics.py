"""Whether one model's perplexity is lower than another's on the same sentences."""

from __future__ import annotations

from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

_RESAMPLES = 2000

Verdict = Literal["sufficient", "unclear", "not sufficient"]


class Ratio(Struct, frozen=True):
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


def paired_ratio(model: ArrayLike, baseline: ArrayLike, lengths: ArrayLike, seed: int = 0) -> Ratio:
    """A paired bootstrap over sentences, and over seeds where there are several.

    `model` and `baseline` hold each sentence's summed negative log-probability, `[sentences]` or
    `[seeds, sentences]`. Each resample draws the same sentences and seeds for both.
    """
    excess = np.atleast_2d(model) - np.atleast_2d(baseline)
    tokens = np.asarray(lengths)
    rng = np.random.default_rng(seed)
    resampled = np.empty(_RESAMPLES)
    for number in range(_RESAMPLES):
        seeds, sentences = (rng.integers(size, size=size) for size in excess.shape)
        total = excess[np.ix_(seeds, sentences)].sum() / len(seeds)
        resampled[number] = total / max(tokens[sentences].sum(), 1)
    low, high = np.exp(np.quantile(resampled, [0.025, 0.975]))
    return Ratio(float(np.exp(excess.mean(0).sum() / tokens.sum())), float(low), float(high))
