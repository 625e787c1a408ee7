"""Accuracy as a mean over suites, with its interval, and the difference between two models'."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from semgraft.scoring.significance import wilson_interval

_DRAWS = 10_000

Verdicts = Sequence[bool]
"""Whether each item of one suite is right."""


class Difference(Struct, frozen=True):
    """A model against a baseline on the same items, in percent and in points."""

    accuracy: float
    """The baseline's."""
    difference: float
    interval: tuple[float, float]
    p: float


class Accuracy(Struct, frozen=True, omit_defaults=True):
    total: int
    correct: int
    accuracy: float
    """The mean over suites, in percent."""
    interval: tuple[float, float]
    baseline: Difference | None = None


def accuracy(suites: Sequence[Verdicts], baseline: Sequence[Verdicts] | None = None) -> Accuracy:
    """Each suite has Wilson's 95% interval. For their mean, the arms add as variances do."""
    shares = np.array([_percent(suite) for suite in suites])
    ends = np.array([wilson_interval(sum(suite), len(suite)) for suite in suites])
    below, above = np.linalg.norm(ends - shares[:, None], axis=0) / len(suites)
    mean = float(shares.mean())
    return Accuracy(
        sum(map(len, suites)),
        sum(map(sum, suites)),
        mean,
        (max(0.0, mean - float(below)), min(100.0, mean + float(above))),
        None if baseline is None else _difference(suites, baseline),
    )


def _difference(suites: Sequence[Verdicts], baseline: Sequence[Verdicts]) -> Difference:
    """The interval resamples items within suites. The test swaps the two models' verdicts."""
    rng = np.random.default_rng(0)
    observed, resampled, swapped = 0.0, np.zeros(_DRAWS), np.zeros(_DRAWS)
    for ours, theirs in zip(suites, baseline, strict=True):
        losses, ties, wins = np.bincount(np.array(ours, int) - np.array(theirs, int) + 1, None, 3)
        points = 100 / len(ours) / len(suites)
        drawn = rng.multinomial(len(ours), np.array([losses, ties, wins]) / len(ours), _DRAWS)
        observed += points * float(wins - losses)
        resampled += points * (drawn[:, 2] - drawn[:, 0])
        swapped += points * (2 * rng.binomial(wins + losses, 0.5, _DRAWS) - wins - losses)
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    as_large = int((np.abs(swapped) >= abs(observed) - 1e-9).sum())
    mean = math.fsum(map(_percent, baseline)) / len(baseline)
    return Difference(mean, observed, (low, high), (as_large + 1) / (_DRAWS + 1))


def _percent(suite: Verdicts) -> float:
    return 100 * sum(suite) / len(suite)
