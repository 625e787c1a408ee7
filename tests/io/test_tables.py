import csv
import io

import pytest

from semgraft.io.tables import (
    Bold,
    rows_of,
    to_csv,
    to_latex,
    to_markdown,
    to_text,
    to_tsv,
    write_records,
)


def test_text_is_aligned():
    assert to_text([["", "n"], ["long name", 1.0], ["b", None], ["c", 0.0042]]) == (
        "                n\nlong name    1.00\nb\nc          0.0042\n"
    )


@pytest.mark.parametrize(("render", "delimiter"), [(to_csv, ","), (to_tsv, "\t")])
def test_a_spreadsheet_gets_no_formula_and_whole_cells(render, delimiter):
    record = {"=a": "=1+1", "b": 'x,\t"y"\nz', "c": True, "d": None, "e": "-0.5"}
    read = list(csv.reader(io.StringIO(render(rows_of([record]))), delimiter=delimiter))
    assert read == [["'=a", *"bcde"], ["'=1+1", record["b"], "TRUE", "", "-0.5"]]


def test_markdown_has_no_markup_but_its_own():
    table = [["a|b", "[x](y) <i>", "$~*"], [Bold("0.9 [0.8, 1.0]"), "_a_b", "two\nlines"]]
    assert to_markdown(table).splitlines() == [
        r"| a\|b | \[x](y) &lt;i> | \$\~\* |",
        "|---|---|---|",
        r"| **0.9 [0.8, 1.0]** | \_a_b | two lines |",
    ]


def test_latex_has_no_commands_but_its_own():
    lines = to_latex([["a", "b"], ["[1] --x", Bold(r"\y 5% ± &")]]).splitlines()
    assert lines[4] == r"{[}1] -{}-x & \textbf{\textbackslash{}y 5\% $\pm$ \&} \\"


def test_a_small_number_is_not_written_as_zero():
    assert to_csv([[3e-7, 0.0, 0.25]]) == "3e-07,0.0,0.25\n"


@pytest.mark.parametrize(
    ("name", "last_line"),
    [
        ("rows", "owl\ta b"),
        ("rows.CSV", "owl,a b"),
        ("rows.md", "| owl | a b |"),
        ("rows.jsonl", '{"word":"owl","top":["a","b"]}'),
    ],
)
def test_a_file_of_records_is_what_its_suffix_says(tmp_path, name, last_line):
    write_records(tmp_path / name, [{"word": "owl", "top": ["a", "b"]}])
    assert (tmp_path / name).read_text().splitlines()[-1] == last_line
