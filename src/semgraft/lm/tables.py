"""Tab-separated tables that R, pandas and spreadsheets read as they are meant."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping
from typing import IO, Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(rows: Iterable[Mapping[str, Any]], stream: IO[str]) -> None:
    """The first row's keys are the header."""
    writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        writer.writerow(map(_cell, row.values()))


def table_bytes(rows: Iterable[Mapping[str, Any]]) -> bytes:
    stream = io.StringIO()
    write_table(rows, stream)
    return stream.getvalue().encode()


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.5f}"
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return "" if value is None else str(value)
