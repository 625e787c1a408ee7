"""Whole-form accuracy: overall, by category and by recursion depth."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.scoring.diagnosis import ERROR_KINDS, Verdict, differences, judge, recursion_depth
from semgraft.scoring.equality import FORM_KINDS

_Z_95 = 1.959964


class Scores(Struct, frozen=True):
    """Accuracy, its interval and both rewards are percentages."""

    total: int
    correct: int
    accuracy: float
    interval: tuple[float, float]
    """Wilson's 95% interval."""
    composer_reward: float
    solver_reward: float
    errors: dict[str, int]
    categories: dict[str, Scores] = {}
    depths: dict[int, Scores] = {}


class Judged(NamedTuple):
    """One gold form with its prediction."""

    gold: Graph
    predicted: Graph
    verdict: Verdict

    @property
    def error(self) -> str | None:
        return self.verdict.error

    def share(self) -> tuple[int, int]:
        """The numerator and the denominator of its accuracy."""
        return int(self.error is None), 1

    def differences(self) -> list[list[str]]:
        """The missing conjuncts and the extra ones."""
        return differences(self.gold, self.predicted) if self.error else [[], []]


def wilson_interval(correct: int, total: int) -> tuple[float, float]:
    centre = (correct + _Z_95**2 / 2) / (total + _Z_95**2)
    spread = _Z_95 * math.sqrt(correct * (total - correct) / total + _Z_95**2 / 4)
    spread /= total + _Z_95**2
    return 100 * max(0.0, centre - spread), 100 * min(1.0, centre + spread)


def score_pairs(pairs: Iterable[tuple[Graph, Graph]]) -> Scores:
    """Score (gold, predicted) pairs. A prediction with no nodes is missing, and wrong."""
    return summarise(Judged(*pair, judge(*pair)) for pair in pairs)


def summarise(sentences: Iterable[Judged]) -> Scores:
    groups: dict[str, dict[int, list[Verdict]]] = {}
    for gold, _, verdict in sentences:
        if gold.nodes and gold.kind not in FORM_KINDS:
            cause = f"the graph of '{gold.text[:60]}' is not a logical form, as the others are"
            raise InputError(cause, "Score each kind of gold data on its own.")
        depths = groups.setdefault(gold.category, {})
        depths.setdefault(recursion_depth(gold), []).append(verdict)
    if not groups:
        raise InputError("there is nothing to score", "Give at least one gold form.")
    everything: dict[int, list[Verdict]] = {}
    for depths in groups.values():
        for depth, verdicts in depths.items():
            everything.setdefault(depth, []).extend(verdicts)
    categories = {name: _by_depth(groups[name], {}) for name in sorted(groups) if name}
    return _by_depth(everything, categories)


def _by_depth(verdicts: dict[int, list[Verdict]], categories: dict[str, Scores]) -> Scores:
    depths = {depth: _tally(verdicts[depth], {}, {}) for depth in sorted(verdicts)}
    return _tally([v for group in verdicts.values() for v in group], categories, depths)


def _tally(
    verdicts: list[Verdict], categories: dict[str, Scores], depths: dict[int, Scores]
) -> Scores:
    errors = [verdict.error for verdict in verdicts]
    total, correct = len(verdicts), errors.count(None)
    return Scores(
        total,
        correct,
        100 * correct / total,
        wilson_interval(correct, total),
        100 * math.fsum(verdict.composer_reward for verdict in verdicts) / total,
        100 * math.fsum(verdict.solver_reward for verdict in verdicts) / total,
        {kind: errors.count(kind) for kind in ERROR_KINDS},
        categories,
        depths,
    )
