"""Logistic regression, for the small models beside the network."""

from __future__ import annotations

from typing import Any

import numpy as np

from semgraft.parsers.english.stages import Array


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
