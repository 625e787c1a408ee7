"""Intervals, and tests of whether two systems differ on the same seeds or examples."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_Z_95 = 1.959964


def wilson_interval(correct: int, total: int) -> tuple[float, float]:
    centre = (correct + _Z_95**2 / 2) / (total + _Z_95**2)
    spread = _Z_95 * math.sqrt(correct * (total - correct) / total + _Z_95**2 / 4)
    spread /= total + _Z_95**2
    return 100 * max(0.0, centre - spread), 100 * min(1.0, centre + spread)


def paired_p_value(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The two-sided p of a paired t-test, or None where the differences do not allow one."""
    differences = np.subtract(first, second).round(9)
    if len(set(differences)) < 2:
        return 1.0 if len(differences) > 1 and not differences.any() else None
    error = differences.std(ddof=1) / len(differences) ** 0.5
    return t_p_value(differences.mean() / error, len(differences) - 1)


def p_over_sentences_and_seeds(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """The two-sided p of the difference between two systems' mean scores, each [seeds, sentences].

    The variance of that difference has a part from the paired sentences and one from each
    system's seeds; a t-test joins them with Satterthwaite's degrees of freedom. Where the seeds
    agree and all differences are of one size, the test is McNemar's exact one instead.
    """
    differences = (first.mean(0) - second.mean(0)).round(12)
    if not differences.any():
        return 1.0
    seeds_agree = all((system == system[0]).all() for system in (first, second))
    samples = [s for s in (differences, first.mean(1), second.mean(1)) if len(s) > 1]
    parts = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    unequal = differences[differences != 0]
    if parts.sum() < 1e-20 or (seeds_agree and len(set(abs(unequal))) == 1):
        fewer, more = sorted([(unequal > 0).sum(), (unequal < 0).sum()])
        return min(1.0, 2 * _beta_below(0.5, more, fewer + 1))
    freedom = parts.sum() ** 2 / (parts**2 / [len(sample) - 1 for sample in samples]).sum()
    return t_p_value(differences.mean() / parts.sum() ** 0.5, freedom)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of p-values for their number."""
    corrected, highest = list(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[at]))
    return corrected


def t_p_value(t: float, freedom: float) -> float:
    """The chance that Student's t is further from 0."""
    return _beta_below(freedom / (freedom + t * t), freedom / 2, 0.5)


def _beta_below(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its continued fraction. SciPy has it, and
    would be a third of the core install."""
    if x > (a + 1) / (a + b + 2) + 1e-12:
        return 1 - _beta_below(1 - x, b, a)
    if x <= 0:
        return 0.0
    fraction = 1.0
    for m in reversed(range(30 + int(math.sqrt(a + b)))):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        fraction = 1 + odd / (1 + even / fraction)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return float(math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction))
