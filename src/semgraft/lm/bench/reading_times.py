"""What surprisal, entropy and structure each add to a model of reading times."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import get_args

import numpy as np
from msgspec import Struct

from semgraft.datasets import Data, naturalstories
from semgraft.errors import InputError, log, unknown_name
from semgraft.io.tables import Cell
from semgraft.lm.bench import outputs, plots, timed_words
from semgraft.lm.bench.arcs import graph_predictors
from semgraft.lm.bench.measuring import Meter
from semgraft.lm.bench.options import Context, Precision
from semgraft.lm.bench.regression import Floats, Regression
from semgraft.lm.bench.sheets import Record, Table
from semgraft.lm.bench.timed_words import Columns, Word
from semgraft.lm.models.loading import Model
from semgraft.parsers import Parser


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
        threads: CPU threads.
        device: A torch device.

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
    meter = Meter(model, precision, device, threads)
    if meter.model.single_sentences and context == "story":
        log.warning("this model was trained on single sentences; --context sentence suits it")
    values = _model_predictors(meter, read, context, boundary) | from_graphs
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
        meter.precision,
        _rows(read, regression.baseline | values),
    )
    if words is not None:
        outputs.write_records(words, result.rows)
    if plot is not None:
        found = result.predictors.items()
        plots.gains(plot, [(label(name, p), (p.gain, p.interval)) for name, p in found])
    return result


def label(name: str, predictor: Predictor) -> str:
    return f"{name} (oracle)" if predictor.oracle else name


def gains_table(result: ReadingTimes) -> list[list[Cell]]:
    def cells(found: Gain | None) -> list[Cell]:
        if found is None:
            return ["", ""]
        return [f"{found.gain:.4f}", "{:.4f} to {:.4f}".format(*found.interval)]

    table: list[list[Cell]] = [
        ["predictor", "gain", "95% interval", "beyond surprisal", "95% interval", "slope"]
    ]
    for name, own in result.predictors.items():
        table.append(
            [label(name, own), *cells(own), *cells(own.beyond_surprisal), f"{own.slope:.3g}"]
        )
    return table


def _model_predictors(
    meter: Meter, words: Sequence[Word], context: Context, boundary: bool
) -> dict[str, Floats]:
    groups = groupby(words, lambda word: word.story if context == "story" else word.sentence)
    texts = [[word.text for word in own] for _, own in groups]
    measured = meter.regions(texts, boundary=boundary, entropy=True, task="reading")
    regions = [region for text in measured for region in text]
    columns = {
        "surprisal": [region.surprisal for region in regions],
        "entropy": [region.entropy for region in regions],
        "structural": [region.structural for region in regions],
    }
    arrays = {name: np.array(values, float) for name, values in columns.items()}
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
