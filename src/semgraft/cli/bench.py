"""`semgraft lm`: the test bench."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec.structs import replace

from semgraft import lm
from semgraft.cli import print_json
from semgraft.cli.flags import MANY, Data, File, Json, flags_of
from semgraft.cli.lm import Beam, with_beam
from semgraft.errors import InputError
from semgraft.io.sheets import Record
from semgraft.io.tables import Cell, print_table, write_delimited

if TYPE_CHECKING:
    from semgraft.lm.bench.judging import Accuracy, Judgement
    from semgraft.lm.bench.reading_times import Gain, ReadingTimes

Precision = Literal["float32", "bfloat16"]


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
    from semgraft.io.tables import rows_of as rows

    data = sentences if file is None else file
    records = lm.surprisal(with_beam(model, beam, options), data, precision=precision, **options)
    if json:
        for record in records:
            print_json(record)
    else:
        write_delimited(rows(_table_rows(records, by)), sys.stdout)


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
    result = lm.judge(with_beam(model, beam, options), data, precision=precision, **options)
    if json:
        return print_json(replace(result, items=[]))
    print_table(_judgement_table(result))
    for name, method in {"model": result.method, "baseline": result.baseline_method}.items():
        if method:
            print(f"The {name} is masked, and is scored by {method}.")


@flags_of("semgraft.lm.bench.contrast:contrast", regions="--region")
def contrast(
    data: Data,
    /,
    *,
    model: str,
    between: Annotated[tuple[str, ...], MANY],
    beam: Beam = None,
    precision: Precision = "float32",
    json: Json = False,
    **options: Any,
) -> None:
    """One condition's surprisal less another's, in bits, paired by item, in each region."""
    reader = with_beam(model, beam, options)
    result = lm.contrast(reader, data, between=between, precision=precision, **options)
    if json:
        return print_json(replace(result, rows=[]))
    for number, (name, regions) in enumerate(
        [*result.effects.items(), (result.contrast, result.regions)]
    ):
        print("\n" * bool(number) + f"{name}, in bits")
        table: list[list[Cell]] = [["region", "items", "difference", "95% interval", "p"]]
        for region, own in regions.items():
            interval = "{:.2f} to {:.2f}".format(*own.interval) if own.interval else ""
            p = "" if own.p is None else f"{own.p:.2g}"
            table.append([region, own.items, f"{own.difference:.2f}", interval, p])
        print_table(table)


@flags_of("semgraft.lm.bench.reading_times:reading", predictors="--predictor")
def reading(
    data: Data,
    /,
    *,
    model: str,
    context: Literal["story", "sentence"] | None = None,
    beam: Beam = None,
    precision: Precision = "float32",
    json: Json = False,
    **options: Any,
) -> None:
    """How much surprisal, entropy and structure add to a baseline model of reading times."""
    reader = with_beam(model, beam, options)
    result = lm.reading(reader, data, context=context, precision=precision, **options)
    if json:
        return print_json(replace(result, rows=[]))
    print_table(_gains_table(result))
    print(
        f"\nHeld-out log-likelihood gain in nats a word: {result.words:,} words, by {result.unit}."
    )
    print(f"Frequencies are from {result.frequencies}. Times trimmed: {result.trimmed:,}.")
    if any(predictor.oracle for predictor in result.predictors.values()):
        print("An oracle predictor reads the graph of the whole sentence, later words included.")


def _table_rows(records: Iterable[Record], by: str) -> Iterator[Record]:
    """A row for each `word` or `token`. Positions count from 1, and 0 is no attachment."""
    from semgraft.lm.bench.surprisal import SentenceRecord

    for sentence, record in enumerate(records, 1):
        if not isinstance(record, SentenceRecord):
            if by == "token":
                fix = "Leave out --by token, or give sentences."
                raise InputError("a table comes back with its own rows", fix)
            yield record
            continue
        for position, entry in enumerate(record[f"{by}s"], 1):
            row = {"sentence": sentence, "position": position, **entry, "oracle": record["oracle"]}
            if "method" in record:
                row["method"] = record["method"]
            if "attached_to" in row:
                row["attached_to"] = 0 if row["attached_to"] is None else row["attached_to"] + 1
            yield row


def _judgement_table(result: Judgement) -> list[list[Cell]]:
    """Suites, then phenomena, then the mean over all suites."""
    header: list[Cell] = ["suite", "total", "correct", "accuracy", "95% interval"]
    if result.baseline:
        header += ["baseline", "difference", "95% interval", "p"]
    gap: list[Cell] = [""] * len(header)
    table = [header, *(_row(name, part) for name, part in result.suites.items()), gap]
    if result.phenomena and result.phenomena != result.suites:
        table.append(["phenomenon", *header[1:]])
        table += [*(_row(name, part) for name, part in result.phenomena.items()), gap]
    return [*table, _row("overall", result)]


def _row(name: str, part: Accuracy) -> list[Cell]:
    row: list[Cell] = [name, part.total, part.correct, f"{part.accuracy:.1f}"]
    row.append("{:.1f}-{:.1f}".format(*part.interval))
    if other := part.baseline:
        row += [f"{other.accuracy:.1f}", f"{other.difference:+.1f}"]
        row += ["{:+.1f} to {:+.1f}".format(*other.interval), f"{other.p:.4f}"]
    return row


def _gains_table(result: ReadingTimes) -> list[list[Cell]]:
    from semgraft.lm.bench.reading_times import label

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
