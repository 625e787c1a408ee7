"""Tables of sentence, form and category, however they were saved."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.formats.traits import COMMENTS, Notation, Records, uncommented
from semgraft.graph import Graph, Kind
from semgraft.io.text import Source
from semgraft.text.tokens import tidy, words

IN_OUT = re.compile(r"\s*IN:(.*?)(?:\sOUT:(.*))?")
"""A line of SCAN."""

_SAMPLE_LINES = 200
_HEADER_LINES = 20
_DELIMITERS = "\t,;|"
_FORM_START = re.compile(r"\*?\s*[^\s(),;|]+(\s*\.\s*[^\s(),;|.]+)*\s*\(|LAMBDA\b")
_ARGUMENTS = re.compile(r"\(\s*(x\s*_?\s*)?\d|\([^()]*[,=]|\(\s*\w\s*\)")
_QUOTE_TOKENS = re.compile(r'(^|\t)" [^\t]* "(\t|$)')
_COLUMN_NAMES = {
    "sentence": "sentence sentences text input source src utterance nl question command commands",
    "form": "form forms logicalform lf output target tgt meaning gold semantics mr funql "
    "actions term string cogs varfree recogs",
    "prediction": "prediction predicted pred parse",
    "category": "category type gentype generalizationtype generalisationtype distribution",
    "id": "id",
}
_COLUMN_OF = {name: column for column, names in _COLUMN_NAMES.items() for name in names.split()}
_ROW_SHAPE = "A row is a sentence, a tab and a logical form, then perhaps a tab and a category."


class Row(Struct, frozen=True, gc=False):
    line: int
    sentence: str
    form: str
    category: str = ""
    id: str = ""


class _Columns(NamedTuple):
    """Where each cell of a `Row` stands."""

    sentence: int | None = None
    form: int | None = None
    category: int | None = None
    id: int | None = None


def in_rows(
    kind: Kind,
    vote: Callable[[str], float],
    read_form: Callable[[str, str], Graph],
    write: Callable[[Graph], str],
    finish: Callable[[Records], Records] = iter,
) -> Notation:
    """A notation whose files are rows. `vote` says how strongly one line suggests it."""
    return Notation(
        kind,
        evidence=lambda lines: sum(map(vote, uncommented(lines))),
        scan=lambda source: finish(_scan(source, kind, read_form)),
        write=write,
        write_record=lambda graph: _write_row(graph, write(graph)),
        read_form=read_form,
    )


def holds_rows(source: Source) -> bool:
    """Whether lines clearly pair a sentence with a form, rather than being bare forms or text."""
    lines = _sample(source)
    return _is_json(lines) or _is_in_out(lines) or _delimiter(lines) is not None


def split_rows(source: Source, guess_category: bool = False) -> Iterator[Row | InputError]:
    """Every row but blank ones, a header and what stands above it. A form may be empty.

    With `guess_category`, a header that names no category gives its next column for one.
    """
    lines = _sample(source)
    if _is_json(lines) or _is_in_out(lines):
        read = _json_row if _is_json(lines) else _in_out_row
        for number, text in source:
            if text.strip(" \t[]") and not text.startswith(COMMENTS):
                yield read(source, number, text)
        return
    delimiter = _delimiter(lines) or _even_delimiter(lines)
    above, header, columns = _header(source, delimiter)
    if guess_category and header and "category" not in _named_columns(header):
        columns = _with_next_as_category(columns, header, source.name)
    for number, text in source:
        cells = split_cells(text, delimiter)
        if number <= above or not any(cells):
            continue
        if "(" not in text:
            remark = text.startswith((*COMMENTS, "sep=")) and "\t" not in text.rstrip()
            if remark or cells == header or _names_both(cells):
                continue
            if header and delimiter != "\t" and any(cells[len(header) :]):
                cause, fix = "the row has more cells than the header", "Quote cells, or use tabs."
                yield InputError(cause, fix, path=source.name, line=number, excerpt=text)
                continue
        yield Row(number, *["" if at is None or at >= len(cells) else cells[at] for at in columns])


def _scan(source: Source, kind: Kind, read_form: Callable[[str, str], Graph]) -> Records:
    for row in split_rows(source, guess_category=kind == "logical"):
        if isinstance(row, InputError):
            yield row
            continue
        try:
            if not row.form or not row.sentence:
                missing = "logical form" if row.sentence else "sentence"
                shown = row.sentence or row.form
                raise InputError(f"the row has no {missing}", _ROW_SHAPE, excerpt=shown)
            if kind == "logical" and "(" not in row.form and not _names_a_word(row):
                fix = f"{_ROW_SHAPE} If a form may be any tokens, give --from string."
                raise InputError("this is no logical form", fix, excerpt=row.form)
            graph = read_form(row.form, row.sentence)
        except InputError as error:
            yield error.at(source.name, row.line)
            continue
        name = row.id if row.id and kind != "logical" else str(row.line)
        yield replace(graph, id=name, category=row.category)


def _names_a_word(row: Row) -> bool:
    """A form with no brackets is a single word, which a sentence of several must have."""
    said = map(str.casefold, words(tidy(row.sentence)))
    return " " not in row.sentence or row.form.lstrip("* ").casefold() in said


def _write_row(graph: Graph, form: str) -> str:
    cells = [" ".join(cell.split()) for cell in (graph.text, form, graph.category)]
    line = "\t".join(cells)
    if '"' in line and split_cells(line, "\t") != cells:
        line = "\t".join(cell and '"' + cell.replace('"', '""') + '"' for cell in cells)
    return line.removesuffix("\t") + "\n"


def split_cells(line: str, delimiter: str) -> list[str]:
    """A quoted cell is one cell. Quotation marks that enclose no cell are part of the text."""
    if '"' in line and not _QUOTE_TOKENS.search(line):
        with suppress(csv.Error):
            spaced = delimiter != "\t"
            quoted = csv.reader(
                [line.rstrip(" ")], delimiter=delimiter, skipinitialspace=spaced, strict=True
            )
            return [cell.strip() for cell in next(quoted)]
    cells = line.split(delimiter)
    return [cell.strip() for cell in (cells if delimiter == "\t" else _rejoined(cells, delimiter))]


def _rejoined(cells: list[str], delimiter: str) -> list[str]:
    """In a line that was typed without quotes, a form holds commas and semicolons of its own."""
    joined: list[str] = []
    depth = 0
    for cell in cells:
        follows_form = joined and delimiter == ";" and joined[-1].rstrip().endswith(")")
        if depth > 0 or (follows_form and _ARGUMENTS.search(cell)):
            joined[-1] += delimiter + cell
        else:
            joined.append(cell)
        depth = max(0, depth + cell.count("(") - cell.count(")"))
    return cells if depth else joined


def _sample(source: Source) -> list[str]:
    return [text for _, text in source.head(_SAMPLE_LINES) if text.strip()]


def _is_json(lines: list[str]) -> bool:
    return _mostly_start(lines, ("{", "[{"))


def _is_in_out(lines: list[str]) -> bool:
    return _mostly_start(lines, ("IN:",))


def _mostly_start(lines: list[str], starts: tuple[str, ...]) -> bool:
    content = [line.lstrip() for line in uncommented(lines) if line.strip(" \t[]")]
    return sum(line.startswith(starts) for line in content) * 2 > len(content)


def _delimiter(lines: list[str]) -> str | None:
    """The mark that parts a header's names, or else sentences from forms."""
    for line in lines[:_HEADER_LINES]:
        for mark in _DELIMITERS:
            if _names_both(split_cells(line, mark)):
                return mark

    def is_row(cells: list[str]) -> bool:
        plain = any(cell and "(" not in cell and ")" not in cell for cell in cells)
        return plain and any(_FORM_START.match(cell) for cell in cells)

    rows = {mark: sum(is_row(split_cells(line, mark)) for line in lines) for mark in _DELIMITERS}
    best = max(rows, key=rows.__getitem__)
    if rows[best] * 2 > sum("(" in line for line in lines):
        return best
    tabbed = sum("\t" in line.strip() and "(" not in line.split("\t")[0] for line in lines)
    return "\t" if tabbed * 2 > len(uncommented(lines)) else None


def _even_delimiter(lines: list[str]) -> str:
    """With no header and no brackets to go by: a mark that cuts all lines into as many cells."""
    for mark in _DELIMITERS:
        widths = {len(split_cells(line, mark)) for line in uncommented(lines)}
        if len(widths) == 1 and widths != {1}:
            return mark
    return "\t"


def _named_columns(names: list[str]) -> dict[str, int]:
    """The first column of each kind. A prediction is the form only where nothing else is."""
    plain = [re.sub(r"[\W_]", "", name.casefold()) for name in names]
    found = {_COLUMN_OF[name]: plain.index(name) for name in reversed(plain) if name in _COLUMN_OF}
    return {"form": found["prediction"]} | found if "prediction" in found else found


def _names_both(cells: list[str]) -> bool:
    return _named_columns(cells).keys() >= {"sentence", "form"}


def _header_columns(cells: list[str]) -> _Columns | None:
    """If these cells are a header. Columns with unknown names fill the gaps, in order."""
    named = _named_columns(cells)
    # A one-word row may repeat its word as its form, and that word may be `text` or `form`.
    if len(cells) < 2 or cells[0] == cells[1] or not named.keys() & {"sentence", "form"}:
        return None
    if any("(" in cell for cell in cells) and not _names_both(cells):
        return None
    unnamed = [at for at, cell in enumerate(cells) if not _named_columns([cell])]
    for column in ("sentence", "form"):
        if column not in named:
            named[column] = unnamed.pop(0) if unnamed else len(cells)
    named.setdefault("category", len(cells))
    return _Columns(*map(named.get, _Columns._fields))


def _with_next_as_category(columns: _Columns, header: list[str], path: str) -> _Columns:
    for at in range(max(columns.sentence or 0, columns.form or 0) + 1, len(header)):
        if not _named_columns([header[at]]):
            if header[at]:
                log.warning("%s: the column '%s' is taken for the category", path, header[at])
            return columns._replace(category=at)
    return columns


def _header(source: Source, delimiter: str) -> tuple[int, list[str], _Columns]:
    """The last line above the data, the header's cells if there is one, and the columns."""
    rows = [(number, split_cells(text, delimiter)) for number, text in source.head(_SAMPLE_LINES)]
    filled = [cells for _, cells in rows if sum(map(bool, cells)) > 1]
    bracketed = [cells for cells in filled if any(map(_FORM_START.match, cells))]
    above = 0
    for number, cells in rows[:_HEADER_LINES]:
        if (bracketed or _names_both(cells)) and (columns := _header_columns(cells)):
            return number, cells, columns
        if cells in filled and (not bracketed or cells in bracketed or cells[0] == cells[1]):
            break
        # With no header, only an empty row shows that what stands above it is a title.
        above = above if any(cells) else number
    else:
        above = 0
    for number, cells in rows[:above]:
        if any(cells):
            log.warning("%s:%d: taken for a title: %s", source.name, number, cells[0][:60])
    return above, [], _guess_columns(bracketed if _mostly(bracketed, filled) else filled)


def _mostly(bracketed: list[list[str]], filled: list[list[str]]) -> bool:
    """Whether brackets mark the forms. Rows of one word on each side say nothing about that."""
    return 2 * len(bracketed) >= sum(cells[0] != cells[1] for cells in filled) and bool(bracketed)


def _guess_columns(rows: list[list[str]]) -> _Columns:
    """Forms have brackets, sentences have the most words, and a category is not a number."""
    columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
    named = [at for at, cells in columns.items() if any(c and not c.isdigit() for c in cells)]
    starts = {at: sum(bool(_FORM_START.match(cell)) for cell in columns[at]) for at in named}
    if len(named) < 2:
        return _Columns(0, 1, 2)
    form = max(named, key=starts.__getitem__)
    if 2 * starts[form] < len(rows):
        return _Columns(*named[:3])
    named.remove(form)
    sentence = max(named, key=lambda at: sum(cell.count(" ") for cell in columns[at]))
    named.remove(sentence)
    others = [at for at in named if at > min(sentence, form)]
    # A column in front of both is taken for ids, unless its values repeat.
    others += [at for at in named if len(set(columns[at])) < len(columns[at])]
    return _Columns(sentence, form, others[0] if others else len(columns))


def _json_row(source: Source, number: int, text: str) -> Row | InputError:
    try:
        record = json.loads(text.strip(" \t[],"))  # The lines may be the items of an array.
        values = [*record.values()]
        found = {column: values[at] for column, at in _named_columns([*record]).items()}
        cells = ["" if found.get(c) is None else str(found[c]).strip() for c in _Columns._fields]
        "".join(cells).encode()  # JSON can spell half a character, which nothing can print.
    except (ValueError, AttributeError, RecursionError):
        cause = "the line is not a JSON object"
        fix = 'Write each line as {"sentence": ..., "form": ...}.'
        return InputError(cause, fix, path=source.name, line=number, excerpt=text)
    return Row(number, *cells)


def _in_out_row(source: Source, number: int, text: str) -> Row | InputError:
    found = IN_OUT.fullmatch(text)
    if found and "IN:" not in text[found.start(1) :].split():
        return Row(number, found[1].strip(), (found[2] or "").strip())
    cause, fix = "the line is not one pair", "Write each line as IN: sentence OUT: form."
    return InputError(cause, fix, path=source.name, line=number, excerpt=text)
