"""`semgraft lm surprisal`."""

from __future__ import annotations

import sys
from typing import Annotated, Literal

from cyclopts import Parameter

from semgraft import lm
from semgraft.cli.bench import Boundary, Plot, Products
from semgraft.cli.lm_options import CPU, BeamWidth, Hardware, Model, Repeated, Tagged, searching
from semgraft.cli.options import JsonFlag, print_json
from semgraft.errors import InputError
from semgraft.io.tables import rows_of, write_delimited


def surprisal(
    *sentences: str,
    model: Model,
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    by: Literal["word", "token"] = "word",
    column: str | None = None,
    group: Repeated = (),
    boundary: Boundary = False,
    entropy: bool = False,
    plot: Plot = None,
    across: str | None = None,
    lines: Repeated = (),
    tagged: Tagged = (),
    format: Annotated[str | None, Parameter(name="--from")] = None,
    beam: BeamWidth = None,
    precision: Products = "float32",
    json: JsonFlag = False,
    hardware: Hardware = CPU,
) -> None:
    """Surprisal in bits, as a tab-separated table. A table comes back with new columns.

    Parameters
    ----------
    sentences
        Each is scored alone, after the model's start token.
    file
        A table, text with a sentence on each line, graphs, or a named split. `-` is standard input.
    by
        For sentences: what each row of the result is. JSON has both.
    column
        A table's column of text, if it is not `sentence`, `text` or `word`.
    group
        Rows that agree in this column are one text, joined by spaces. May repeat.
    entropy
        Add the entropy of the next token, before the word or row is seen.
    across
        The column for the chart's x axis, if it is not `region`.
    lines
        The column that tells the chart's lines apart, if it is not `condition`. May repeat.
    format
        The file's format, or `text` or `table`, if not as recognised.
    """
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", 'For example: "The cat slept."')
    from semgraft.lm.bench.surprisal import table_rows

    records = lm.surprisal(
        searching(model, beam, hardware),
        sentences if file is None else file,
        column=column,
        group=group,
        boundary=boundary,
        entropy=entropy,
        plot=plot,
        across=across,
        lines=lines,
        tagged=tagged,
        format=format,
        precision=precision,
        **vars(hardware),
    )
    if json:
        for record in records:
            print_json(record)
    else:
        write_delimited(rows_of(table_rows(records, by)), sys.stdout)
