"""Logistic regression, and with it the chance that a parse is right, as measured on dev."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct

from semgraft.graph import Graph, Span
from semgraft.parsers.english.stages import Array
from semgraft.scoring.overlap import same_items

CONFIDENCE_FILE = "confidence.json"

_PENALTY = 0.5

Structure = TypeVar("Structure")


class Analysis(NamedTuple, Generic[Structure]):
    structure: Structure
    evidence: Array
    """`[edges, decisions]`: the log-probability of each decision that an edge rests on."""
    other: float
    """That of the decisions that are no edge, such as the root."""


class Calibration(Struct, frozen=True):
    """The weights of two logistic regressions, each with its intercept last."""

    arcs: list[float]
    parses: list[float]

    @classmethod
    def fit(
        cls, analyses: Sequence[Analysis[Structure]], parsed: list[Graph], gold: list[Graph]
    ) -> Calibration:
        right = [each for pair in zip(gold, parsed, strict=True) for each in right_arcs(*pair)]
        features = _arc_features(analyses)
        arcs = fit_logistic(features, np.array(right, float), _PENALTY)
        whole = np.array([*map(same_items, gold, parsed)], float)
        parses = fit_logistic(_parse_features(analyses, sigmoid(features @ arcs)), whole, _PENALTY)
        return cls(arcs.tolist(), parses.tolist())

    def chances(self, analyses: Sequence[Analysis[Structure]]) -> tuple[Array, Array]:
        """That each arc is right, sentence after sentence, and that each parse is wholly right."""
        arcs = sigmoid((_arc_features(analyses) * self.arcs).sum(1))
        return arcs, sigmoid((_parse_features(analyses, arcs) * self.parses).sum(1))


def right_arcs(gold: Graph, parsed: Graph) -> list[bool]:
    """Whether gold has each edge, by its anchors and its label without a subtype."""

    def arcs(graph: Graph) -> list[tuple[tuple[Span, ...], str, tuple[Span, ...]]]:
        place = {node.id: node.anchors for node in graph.nodes}
        return [(place[e.source], str(e.label).split(":")[0], place[e.target]) for e in graph.edges]

    wanted = set(arcs(gold))
    return [arc in wanted for arc in arcs(parsed)]


def _arc_features(analyses: Sequence[Analysis[Structure]]) -> Array:
    evidence = np.concatenate([analysis.evidence for analysis in analyses])
    joint = log_odds(evidence.sum(1))
    return np.column_stack([joint, log_odds(evidence), np.ones(len(evidence))])


def _parse_features(analyses: Sequence[Analysis[Structure]], arcs: Array) -> Array:
    sizes = np.array([len(analysis.evidence) for analysis in analyses])
    owners = np.repeat(np.arange(len(sizes)), sizes)
    every_arc = np.bincount(owners, np.log(arcs.clip(1e-9)), len(sizes))
    other = np.array([analysis.other for analysis in analyses])
    odds = [log_odds(each) for each in (every_arc + other, every_arc, other)]
    return np.column_stack([*odds, np.log1p(sizes), np.ones(len(sizes))])


def sigmoid(scores: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -scores)))


def log_odds(log_chances: Array) -> Array:
    """Bounded, since a chance that rounds to 0 or 1 would have none."""
    bounded = np.clip(np.asarray(log_chances, np.float64), -30, -1e-5)
    return np.asarray(bounded - np.log(-np.expm1(bounded)))


def fit_logistic(features: Any, outcomes: Array, penalty: float) -> Array:
    """The likeliest weights under a Gaussian prior. `features` is a dense or a sparse matrix."""
    from scipy.optimize import minimize

    def loss(weights: Array) -> tuple[float, Array]:
        scores = features @ weights
        value = np.logaddexp(0, scores).sum() - scores @ outcomes + penalty * weights @ weights / 2
        return value, features.T @ (sigmoid(scores) - outcomes) + penalty * weights

    start = np.zeros(features.shape[1])
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-7).x)
