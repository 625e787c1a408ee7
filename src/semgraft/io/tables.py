"""One table as CSV, Markdown and LaTeX. Text stays text in each."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path

from semgraft.io.files import write_file

Cell = str | int | float | None
Table = list[list[Cell]]
"""The first row is the header."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {mark: "\\" + mark for mark in "&%$#_{}"}


def shown(cell: Cell) -> str:
    return "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)


def to_csv(table: Table) -> str:
    def safe(cell: Cell) -> Cell:
        if isinstance(cell, float):
            return round(cell, 4)
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([map(safe, row) for row in table])
    return text.getvalue()


def to_markdown(table: Table) -> str:
    def safe(cell: Cell) -> str:
        text = " ".join(shown(cell).split()).replace("&", "&amp;").replace("<", "&lt;")
        return re.sub(r"[\\|*`\[]|\b_", r"\\\g<0>", text)

    lines = ["| " + " | ".join(map(safe, row)) + " |\n" for row in table]
    return "".join([lines[0], "|" + "---|" * len(table[0]) + "\n", *lines[1:]])


def to_latex(table: Table) -> str:
    escapes = str.maketrans(_LATEX)
    lines = [" & ".join(shown(cell).translate(escapes) for cell in row) + r" \\" for row in table]
    start = r"\begin{tabular}{" + "l" * len(table[0]) + "}"
    return "\n".join(
        [start, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", "\\end{tabular}\n"]
    )


def write_table(table: Table, stem: Path) -> None:
    for suffix, render in ((".csv", to_csv), (".md", to_markdown), (".tex", to_latex)):
        write_file(stem.with_suffix(suffix), render(table))
