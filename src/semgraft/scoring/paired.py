"""Whether two systems differ, measured on the same seeds or examples."""

from __future__ import annotations

from collections.abc import Sequence


def paired_p_value(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The two-sided p of a paired t-test, or None where the differences do not allow one."""
    from scipy.stats import ttest_rel

    differences = {round(a - b, 9) for a, b in zip(first, second, strict=True)}
    if len(differences) < 2:
        return 1.0 if differences == {0} and len(first) > 1 else None
    return float(ttest_rel(first, second).pvalue)
