"""`semgraft lm surprisal`."""

from __future__ import annotations

import sys
from typing import Annotated, Literal

from cyclopts import Parameter

from semgraft import lm
from semgraft.cli.lm_options import CPU, Hardware, Model, Tagged, TextFormat
from semgraft.cli.options import JsonFlag, print_json
from semgraft.errors import InputError
from semgraft.io.tables import rows_of, write_delimited


def surprisal(
    *sentences: str,
    model: Model,
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    by: Literal["word", "token"] = "word",
    tagged: Tagged = (),
    format: TextFormat = None,
    json: JsonFlag = False,
    hardware: Hardware = CPU,
) -> None:
    """Surprisal in bits, as a tab-separated table.

    Args:
        sentences: Each is scored alone, after the model's start token.
        file: Text with a sentence on each line, graphs, or a named split. `-` is standard input.
        by: What each row of the table is. JSON has both.
    """
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", 'For example: "The cat slept."')
    from semgraft.lm.evaluation.surprisal import table_rows

    data = sentences if file is None else file
    records = lm.surprisal(model, data, tagged=tagged, format=format, **vars(hardware))
    if json:
        for record in records:
            print_json(record)
    else:
        write_delimited(rows_of(table_rows(records, by)), sys.stdout)
