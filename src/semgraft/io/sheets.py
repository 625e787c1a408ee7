"""A whole table with named columns, from a file, a data frame or records."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from semgraft.errors import InputError
from semgraft.io import table_reader
from semgraft.io.table_reader import key
from semgraft.io.text import Source, open_text

Record = dict[str, Any]


@runtime_checkable
class Frame(Protocol):
    """A pandas data frame."""

    columns: Any

    def to_dict(self, orient: Any) -> Any: ...


Table = str | Path | Frame | Iterable[Mapping[str, Any]]


class Role(NamedTuple):
    """A column that a command needs."""

    meaning: str
    flag: str
    names: tuple[str, ...]
    """What it is called. The first entry that matches counts; its words are equally good."""

    @property
    def keys(self) -> set[str]:
        return {name for tier in self.names for name in tier.split()}


@dataclass
class Sheet:
    path: str | None
    columns: list[str]
    rows: list[Record]
    lines: Sequence[int]

    def find(self, role: Role, given: str | None = None) -> str | None:
        """The column that was asked for, or else the one with a usual name for the role."""
        if given is not None:
            exact = [name for name in self.columns if given in (name, _unnumbered(name))]
            found = exact or self._called([key(given)])
            if not found:
                raise self._column_error(f"has no column '{given}'", role)
        else:
            found = next(filter(None, (self._called(tier.split()) for tier in role.names)), [])
        if len(found) > 1:
            names = " or ".join(f"'{name}'" for name in found)
            raise self._column_error(f"{role.meaning} could be in the column {names}", role)
        return found[0] if found else None

    def require(self, role: Role, given: str | None = None) -> str:
        name = self.find(role, given)
        if name is None:
            usual = role.names[0].split()[0]
            raise self._column_error(f"has no column for {role.meaning}, such as '{usual}'", role)
        return name

    def require_all(self, role: Role, given: str | Sequence[str]) -> list[str]:
        """Columns that are given as a list, or as one string with commas."""
        names = [given] if isinstance(given, str) else given
        split = ([name] if name in self.columns else name.split(",") for name in names)
        return [self.require(role, name.strip()) for parts in split for name in parts]

    def texts(self, column: str | None) -> list[str]:
        """The tidied cells. Without a column, they are all empty."""
        return [tidy(row.get(column)) if column is not None else "" for row in self.rows]

    def error(self, row: int, cause: str, fix: str) -> InputError:
        if self.path is None:
            return InputError(f"record {row + 1}: {cause}", fix)
        return InputError(cause, fix, path=self.path, line=self.lines[row])

    def choices(self, role: Role) -> str:
        listed = ", ".join(f"'{name}'" for name in self.columns)
        how = f"Choose one with {role.flag} NAME." if role.flag else "Rename one."
        return f"The columns are {listed}. {how}"

    def _called(self, keys: Collection[str]) -> list[str]:
        return [name for name in self.columns if key(_unnumbered(name)) in keys]

    def _column_error(self, cause: str, role: Role) -> InputError:
        return InputError(cause, self.choices(role), path=self.path or "the table")


def tidy(cell: object) -> str:
    """A cell as text, with single spaces and composed accents. pandas' NaN and NA are empty."""
    text = "" if cell is None else str(cell)
    if not isinstance(cell, str) and text in ("nan", "<NA>"):
        return ""
    return " ".join(unicodedata.normalize("NFC", text).split())


def read_sheet(table: Table | Source, expected: Collection[str]) -> Sheet:
    """`expected` holds names that the header may have, which tell it from a title."""
    if isinstance(table, str | Path):
        table = open_text(table)
    if isinstance(table, Source):
        sheet = _sheet(find_table(table, expected))
    else:
        records = list(table.to_dict("records") if isinstance(table, Frame) else table)
        sheet = records_sheet(None, records, range(1, len(records) + 1))
    if not sheet.rows:
        fix = "Give a header, and at least one row below it."
        raise InputError("the table has no rows", fix, path=sheet.path)
    return sheet


def records_sheet(path: str | None, records: Sequence[Any], lines: Sequence[int]) -> Sheet:
    sheet = Sheet(path, [], [], lines)
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise sheet.error(row, "this is no record", 'Give each row as {"column": value, ...}.')
    names = dict.fromkeys(name for record in records for name in record)
    sheet.columns = list(map(str, names))
    sheet.rows = [{str(name): record.get(name) for name in names} for record in records]
    return sheet


def find_table(source: Source, expected: Collection[str]) -> table_reader.Table:
    """The layout of a table whose header may have one of the `expected` names."""
    keys = set(map(key, expected)) - {""}
    return table_reader.open_table(source, lambda names: not keys.isdisjoint(map(key, names)))


def _sheet(table: table_reader.Table) -> Sheet:
    rows = []
    for row in table:
        if isinstance(row, InputError):
            raise row
        if any(row.cells[len(table.header) :]):
            raise table.too_wide(row)
        rows += [row] if row.cells else []
    path, lines = table.source.name, [row.line for row in rows]
    if table.layout == "json":
        return records_sheet(path, [row.value for row in rows], lines)
    names, empty = _distinct(table.header), [""] * len(table.header)
    records = [dict(zip(names, row.cells + empty, strict=False)) for row in rows]
    return Sheet(path, names, records, lines)


def _distinct(names: list[str]) -> list[str]:
    """Records need distinct keys, so a name that comes again becomes `name (2)`."""
    counts = (names[: at + 1].count(name) for at, name in enumerate(names))
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, counts, strict=True)]


def _unnumbered(name: str) -> str:
    return re.sub(r" \(\d+\)$", "", name)
