"""`semgraft lm judge` and `semgraft lm reading`."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from semgraft import lm
from semgraft.cli.lm_options import CPU, BeamWidth, Hardware, Model, Repeated, searching
from semgraft.cli.options import DataArgument, JsonFlag, print_json
from semgraft.io.tables import print_table
from semgraft.lm.bench.options import Context, Precision

Boundary = Annotated[
    bool, Parameter(help="Charge the space after a word to that word, not to the next.")
]
Plot = Annotated[str | None, Parameter(help="A .png, .svg or .pdf file for a chart.")]
Products = Annotated[
    Precision, Parameter(help="bfloat16 is quicker where the processor has it, and less exact.")
]


def judge(
    *data: str,
    model: Model,
    baseline: str | None = None,
    limit: int | None = None,
    good: str | None = None,
    bad: str | None = None,
    boundary: Boundary = False,
    items: str | None = None,
    plot: Plot = None,
    beam: BeamWidth = None,
    precision: Products = "float32",
    json: JsonFlag = False,
    hardware: Hardware = CPU,
) -> None:
    """Accuracy on minimal pairs and SyntaxGym's suites, by suite and by phenomenon.

    Parameters
    ----------
    data
        `blimp`, `syntaxgym`, one suite as in `syntaxgym:npz_ambig`, files in either format, or
        tables of pairs.
    baseline
        A second model, to compare with on the same items.
    limit
        Judge only the first items of each suite.
    good
        The column of good sentences, if it is not `good` or `sentence_good`.
    bad
        The column of bad sentences.
    items
        A .tsv or .csv file for a row for each item.
    """
    from semgraft.lm.bench.judging import judgement_table

    result = lm.judge(
        searching(model, beam, hardware),
        data,
        baseline=baseline,
        limit=limit,
        good=good,
        bad=bad,
        boundary=boundary,
        items=items,
        plot=plot,
        precision=precision,
        **vars(hardware),
    )
    if json:
        return print_json(replace(result, items=[]))
    print_table(judgement_table(result))


def reading(
    data: DataArgument,
    /,
    *,
    model: Model,
    graphs: str | None = None,
    column: str | None = None,
    time: str | None = None,
    group: Repeated = (),
    frequency: str | None = None,
    predictor: Repeated = (),
    context: Context = "story",
    spillover: int = 2,
    log_time: bool = False,
    boundary: Boundary = False,
    words: str | None = None,
    plot: Plot = None,
    beam: BeamWidth = None,
    precision: Products = "float32",
    json: JsonFlag = False,
    hardware: Hardware = CPU,
) -> None:
    """How much surprisal, entropy and structure add to a baseline model of reading times.

    Parameters
    ----------
    data
        `naturalstories`, or a table with a row for each word, or for each word and reader.
    graphs
        A file of the text's graphs, or a parser that makes them: `en-ud`, `en-eds` or a folder.
    column
        The column of words, if it is not `word`.
    time
        The column of reading times, if it is not `time` or `rt`.
    group
        The column that tells stories apart, if it is not `story` or `item`. May repeat.
    frequency
        The column of word frequencies, if it is not `frequency`.
    predictor
        A column of your own to test as well. May repeat.
    context
        How much the model reads before a word.
    spillover
        How many later words a word's predictors also bear on.
    log_time
        Predict the logarithm of the time.
    words
        A .tsv or .csv file for a row for each word, with every predictor.
    """
    from semgraft.lm.bench.reading_times import gains_table

    result = lm.reading(
        searching(model, beam, hardware),
        data,
        graphs=graphs,
        column=column,
        time=time,
        group=group,
        frequency=frequency,
        predictors=predictor,
        context=context,
        spillover=spillover,
        log_time=log_time,
        boundary=boundary,
        words=words,
        plot=plot,
        precision=precision,
        **vars(hardware),
    )
    if json:
        return print_json(replace(result, rows=[]))
    print_table(gains_table(result))
    print(
        f"\nHeld-out log-likelihood gain in nats a word: {result.words:,} words, by {result.unit}."
    )
    if any(predictor.oracle for predictor in result.predictors.values()):
        print("An oracle predictor reads the graph of the whole sentence, later words included.")
