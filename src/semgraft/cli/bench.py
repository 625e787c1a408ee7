"""`semgraft lm`: the test bench."""

from __future__ import annotations

import sys
from typing import Any, Literal

from msgspec.structs import replace

from semgraft import lm
from semgraft.cli import print_json
from semgraft.cli.flags import Data, File, Json, flags_of
from semgraft.cli.lm import Beam, with_beam
from semgraft.errors import InputError
from semgraft.io.tables import print_table, rows_of, write_delimited
from semgraft.lm.bench.options import Context, Precision


@flags_of("semgraft.lm.bench.surprisal:surprisal", data=None)
def surprisal(
    *sentences: str,
    model: str,
    file: File = None,
    by: Literal["word", "token"] = "word",
    beam: Beam = None,
    precision: Precision = "float32",
    json: Json = False,
    **options: Any,
) -> None:
    """Surprisal in bits, as a tab-separated table. A table comes back with new columns.

    Args:
        sentences: Each is scored alone, after the model's start token.
        file: A table, text with a sentence on each line, graphs, or a named split. `-` is standard
            input.
        by: For sentences: what each row of the result is. JSON has both.
    """
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", 'For example: "The cat slept."')
    from semgraft.lm.bench.surprisal import table_rows

    data = sentences if file is None else file
    records = lm.surprisal(with_beam(model, beam, options), data, precision=precision, **options)
    if json:
        for record in records:
            print_json(record)
    else:
        write_delimited(rows_of(table_rows(records, by)), sys.stdout)


@flags_of("semgraft.lm.bench.judging:judge")
def judge(
    *data: str,
    model: str,
    beam: Beam = None,
    precision: Precision = "float32",
    json: Json = False,
    **options: Any,
) -> None:
    """Accuracy on minimal pairs and SyntaxGym's suites, by suite and by phenomenon.

    Args:
        data: `blimp`, `syntaxgym`, one suite as in `syntaxgym:npz_ambig`, files in either format,
            or tables of pairs.
    """
    from semgraft.lm.bench.judging import judgement_table

    result = lm.judge(with_beam(model, beam, options), data, precision=precision, **options)
    if json:
        return print_json(replace(result, items=[]))
    print_table(judgement_table(result))


@flags_of("semgraft.lm.bench.reading_times:reading", predictors="--predictor")
def reading(
    data: Data,
    /,
    *,
    model: str,
    context: Context = "story",
    beam: Beam = None,
    precision: Precision = "float32",
    json: Json = False,
    **options: Any,
) -> None:
    """How much surprisal, entropy and structure add to a baseline model of reading times."""
    from semgraft.lm.bench.reading_times import gains_table

    reader = with_beam(model, beam, options)
    result = lm.reading(reader, data, context=context, precision=precision, **options)
    if json:
        return print_json(replace(result, rows=[]))
    print_table(gains_table(result))
    print(
        f"\nHeld-out log-likelihood gain in nats a word: {result.words:,} words, by {result.unit}."
    )
    if any(predictor.oracle for predictor in result.predictors.values()):
        print("An oracle predictor reads the graph of the whole sentence, later words included.")
