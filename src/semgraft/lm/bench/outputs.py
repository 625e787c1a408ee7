"""The files that the bench writes beside its printed result."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from semgraft.errors import InputError
from semgraft.io.files import write_file
from semgraft.io.tables import rows_of, to_csv
from semgraft.lm.bench.sheets import Record

_PICTURES = (".png", ".svg", ".pdf")


def check(table: str | Path | None, plot: str | Path | None, inputs: object) -> None:
    """Refuse a bad place before the model runs, and never write over the data."""
    if plot is not None and Path(plot).suffix.lower() not in _PICTURES:
        fix = f"End its name in {', '.join(_PICTURES)}."
        raise InputError("is no kind of picture that can be drawn", fix, path=plot)
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    read = {Path(name).resolve() for name in given if isinstance(name, str | Path)}
    for path in (Path(name) for name in (table, plot) if name is not None):
        if path.resolve() in read:
            raise InputError("is the data, and would be lost", "Choose another name.", path=path)
        if path.is_dir() or not path.parent.is_dir():
            cause = "is a folder" if path.is_dir() else "lies in a folder that does not exist"
            raise InputError(cause, "Give a file's name in an existing folder.", path=path)


def write_records(path: str | Path, records: Iterable[Record]) -> None:
    """With commas if the name ends in .csv, and otherwise with tabs."""
    delimiter = "," if Path(path).suffix.lower() == ".csv" else "\t"
    write_file(Path(path), to_csv(rows_of(records), delimiter))
