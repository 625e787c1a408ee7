"""The one reader of users' tables: it finds the separator and the header, and streams the rows."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise, takewhile
from typing import Literal

from semgraft.errors import InputError, log
from semgraft.io import cells as syntax
from semgraft.io.cells import COMMENTS, SAMPLE_LINES, Row, cut, sample, split_rows
from semgraft.io.text import Source

IN_OUT = re.compile(r"\s*IN:(.*?)(?:\sOUT:(.*))?")
"""A line of SCAN."""

DELIMITERS = "\t,;|"

_HEADER_LINES = 60

Test = Callable[[list[str]], bool]


@dataclass
class Table:
    """A table that has been looked into. Iterate over it, once, for the rows below its header.

    An empty row has no cells, and a broken one is an error. Titles, remarks and the repeated
    header of joined files are left out.
    """

    source: Source
    layout: Literal["delimited", "lines", "json", "scan"]
    """With `lines`, there is one column."""
    delimiter: str = "\t"
    header: list[str] = field(default_factory=list)
    """Empty if there is none. For JSON, it grows with the keys as the rows are read."""
    line: int = 0
    """The last line above the data."""
    forms: bool = False

    def __iter__(self) -> Iterator[Row | InputError]:
        if self.layout == "json":
            return self._json_rows()
        rows = self._scan_rows() if self.layout == "scan" else self._rows()
        return (self._sound(row) if self.source.faults else row for row in rows)

    def _sound(self, row: Row | InputError) -> Row | InputError:
        if isinstance(row, InputError):
            return row
        return self.source.record(row.line, row.line + "".join(row.cells).count("\n"), lambda: row)

    def too_wide(self, row: Row) -> InputError:
        cause = f"the row has {len(row.cells)} cells, and the header has {len(self.header)}"
        fix = f"Name every column, and put a cell that holds {self.delimiter!r} in quotes."
        shown = self.delimiter.join(row.cells)
        return InputError(cause, fix, path=self.source.name, line=row.line, excerpt=shown)

    def _rows(self) -> Iterator[Row | InputError]:
        for number, text in self.source.head(max(0, self.line - 1)):
            remark = not text.strip(DELIMITERS + ' "') or text.startswith(("sep=", *COMMENTS))
            if not remark and self.source.name:  # A sample has no name.
                log.warning("%s:%d: taken for a title: %s", self.source.name, number, text[:60])
        for row in self._split():
            if isinstance(row, InputError):
                yield row.at(self.source.name, row.line)
            elif not any(row.cells) and len(row.cells) != 1:
                yield Row(row.line, [])
            elif not self.header or row.cells[0] != self.header[0] or not self._repeats(row.cells):
                yield row

    def _repeats(self, cells: list[str]) -> bool:
        """In one column of words, the header's name may be a word too."""
        return len(self.header) > (0 if self.forms else 1) and _named(cells) == self.header

    def _split(self) -> Iterator[Row | InputError]:
        remarks = ("sep=", *COMMENTS) if self.forms and self.layout == "delimited" else ("```",)
        lines = (
            (number, text)
            for number, text in islice(self.source.lenient(), self.line, None)
            if not text.startswith(remarks) or "(" in text or "\t" in text.rstrip()
        )
        if self.forms or self.delimiter != "\t":
            # No text holds NUL, so that cuts no line.
            delimiter = "\0" if self.layout == "lines" else self.delimiter
            return split_rows(lines, delimiter, self._width(), self.forms)
        # Between tabs, one quote that does not pair up shows that the file's quotes are text.
        kept = list(lines)
        rows = list(split_rows(kept, "\t", self._width(), forms=False))
        if all(isinstance(row, Row) for row in rows):
            return iter(rows)
        return (Row(n, [c.strip() for c in text.split("\t")] if text else []) for n, text in kept)

    def _width(self) -> int:
        return 1 if self.layout == "lines" else len(self.header)

    def _json_rows(self) -> Iterator[Row | InputError]:
        for item in syntax.json_values(self.source):
            if isinstance(item, InputError):
                yield item
                continue
            number, value = item
            record = value if isinstance(value, dict) else {"": value}
            self.header += [name for name in record if name not in self.header]
            yield Row(number, [_text(record.get(name)) for name in self.header], value)

    def _scan_rows(self) -> Iterator[Row | InputError]:
        for number, text in self.source.lenient():
            if not text.strip() or text.startswith(COMMENTS):
                continue
            found = IN_OUT.fullmatch(text)
            if found and (text.count("IN:") == 1 or "IN:" not in text[found.start(1) :].split()):
                yield Row(number, [*map(str.strip, found.groups(""))])
            else:
                cause, fix = "the line is not one pair", "Write each as IN: sentence OUT: form."
                yield InputError(cause, fix, path=self.source.name, line=number, excerpt=text)


def open_table(source: Source, is_header: Test, is_data: Test | None = None) -> Table:
    """Find out how a table is laid out, from its first lines. Nothing is consumed or logged.

    Args:
        source: TSV, CSV with any usual separator, JSON Lines, a JSON array, or SCAN's lines.
        is_header: Whether a row's cells have a name that the caller looks for.
        is_data: For a table of forms, which needs no header: whether cells are surely a row of
            it. Without this, the table has a header, even if no name in it is known.

    Example:
        >>> source = Source("notes", enumerate(["", "item;text", '1;"Yes;', 'no"'], 1))
        >>> table = open_table(source, lambda cells: "text" in cells)
        >>> table.header, [(row.line, row.cells) for row in table]
        (['item', 'text'], [(3, ['1', 'Yes;\\nno'])])
    """
    lines = sample(source)
    if syntax.is_json(source):
        return Table(source, "json")
    if 2 * sum(line.startswith("IN:") for line in lines) > len(lines):
        return Table(source, "scan", header=["input", "output"])
    head = source.head(SAMPLE_LINES)
    tabbed = is_data and 2 * sum("\t" in line for line in lines) > len(lines)
    marks = "\t" if tabbed else DELIMITERS
    cuts = {mark: cut(head, mark) for mark in marks if any(mark in text for _, text in head)}
    if is_data:
        return _table_of_forms(source, cuts, is_header, is_data)
    return _headed_table(source, cuts, is_header)


def _table_of_forms(
    source: Source, cuts: dict[str, list[Row]], is_header: Test, is_data: Test
) -> Table:
    """Forms hold commas and semicolons too, so only a header, data or tabs show a table."""
    found = []
    count = len(sample(source))
    for mark, rows in cuts.items():
        wide = [row for row in rows if len(row.cells) > 1 and any(row.cells)]
        data = [row for row in wide if is_data(row.cells)]
        filled = [row for row in wide if _filled(row) > 1]
        first = (data or filled or rows)[0]
        top = [row for row in wide if row.line <= first.line] if data else filled[:3] or wide[:3]
        header = next((row for row in top[:_HEADER_LINES] if is_header(row.cells)), None)
        line, names = (header.line, header.cells) if header else (_title_end(rows, first), [])
        if header or 4 * len(data) > count or (mark == "\t" and 2 * len(filled) > count):
            table = Table(source, "delimited", mark, _named(names), line, forms=True)
            found.append(((len(data), header is not None, len(wide)), table))
    if found:
        return max(found, key=lambda pair: pair[0])[1]
    for number, text in source.head(SAMPLE_LINES):
        if not text.startswith("```"):
            if is_header(names := [text.strip(' \t"')]):
                return Table(source, "lines", header=names, line=number, forms=True)
            break
    return Table(source, "lines", forms=True)


def _title_end(rows: list[Row], first: Row) -> int:
    """With no header, a title is narrower than the first row of data, and an empty row ends it."""
    above = takewhile(lambda row: _filled(row) < _filled(first), rows[:_HEADER_LINES])
    pairs = pairwise(row for row in above if row.line < first.line)
    return max((row.line for over, row in pairs if _filled(over) and not _filled(row)), default=0)


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _headed_table(source: Source, cuts: dict[str, list[Row]], is_header: Test) -> Table:
    """The header is the first row that has a known name, or that is as wide as most rows are."""
    found = []
    for mark, rows in cuts.items():
        wide = [(row.line, names) for row in rows if len(names := _named(row.cells)) > 1]
        widths = Counter(len(names) for _, names in wide)
        for line, names in wide:
            if is_header(names) or len(names) >= widths.most_common(1)[0][0]:
                found.append(Table(source, "delimited", mark, names, line))
                break
    first = min((table.line for table in found), default=_HEADER_LINES)
    alone = [(line, text.strip()) for line, text in source.head(first - 1) if key(text)]
    for line, text in alone:
        if is_header(names := [text.strip(DELIMITERS + ' "')]):
            # One column, whose cells may hold commas without quotes.
            mark = text[-1] if text[-1] in DELIMITERS else "\t"
            found.append(Table(source, "delimited", mark, names, line))
            break
    if found:
        return min(found, key=lambda t: (not is_header(t.header), len(t.header) == 1, t.line))
    line, text = alone[0] if alone else (0, "")
    return Table(source, "delimited", "\t", [text], line)


def key(name: str) -> str:
    """A column's name, without what people vary: case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", name).casefold())


def _named(cells: list[str]) -> list[str]:
    """Up to the last cell that is not empty."""
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _text(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return "" if value is None else str(value).strip()
