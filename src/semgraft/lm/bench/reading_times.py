"""What surprisal, entropy and structure each add to a model of reading times."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby, product
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from msgspec import Struct
from scipy.stats import norm, t

from semgraft.datasets import Data, naturalstories
from semgraft.errors import InputError, log, unknown_name
from semgraft.io.sheets import Record, Sheet, Table
from semgraft.io.tables import write_records
from semgraft.lm.bench import outputs, timed_words
from semgraft.lm.bench.arcs import graph_predictors
from semgraft.lm.bench.layout import spaced
from semgraft.lm.bench.stimuli import new_names
from semgraft.lm.bench.timed_words import Study, Word, means
from semgraft.lm.models import Model, open_model
from semgraft.lm.protocol import Floats, Precision
from semgraft.lm.scoring import Extras, Scorer
from semgraft.nn import hub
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
    trimmed: int
    """How many readers' times were impossible, and left out."""
    frequencies: str
    """Where they came from."""
    rows: list[Record] = []
    """The table's own rows, each with every predictor."""


def reading(
    model: Model,
    data: Table,
    *,
    graphs: Data | Parser | None = None,
    column: str | None = None,
    time: str | Sequence[str] = (),
    group: str | Sequence[str] = (),
    subject: str | None = None,
    position: str | None = None,
    frequency: str | None = None,
    language: str = "en",
    min_time: float = 100.0,
    max_time: float = 3000.0,
    predictors: str | Sequence[str] = (),
    context: Context | None = None,
    spillover: int = 2,
    log_time: bool = False,
    boundary: bool = True,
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
        time: The column of reading times; or each reader's, in a wide sheet.
        group: The columns that tell one story from another. With `none`, all is one text.
        subject: The column of readers.
        position: The column that orders a text's words. `none` takes the rows as they stand.
        frequency: The column of word frequencies. Without one, they come from wordfreq.
        language: The text's, for wordfreq: `en`, `de` and so on.
        min_time: A reader's time below this is trimmed.
        max_time: A reader's time above this is trimmed.
        predictors: Further columns to test.
        context: How much the model reads before a word: its `story` or its `sentence`. By
            default the story, unless the model was trained on single sentences.
        spillover: How many later words a word's predictors also bear on.
        log_time: Predict the logarithm of the time.
        boundary: Charge the end of a word to that word (Pimentel and Meister 2024).
        words: A file for the table's own rows with every predictor, for a mixed model.
        plot: A file for a chart of the gains.
        precision: `bfloat16` is quicker where the processor has it, and less exact.
        threads, device: CPU threads; a torch device.

    Example:
        >>> text = " ".join(f"We saw {count} cats." for count in range(2, 12)).split()
        >>> table = [{"word": word, "time": 300 + at % 7} for at, word in enumerate(text)]
        >>> result = reading("gpt2", table)
        >>> result.words, list(result.predictors)
        (40, ['surprisal', 'entropy', 'shuffled'])
    """
    if context and context not in get_args(Context):
        raise unknown_name("context", context, list(get_args(Context)))
    study = Study(data, column, time or (), frequency)
    users, (times, trimmed) = study.predictor_columns(predictors), study.times(min_time, max_time)
    read = study.words(group, subject, position)
    zipf = study.log_frequencies(language)[[word.rows[0] for word in read]]
    regression = Regression(read, means(read, times), zipf, spillover, log_time)
    if untimed := len(read) - int(regression.timed.sum()):
        log.info("%d words have no time; they are context only", untimed)
    outputs.check(words, plot, data, graphs)
    if graphs is None and timed_words.is_named(data):
        graphs = naturalstories.read_split()
    from_graphs = {} if graphs is None else graph_predictors(read, graphs)
    if (opened := open_model(model, device, threads)).masked:
        raise hub.not_causal("a model of reading times")
    scorer = Scorer(opened, device, threads, precision, Extras(boundary, entropy=True))
    context = context or ("sentence" if scorer.model.single_sentences else "story")
    values = _model_predictors(scorer, read, context) | from_graphs
    values["shuffled"] = np.random.default_rng(0).permutation(values["surprisal"])
    own = {f"{n} (table)" if n in values else n: means(read, cells) for n, cells in users.items()}
    result = ReadingTimes(
        int(regression.timed.sum()),
        _gains(regression, values | own, oracles=list(from_graphs)),
        regression.unit,
        scorer.model.precision,
        sum(trimmed),
        f"the column '{study.counts}'" if study.counts else f"wordfreq ({language})",
        _rows(study.sheet, regression, values, times, trimmed),
    )
    if words is not None:
        write_records(words, result.rows)
    if plot is not None:
        found = result.predictors.items()
        outputs.gains(plot, [(label(name, p), p.gain, p.interval) for name, p in found])
    return result


def label(name: str, predictor: Predictor) -> str:
    return f"{name} (oracle)" if predictor.oracle else name


def _model_predictors(scorer: Scorer, words: Sequence[Word], context: Context) -> dict[str, Floats]:
    groups = groupby(words, lambda word: word.story if context == "story" else word.sentence)
    texts = [spaced(word.text for word in own) for _, own in groups]
    regions = [region for text in scorer.regions(texts, "reading") for region in text]
    names = ("surprisal", "entropy", "structural", "overturned")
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


def _rows(
    sheet: Sheet,
    regression: Regression,
    values: dict[str, Floats],
    times: list[float],
    trimmed: list[int],
) -> list[Record]:
    """The table's rows as they were, with what a mixed model needs after them."""
    columns = regression.baseline | values
    for name, lag in product(("length", "log_frequency", "surprisal"), range(regression.spillover)):
        columns[f"{name}_lag{lag + 1}"] = regression.earlier(columns[name], lag + 1)
    names, rows = new_names(sheet, ["trimmed", *columns]), [*sheet.rows]
    table = np.column_stack([*columns.values()]).tolist()
    for word, numbers in zip(regression.words, table, strict=True):
        where = {"story": word.story, "sentence": word.sentence, "position": word.position}
        for row in word.rows:
            time, *own = (None if math.isnan(x) else x for x in (times[row], *numbers))
            known = where | {"word": word.text, "time": time}
            rows[row] = rows[row] | {name: x for name, x in known.items() if name not in rows[row]}
            rows[row] |= zip(names, [trimmed[row] > 0, *own], strict=True)
    return rows


class Regression:
    """Folds and intervals go by story or, where there are few stories, by sentence."""

    def __init__(
        self, words: Sequence[Word], times: Floats, zipf: Floats, spillover: int, log_time: bool
    ) -> None:
        if not 0 <= spillover <= MAX_SPILLOVER:
            cause = f"effects cannot spill over {spillover} words"
            raise InputError(cause, f"Give --spillover from 0 to {MAX_SPILLOVER}.")
        self.words = words
        self.timed = (times > 0) & np.array([bool(word.text) for word in words])
        self._times = np.log(times[self.timed]) if log_time else times[self.timed]
        self.spillover, self._stories = spillover, np.array([word.story for word in words])
        by_story = len(set(self._stories[self.timed])) >= _FEWEST_UNITS
        self.unit = "story" if by_story else "sentence"
        units = self._stories if by_story else np.array([word.sentence for word in words])
        names, self._units = np.unique(units[self.timed], return_inverse=True)
        sentences = groupby(words, lambda word: word.sentence)
        self.baseline: dict[str, Floats] = {
            "length": np.array([len(word.text) for word in words], float),
            "log_frequency": zipf,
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
        return float(weights[-self.spillover - 1 :].sum())

    def earlier(self, values: Floats, lag: int) -> Floats:
        """For each word, the value of the word `lag` places back, or NaN at a story's start."""
        same_story = np.roll(self._stories, lag) == self._stories
        same_story[:lag] = False
        return np.where(same_story, np.roll(values, lag), np.nan)

    def _design(self, predictors: Sequence[Floats]) -> Floats:
        """`[timed words, 1 + predictors × (1 + spillover)]`. An unknown value is the mean."""
        columns = [np.ones(len(self._stories))]
        for values in (*self.baseline.values(), *predictors):
            for lag in range(self.spillover + 1):
                columns.append(np.nan_to_num(self.earlier(values - np.nanmean(values), lag)))
        return np.asarray(np.column_stack(columns)[self.timed], float)
