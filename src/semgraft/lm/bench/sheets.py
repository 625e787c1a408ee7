"""A user's table with named columns: a file as a spreadsheet saves it, JSON, or records."""

from __future__ import annotations

import csv
import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from semgraft.errors import InputError, log
from semgraft.io.text import MAX_LINE_CHARACTERS, Line, Source, open_text

Record = dict[str, Any]

_DELIMITERS = "\t,;|"
_HEAD_LINES = 60
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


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

    def numbers(self, column: str) -> list[float]:
        """NaN stands for an empty cell."""
        cells = [cell.replace(" ", "").replace("−", "-") for cell in self.texts(column)]
        commas = [row for row, cell in enumerate(cells) if "," in cell]
        grouped = all(_THOUSANDS.fullmatch(cells[row]) for row in commas)
        if commas and grouped and not any("." in cell or cell.count(",") > 1 for cell in cells):
            cause = f"the comma in '{cells[commas[0]]}' may mark thousands or decimals"
            raise self.error(commas[0], cause, f"Save the column '{column}' without commas.")
        numbers = []
        for row, cell in enumerate(cells):
            try:
                missing = cell.lower() in _MISSING
                number = math.nan if missing else float(cell.replace(",", "" if grouped else "."))
            except ValueError:
                number = math.inf
            if math.isinf(number):
                cause = f"'{cell}' in the column '{column}' is no number"
                raise self.error(row, cause, "Write a number, or leave the cell empty.")
            numbers.append(number)
        return numbers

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


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    known: bool
    """Whether it has a name that was looked for."""


def key(name: str) -> str:
    """A column's name, without what people vary: case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", name).casefold())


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
        sheet = _json_sheet(table) if starts_as_json(table) else _delimited_sheet(table, expected)
    else:
        records = list(table.to_dict("records") if isinstance(table, Frame) else table)
        sheet = records_sheet(None, records, range(1, len(records) + 1))
    if not sheet.rows:
        fix = "Give a header, and at least one row below it."
        raise InputError("the table has no rows", fix, path=sheet.path)
    return sheet


def starts_as_json(source: Source) -> bool:
    start = "".join(text.strip() for _, text in source.head(_HEAD_LINES))
    return re.match(r'\[?\s*\{\s*"', start) is not None


def json_values(source: Source) -> tuple[list[Any], list[int]]:
    """The values of a JSON or JSON Lines file, and their lines. An array counts as its items."""
    text = "\n".join(line for _, line in source)
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    values: list[Any] = []
    lines: list[int] = []
    line, start, end = 1, 0, 0
    while (gap := space.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place: dict[str, Any] = {"line": error.lineno, "column": error.colno - 1}
            excerpt = text.split("\n")[error.lineno - 1]
            cause, fix = f"is not valid JSON: {error.msg}", "Mend that line."
            raise InputError(cause, fix, path=source.name, excerpt=excerpt, **place) from None
        except (RecursionError, ValueError):
            cause = "holds JSON that is too deep or a number that is too long"
            raise InputError(cause, "Mend that line.", path=source.name, line=line) from None
        items = value if isinstance(value, list) else [value]
        values += items
        lines += [line] * len(items)
    return values, lines


def records_sheet(path: str | None, records: Sequence[Any], lines: Sequence[int]) -> Sheet:
    sheet = Sheet(path, [], [], lines)
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise sheet.error(row, "this is no record", 'Give each row as {"column": value, ...}.')
    names = dict.fromkeys(name for record in records for name in record)
    sheet.columns = list(map(str, names))
    sheet.rows = [{str(name): record.get(name) for name in names} for record in records]
    return sheet


def find_header(source: Source, expected: Collection[str]) -> Header | None:
    """The first row that has an expected name, or that is as wide as most rows are."""
    keys = set(map(key, expected)) - {""}
    head = [(number, text) for number, text in source.head(_HEAD_LINES) if text.strip()]
    found = []
    for delimiter in _DELIMITERS:
        rows = [(number, _names(text, delimiter)) for number, text in head]
        widths = Counter(len(names) for _, names in rows if len(names) > 1)
        for number, names in rows:
            known = not keys.isdisjoint(map(key, names))
            if len(names) > 1 and (known or len(names) >= widths.most_common(1)[0][0]):
                found.append(Header(number, delimiter, names, known))
                break
    first_row = min((header.line for header in found), default=math.inf)
    for number, text in head:
        if key(text) in keys and number < first_row:
            # One column: its cells may hold commas without quotes.
            delimiter = text.strip()[-1] if text.strip()[-1] in _DELIMITERS else "\t"
            found.append(Header(number, delimiter, _names(text, delimiter), True))
            break
    return min(found, key=lambda h: (not h.known, len(h.names) == 1, h.line), default=None)


def _json_sheet(source: Source) -> Sheet:
    return records_sheet(source.name, *json_values(source))


def _delimited_sheet(source: Source, expected: Collection[str]) -> Sheet:
    header = find_header(source, expected)
    lines = list(source)
    if header is None:
        number, text = next(((n, text) for n, text in lines if text.strip()), (0, ""))
        header = Header(number, "\t", [text.strip()], False)
    for number, text in lines[: max(header.line - 1, 0)]:
        if text.strip(_DELIMITERS + ' "') and not text.startswith(("sep=", "```")):
            log.warning("%s:%d: taken for a title: %s", source.name, number, text[:60])
    columns, width = _distinct(header.names), len(header.names)
    rows, numbers = [], []
    for number, cells in _cells(lines[header.line :], header, source.name):
        stripped = [cell.strip() for cell in cells]
        if any(stripped[width:]):
            cause = f"the row has {len(cells)} cells, and the header has {width}"
            fix = f"Name every column, and put a cell that holds {header.delimiter!r} in quotes."
            raise InputError(
                cause, fix, path=source.name, line=number, excerpt=lines[number - 1][1]
            )
        # In a table of one column, "" is an empty cell and not an empty row.
        empty = not any(stripped) and not (width == 1 and cells == [""])
        if not empty and stripped != ["```"] and (width == 1 or stripped[:width] != header.names):
            rows.append(dict(zip(columns, cells + [""] * width, strict=False)))
            numbers.append(number)
    return Sheet(source.name, columns, rows, numbers)


def _cells(lines: list[Line], header: Header, path: str) -> list[tuple[int, list[str]]]:
    """Rows, each with its first line. Between tabs, quotes that do not pair up are text."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    tabs = header.delimiter == "\t"
    texts = (f"{text.rstrip(' ')}\n" for _, text in lines)
    reader = csv.reader(texts, delimiter=header.delimiter, strict=True, skipinitialspace=not tabs)
    literal = [(number, text.split("\t") if text else []) for number, text in lines]
    rows, done = [], 0
    try:
        for cells in reader:
            swallows = ("\n" in c and ("\t" in c or len(header.names) == 1) for c in cells)
            if tabs and any(swallows):
                return literal
            rows.append((lines[done][0], cells))
            done = reader.line_num
    except csv.Error:
        if tabs:
            return literal
        number, text = lines[done]
        cause = "a quoted cell does not end where its quotes do"
        fix = 'Put the whole cell in quotes, and write a quote inside it as "".'
        raise InputError(cause, fix, path=path, line=number, excerpt=text) from None
    return rows


def _names(line: str, delimiter: str) -> list[str]:
    """A line's cells, up to the last that is not empty."""
    short = line[: csv.field_size_limit()]
    [cells] = csv.reader([short], delimiter=delimiter, skipinitialspace=delimiter != "\t")
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _distinct(names: list[str]) -> list[str]:
    """Records need distinct keys, so a name that comes again becomes `name (2)`."""
    counts = (names[: at + 1].count(name) for at, name in enumerate(names))
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, counts, strict=True)]


def _unnumbered(name: str) -> str:
    return re.sub(r" \(\d+\)$", "", name)
