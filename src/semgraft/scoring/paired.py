"""Whether two systems differ, measured on the same seeds or examples."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def paired_p_value(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The two-sided p of a paired t-test, or None where the differences do not allow one."""
    from scipy.stats import ttest_rel

    differences = {round(a - b, 9) for a, b in zip(first, second, strict=True)}
    if len(differences) < 2:
        return 1.0 if differences == {0} and len(first) > 1 else None
    return float(ttest_rel(first, second).pvalue)


def p_over_sentences_and_seeds(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """The two-sided p of the difference between two systems' mean scores, each [seeds, sentences].

    The variance of that difference has a part from the paired sentences and one from each
    system's seeds; a t-test joins them with Satterthwaite's degrees of freedom. Where the seeds
    agree and all differences are of one size, the test is McNemar's exact one instead.
    """
    from scipy.stats import binomtest, t

    differences = (first.mean(0) - second.mean(0)).round(12)
    if not differences.any():
        return 1.0
    seeds_agree = all((system == system[0]).all() for system in (first, second))
    samples = [s for s in (differences, first.mean(1), second.mean(1)) if len(s) > 1]
    parts = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    unequal = differences[differences != 0]
    if parts.sum() < 1e-20 or (seeds_agree and len(set(abs(unequal))) == 1):
        return float(binomtest(int((unequal > 0).sum()), len(unequal)).pvalue)
    freedom = parts.sum() ** 2 / (parts**2 / [len(sample) - 1 for sample in samples]).sum()
    return float(2 * t.sf(abs(differences.mean()) / parts.sum() ** 0.5, freedom))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of p-values for their number."""
    corrected, highest = list(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[at]))
    return corrected
