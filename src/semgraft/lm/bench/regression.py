"""How much a predictor adds to a linear model of reading times, on words that it has not seen."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semgraft.errors import InputError
from semgraft.lm.bench.timed_words import Word

Floats = NDArray[np.float64]

FOLDS = 10
MAX_SPILLOVER = 5
_FEWEST_UNITS = 5
_WORDS_FOR_A_COEFFICIENT = 2


class Regression:
    """Folds and intervals go by story or, where there are few stories, by sentence."""

    def __init__(self, words: Sequence[Word], spillover: int, log_time: bool) -> None:
        if not 0 <= spillover <= MAX_SPILLOVER:
            cause = f"effects cannot spill over {spillover} words"
            raise InputError(cause, f"Give --spillover from 0 to {MAX_SPILLOVER}.")
        times = np.array([word.time for word in words])
        self.timed = (times > 0) & np.array([bool(word.text) for word in words])
        self._times = np.log(times[self.timed]) if log_time else times[self.timed]
        self._spillover, self._stories = spillover, np.array([word.story for word in words])
        by_story = len(set(self._stories[self.timed])) >= _FEWEST_UNITS
        self.unit = "story" if by_story else "sentence"
        units = self._stories if by_story else np.array([word.sentence for word in words])
        names, self._units = np.unique(units[self.timed], return_inverse=True)
        sentences = groupby(words, lambda word: word.sentence)
        self.baseline: dict[str, Floats] = {
            "length": np.array([len(word.text) for word in words], float),
            "log_frequency": np.array([word.log_frequency for word in words]),
            "place": np.array([at for _, own in sentences for at, _ in enumerate(own, 1)], float),
        }
        needed = _WORDS_FOR_A_COEFFICIENT * (len(self.baseline) + 2) * (spillover + 1)
        if len(names) < _FEWEST_UNITS or len(self._times) < needed:
            cause = f"{len(self._times)} timed words in {len(names)} sentences are too few"
            fix = f"Give at least {needed} words with times, in {_FEWEST_UNITS} sentences."
            raise InputError(cause, fix)
        if np.ptp(self._times) == 0:
            raise InputError("every word has the same reading time", "Choose --time anew.")

    def log_likelihoods(self, *predictors: Floats) -> Floats:
        """Each timed word's, under the baseline with these predictors, fitted on other folds."""
        from scipy.stats import norm

        design, folds = self._design(predictors), self._units % FOLDS
        found = np.empty(len(folds))
        for held_out in (folds == fold for fold in np.unique(folds)):
            fit = _least_squares(self._times[~held_out], design[~held_out])
            expected, deviation = fit.predict(design[held_out]), np.sqrt(fit.scale)
            found[held_out] = norm.logpdf(self._times[held_out], expected, deviation)
        return found

    def mean(self, gains: Floats) -> tuple[float, tuple[float, float]]:
        """The mean for a word, and its 95% interval, with errors clustered by the folds' unit."""
        clusters = {"cov_type": "cluster", "cov_kwds": {"groups": self._units}, "use_t": True}
        low, high = _least_squares(gains, np.ones(len(gains)), **clusters).conf_int()[0]
        return float(gains.mean()), (float(low), float(high))

    def slope(self, predictor: Floats) -> float:
        """The time that one unit costs, on its own word and on those that it spills over to."""
        fit = _least_squares(self._times, self._design([predictor]))
        return float(fit.params[-self._spillover - 1 :].sum())

    def _design(self, predictors: Sequence[Floats]) -> Floats:
        """`[timed words, 1 + predictors × (1 + spillover)]`. An unknown value is the mean."""
        columns = [np.ones(len(self._stories))]
        for values in (*self.baseline.values(), *predictors):
            centred = np.nan_to_num(values - np.nanmean(values))
            for lag in range(self._spillover + 1):
                same_story = np.roll(self._stories, lag) == self._stories
                same_story[:lag] = False
                columns.append(np.where(same_story, np.roll(centred, lag), 0))
        return np.asarray(np.column_stack(columns)[self.timed], float)


def _least_squares(values: Floats, design: Floats, **options: Any) -> Any:
    from statsmodels.regression.linear_model import OLS

    with warnings.catch_warnings():
        # A place and the places before it may be collinear, which harms no prediction.
        warnings.filterwarnings("ignore", "The design matrix is rank-deficient")
        return OLS(values, design).fit(**options)
