"""What surprisal, entropy and structure each add to a model of reading times."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from msgspec import Struct
from scipy.stats import norm, t

from semgraft.datasets import Data, naturalstories
from semgraft.errors import InputError, log, unknown_name
from semgraft.io.sheets import Record, Table
from semgraft.lm.bench import outputs, timed_words
from semgraft.lm.bench.arcs import graph_predictors
from semgraft.lm.bench.timed_words import Columns, Word
from semgraft.lm.models import Model
from semgraft.lm.protocol import Floats, Precision
from semgraft.lm.scoring import Extras, Scorer
from semgraft.parsers import Parser

Context = Literal["story", "sentence"]

FOLDS = 10
MAX_SPILLOVER = 5
_FEWEST_UNITS = 5
_WORDS_FOR_A_COEFFICIENT = 2


class Gain(Struct, frozen=True):
    gain: float
    """Held-out log-likelihood for each word, in nats."""
    interval: tuple[float, float]


class Predictor(Gain, frozen=True):
    """Its gain is over the baseline."""

    slope: float
    """The time that one unit costs, spillover included."""
    beyond_surprisal: Gain | None
    """Its gain over the baseline with surprisal in it."""
    oracle: bool
    """Whether it reads the graph of the whole sentence, which a reader does not yet have."""


class ReadingTimes(Struct, frozen=True, omit_defaults=True):
    words: int
    """How many had a time to predict."""
    predictors: dict[str, Predictor]
    unit: str
    """What folds and intervals go by: `story` or `sentence`."""
    precision: str
    rows: list[Record] = []
    """A record for each word, with every predictor."""


def reading(
    model: Model,
    data: Table,
    *,
    graphs: Data | Parser | None = None,
    column: str | None = None,
    time: str | None = None,
    group: str | Sequence[str] = (),
    frequency: str | None = None,
    predictors: str | Sequence[str] = (),
    context: Context = "story",
    spillover: int = 2,
    log_time: bool = False,
    boundary: bool = False,
    words: str | Path | None = None,
    plot: str | Path | None = None,
    precision: Precision = "float32",
    threads: int | None = None,
    device: str = "cpu",
) -> ReadingTimes:
    """Measure what each predictor adds to a word's length, frequency and place in its sentence.

    Args:
        model: A model that scores raw text, its folder, or a causal model's name on the hub.
        data: `naturalstories`, or a table with a row for each word, or for each word and reader.
        graphs: The text's anchored graphs, or a parser that makes them: `en-ud`, `en-eds`, a
            folder or a loaded one. Natural Stories has trees of its own.
        column: The column of words, if its name is not a usual one.
        time: The column of reading times.
        group: The columns that tell one story from another.
        frequency: The column of word frequencies.
        predictors: Further columns to test.
        context: How much the model reads before a word: its `story` or its `sentence`.
        spillover: How many later words a word's predictors also bear on.
        log_time: Predict the logarithm of the time.
        boundary: Charge the space after a word to that word (Pimentel and Meister 2024).
        words: A file for a table with a row for each word.
        plot: A file for a chart of the gains.
        precision: `bfloat16` is quicker where the processor has it, and less exact.
        threads, device: CPU threads; a torch device.

    Example:
        >>> text = ("The old cat slept. " * 10).split()
        >>> table = [{"word": word, "time": 300 + at % 7} for at, word in enumerate(text)]
        >>> result = reading("gpt2", table)
        >>> result.words, list(result.predictors)
        (40, ['surprisal', 'entropy', 'shuffled'])
    """
    if context not in get_args(Context):
        raise unknown_name("context", context, list(get_args(Context)))
    read = timed_words.read_words(data, Columns(column, time, group, frequency, predictors))
    regression = Regression(read, spillover, log_time)
    if untimed := len(read) - int(regression.timed.sum()):
        log.info("%d words have no time above zero; they are context only", untimed)
    outputs.check(words, plot, inputs=[data, graphs])
    if graphs is None and timed_words.is_named(data):
        graphs = naturalstories.read_split()
    from_graphs = {} if graphs is None else graph_predictors(read, graphs)
    scorer = Scorer(model, device, threads, precision, Extras(boundary, entropy=True))
    if scorer.model.single_sentences and context == "story":
        log.warning("this model was trained on single sentences; --context sentence suits it")
    values = _model_predictors(scorer, read, context) | from_graphs
    values["shuffled"] = np.random.default_rng(0).permutation(values["surprisal"])
    for name in read[0].predictors:
        own = np.array([word.predictors[name] for word in read])
        if np.isnan(own).all():
            raise InputError(f"the column '{name}' holds no numbers", "Choose another predictor.")
        taken = name in values or name in ("story", "sentence", "position", "word", "time")
        values[f"{name} (table)" if taken else name] = own
    result = ReadingTimes(
        int(regression.timed.sum()),
        _gains(regression, values, oracles=list(from_graphs)),
        regression.unit,
        scorer.model.precision,
        _rows(read, regression.baseline | values),
    )
    if words is not None:
        outputs.write_records(words, result.rows)
    if plot is not None:
        found = result.predictors.items()
        outputs.gains(plot, [(label(name, p), p.gain, p.interval) for name, p in found])
    return result


def label(name: str, predictor: Predictor) -> str:
    return f"{name} (oracle)" if predictor.oracle else name


def _model_predictors(scorer: Scorer, words: Sequence[Word], context: Context) -> dict[str, Floats]:
    groups = groupby(words, lambda word: word.story if context == "story" else word.sentence)
    texts = [[word.text for word in own] for _, own in groups]
    regions = [region for text in scorer.regions(texts, "reading") for region in text]
    names = ("surprisal", "entropy", "structural")
    arrays = {name: np.array([region.get(name) for region in regions], float) for name in names}
    return {name: values for name, values in arrays.items() if not np.isnan(values).all()}


def _gains(
    regression: Regression, values: dict[str, Floats], oracles: list[str]
) -> dict[str, Predictor]:
    surprisal = values["surprisal"]
    baseline, with_surprisal = regression.log_likelihoods(), regression.log_likelihoods(surprisal)
    found = {}
    for name, own in values.items():
        gain, interval = regression.mean(regression.log_likelihoods(own) - baseline)
        beyond = None
        if name != "surprisal":
            both = regression.log_likelihoods(surprisal, own)
            beyond = Gain(*regression.mean(both - with_surprisal))
        found[name] = Predictor(gain, interval, regression.slope(own), beyond, name in oracles)
    return found


def _rows(words: Sequence[Word], values: dict[str, Floats]) -> list[Record]:
    columns = {"time": [word.time for word in words]} | {n: v.tolist() for n, v in values.items()}
    return [
        {"story": word.story, "sentence": word.sentence, "position": word.position}
        | {"word": word.text}
        | {name: None if math.isnan(own[at]) else own[at] for name, own in columns.items()}
        for at, word in enumerate(words)
    ]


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
        design, folds = self._design(predictors), self._units % FOLDS
        found = np.empty(len(folds))
        for held_out in (folds == fold for fold in np.unique(folds)):
            weights, _, rank, _ = np.linalg.lstsq(design[~held_out], self._times[~held_out])
            errors = self._times - design @ weights
            variance = (errors[~held_out] ** 2).sum() / max(1, (~held_out).sum() - rank)
            found[held_out] = norm.logpdf(errors[held_out], scale=np.sqrt(variance))
        return found

    def mean(self, gains: Floats) -> tuple[float, tuple[float, float]]:
        """The mean for a word, and its 95% interval, with errors clustered by the folds' unit."""
        mean = float(gains.mean())
        sums = np.bincount(self._units, gains - mean)
        error = math.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1)) / len(gains)
        arm = float(t.ppf(0.975, len(sums) - 1)) * error
        return mean, (mean - arm, mean + arm)

    def slope(self, predictor: Floats) -> float:
        """The time that one unit costs, on its own word and on those that it spills over to."""
        weights = np.linalg.lstsq(self._design([predictor]), self._times)[0]
        return float(weights[-self._spillover - 1 :].sum())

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
