"""Tables as aligned text, Markdown, LaTeX, CSV and TSV. Users' text stays text in each."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import msgspec

from semgraft.io.files import write_file

Cell = str | int | float | None
Rows = Iterable[Sequence[Cell]]
"""The first row is the header."""
Table = list[list[Cell]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
_MARKDOWN_MARK = re.compile(r"[\\|*`~$]|\b_|\[(?=.*\]\()")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {"†": r"$^\dagger$", "`": r"\`{}"}
_LATEX |= {mark: "\\" + mark for mark in "&%$#_{}"}
# At the start of a row, these would be read as arguments of the `\\` before them.
_LATEX |= {"[": "{[}", "*": "{*}"}


class Bold(str):
    """A cell to be set in bold, where the notation has bold."""


def rows_of(records: Iterable[Mapping[str, Any]]) -> Iterator[list[Cell]]:
    """Records as rows, under the first one's keys. A list is one cell with spaces in it."""
    for number, record in enumerate(records):
        if number == 0:
            yield list(record)
        yield [" ".join(map(str, x)) if isinstance(x, list) else x for x in record.values()]


def to_text(rows: Rows) -> str:
    """Columns are aligned, and never wrapped or cut, whatever the terminal's width."""
    table = [[*map(_shown, row)] for row in rows]
    first, *widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in table)
    return "".join("  ".join(line).rstrip() + "\n" for line in lines)


def print_table(rows: Rows) -> None:
    print(to_text(rows), end="")


def to_markdown(rows: Rows) -> str:
    def safe(cell: Cell) -> str:
        text = re.sub("<(?! )", "&lt;", _shown(cell).replace("&", "&amp;"))
        text = _MARKDOWN_MARK.sub(r"\\\g<0>", text)
        return f"**{text}**" if isinstance(cell, Bold) else text

    header, *body = [[*map(safe, row)] for row in rows]
    lines = [f"| {' | '.join(row)} |\n" for row in (header, *body)]
    return "".join([lines[0], "|" + "---|" * len(header) + "\n", *lines[1:]])


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))


def to_latex(rows: Rows) -> str:
    """A `tabular` that needs no package."""

    def safe(cell: Cell) -> str:
        text = latex_text(_shown(cell))
        return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text

    table = [[*map(safe, row)] for row in rows]
    header, *body = [" & ".join(row) + r" \\" for row in table]
    start = r"\begin{tabular}{" + "l" * len(table[0]) + "}"
    return "\n".join([start, r"\hline", header, r"\hline", *body, r"\hline", "\\end{tabular}\n"])


def write_delimited(rows: Rows, stream: IO[str], delimiter: str = "\t") -> None:
    """Stream rows so that R, pandas and spreadsheets read them as they are meant."""

    def safe(cell: Cell) -> Cell:
        if isinstance(cell, bool):
            return str(cell).upper()
        if isinstance(cell, float) and 1e-12 < abs(cell) < 1e-4:  # A small p is not 0.
            return f"{cell:.3g}"
        if isinstance(cell, float):
            return f"{cell:.5f}" if delimiter == "\t" else round(cell, 4)
        formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
        return f"'{cell}" if formula and not _NUMBER.fullmatch(str(cell)) else cell

    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(safe, row) for row in rows)


def to_csv(rows: Rows, delimiter: str = ",") -> str:
    text = io.StringIO()
    write_delimited(rows, text, delimiter)
    return text.getvalue()


def to_tsv(rows: Rows) -> str:
    return to_csv(rows, "\t")


_WRITERS: dict[str, Callable[[Rows], str]] = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}


def write_table(table: Table, stem: Path) -> None:
    for suffix, render in _WRITERS.items():
        write_file(stem.with_suffix(suffix), render(table))


def write_records(path: str | Path, records: Iterable[Mapping[str, Any]]) -> None:
    """In the notation that the suffix names, or else with tabs."""
    if (suffix := Path(path).suffix.lower()) in (".jsonl", ".json"):
        write_file(Path(path), msgspec.json.Encoder(enc_hook=str).encode_lines(records))
    else:
        write_file(Path(path), _WRITERS.get(suffix, to_tsv)(rows_of(records)))


def _shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.2g}" if 1e-6 < abs(cell) < 0.1 else f"{cell:.2f}"
    return "" if cell is None else " ".join(str(cell).split())
