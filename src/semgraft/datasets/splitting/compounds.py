"""A test set whose compounds diverge most from the training set's, while its atoms stay close."""

from __future__ import annotations

import numpy as np

from semgraft.datasets.splitting.corpus import (
    ATOM_ALPHA,
    COMPOUND_ALPHA,
    Corpus,
    Counts,
    Floats,
    Mask,
)
from semgraft.datasets.splitting.methods import Choice, at_random

ATOM_DIVERGENCE = 0.02
"""What Keysers et al. allow. More is penalised, as small data cannot always keep to it."""

_PENALTY = 5
_ALPHAS = (0.5, 0.3, COMPOUND_ALPHA)
"""At the last alone, nothing is gained until a compound's last row has left the training set."""
_STEPS, _PATIENCE = 300, 25
_CANDIDATES = 0.5
"""The share of the groups that a step may move. Drawing them lets a failed step be tried anew."""


def by_compounds(corpus: Corpus, rows: int, random: np.random.Generator) -> Choice:
    """From a random split, swap batches of rows while that raises the divergence."""
    test = at_random(corpus, rows, random).test
    for alpha in _ALPHAS if test.any() else ():
        test = _climb(corpus, test, rows, alpha, random)
    return Choice(~test, test)


def _climb(
    corpus: Corpus, test: Mask, rows: int, alpha: float, random: np.random.Generator
) -> Mask:
    value, batch, last_gain = _objective(corpus, test, alpha), max(1, rows // 10), 0
    for step in range(_STEPS):
        swapped = _swap(corpus, test, rows, batch, alpha, random)
        if (new_value := _objective(corpus, swapped, alpha)) > value:
            test, value, last_gain = swapped, new_value, step
            batch = min(batch + 1 + batch // 4, rows)
        elif step - last_gain > _PATIENCE:
            break
        else:
            batch = max(1, batch // 2)
    return test


def _objective(corpus: Corpus, test: Mask, alpha: float) -> float:
    if not test.any():
        return -np.inf
    excess = corpus.atoms.divergence(~test, test, ATOM_ALPHA) - ATOM_DIVERGENCE
    return corpus.compounds.divergence(~test, test, alpha) - _PENALTY * max(0, excess)


def _swap(
    corpus: Corpus, test: Mask, rows: int, batch: int, alpha: float, random: np.random.Generator
) -> Mask:
    """Return the test groups that are best moved, and fill the test set up again with others."""
    gains = _gains(corpus.compounds, test, alpha)
    if corpus.atoms.divergence(~test, test, ATOM_ALPHA) > 0.9 * ATOM_DIVERGENCE:
        gains -= random.uniform(0, _PENALTY) * _gains(corpus.atoms, test, ATOM_ALPHA)
    order = np.argsort(-gains / corpus.sizes, kind="stable")
    order = order[random.random(len(order)) < _CANDIDATES]
    kept = test.copy()
    kept[order[test[order]][:batch]] = False
    wanted = rows - corpus.rows(kept)
    candidates = order[~test[order]][: 20 * (batch + 10)]
    return kept | corpus.take(candidates, wanted, ~kept)


def _gains(counts: Counts, test: Mask, alpha: float) -> Floats:
    """About how much the divergence rises if each group alone changes sides."""
    in_train, in_test = counts.total(~test), counts.total(test)
    train_sum, test_sum = max(in_train.sum(), 1), max(in_test.sum(), 1)

    def overlap(moved: int) -> Floats:
        shares = (in_train - moved).clip(0) / train_sum, (in_test + moved).clip(0) / test_sum
        return np.asarray(shares[0] ** alpha * shares[1] ** (1 - alpha))

    now = overlap(0)
    rescaling = now.sum() * ((1 - alpha) / test_sum - alpha / train_sum)
    to_test = counts.matrix @ (now - overlap(1) + rescaling)
    to_train = counts.matrix @ (now - overlap(-1) - rescaling)
    return np.asarray(np.where(test, to_train, to_test), float)
