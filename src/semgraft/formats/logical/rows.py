"""Tables of sentence, logical form and category, however they were saved."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterator
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.formats.traits import Notation, Records, uncommented
from semgraft.graph import Graph, Kind
from semgraft.io.text import Source
from semgraft.text.tokens import tidy, words

_SAMPLE_LINES = 200
_HEADER_LINES = 20
_DELIMITERS = "\t,;|"
_FORM_START = re.compile(r"\*?\s*[^\s(),;|]+(\s*\.\s*[^\s(),;|.]+)*\s*\(|LAMBDA\b")
_COLUMN_NAMES = (
    {"sentence", "sentences", "text", "input", "source", "src", "utterance"},
    {
        *("form", "forms", "logicalform", "lf", "output", "target", "tgt", "meaning", "gold"),
        *("prediction", "predicted", "parse", "semantics", "cogs", "varfree", "recogs"),
    },
    {"category", "type", "gentype", "generalizationtype", "generalisationtype", "distribution"},
)
_ROW_SHAPE = "A row is a sentence, a tab and a logical form, then perhaps a tab and a category."


class Row(Struct, frozen=True, gc=False):
    line: int
    sentence: str
    form: str
    category: str = ""


def in_rows(
    kind: Kind,
    mark: str,
    read_form: Callable[[str, str], Graph],
    write: Callable[[Graph], str],
    finish: Callable[[Records], Records] = iter,
) -> Notation:
    """A notation whose files are rows. The pattern `mark` tells its forms from others'."""
    marked = re.compile(mark).search
    return Notation(
        kind,
        evidence=lambda lines: sum(1 for line in uncommented(lines) if marked(line)),
        scan=lambda source: finish(scan_rows(source, read_form)),
        write=write,
        write_record=lambda graph: write_row(graph, write(graph)),
        read_form=read_form,
    )


def holds_rows(source: Source) -> bool:
    """Whether lines pair a sentence with a form, rather than being bare forms."""
    lines = _sample(source)
    return _is_json(lines) or _delimiter(lines) is not None


def split_rows(source: Source) -> Iterator[Row | InputError]:
    """Every row but blank ones, a header and what stands above it. A form may be empty."""
    lines = _sample(source)
    if _is_json(lines):
        yield from (_json_row(source, *line) for line in source if line[1].strip())
        return
    delimiter = _delimiter(lines) or "\t"
    header_line, columns = _header(source, delimiter)
    for number, text in source:
        cells = _cells(text, delimiter)
        if number <= header_line or not any(cells):
            continue
        if "(" not in text and (text.startswith(("#", "sep=", "```")) or _header_columns(cells)):
            continue
        yield Row(number, *(cells[at] if at < len(cells) else "" for at in columns))


def scan_rows(source: Source, read_form: Callable[[str, str], Graph]) -> Records:
    """Read each row with a notation's `read_form(form, sentence)`."""
    for row in split_rows(source):
        if isinstance(row, InputError):
            yield row
            continue
        try:
            if not row.form or not row.sentence:
                missing = "logical form" if row.sentence else "sentence"
                shown = row.sentence or row.form
                raise InputError(f"the row has no {missing}", _ROW_SHAPE, excerpt=shown)
            if "(" not in row.form and " " in row.sentence and not _names_a_word(row):
                raise InputError("this is no logical form", _ROW_SHAPE, excerpt=row.form)
            graph = read_form(row.form, row.sentence)
        except InputError as error:
            error.at(source.name, row.line)
            yield error
            continue
        yield replace(graph, id=str(row.line), category=row.category)


def _names_a_word(row: Row) -> bool:
    """A form with no brackets is a single word, which its sentence must have."""
    return row.form.lstrip("* ").casefold() in map(str.casefold, words(tidy(row.sentence)))


def write_row(graph: Graph, form: str) -> str:
    cells = (graph.text, form, graph.category)
    return "\t".join(" ".join(cell.split()) for cell in cells).removesuffix("\t") + "\n"


def _sample(source: Source) -> list[str]:
    return [text for _, text in source.head(_SAMPLE_LINES) if text.strip()]


def _is_json(lines: list[str]) -> bool:
    return sum(line.lstrip().startswith("{") for line in lines) * 2 > len(lines)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter)
    if '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t"))
    if delimiter == "\t":
        return [cell.strip() for cell in cells]
    # An unquoted form holds commas and semicolons of its own.
    merged: list[str] = []
    depth = 0
    for cell in cells:
        if merged and (depth > 0 or ("(" in cell and merged[-1].rstrip().endswith(")"))):
            merged[-1] += delimiter + cell
        else:
            merged.append(cell)
        depth += cell.count("(") - cell.count(")")
    return [cell.strip() for cell in merged]


def _delimiter(lines: list[str]) -> str | None:
    def is_row(cells: list[str]) -> bool:
        plain = any(cell and "(" not in cell and ")" not in cell for cell in cells)
        return plain and any(_FORM_START.match(cell) for cell in cells)

    rows = {mark: sum(is_row(_cells(line, mark)) for line in lines) for mark in _DELIMITERS}
    best = max(rows, key=rows.__getitem__)
    if rows[best] * 2 > sum("(" in line for line in lines):
        return best
    tabbed = sum("\t" in line.lstrip() and "(" not in line.split("\t")[0] for line in lines)
    return "\t" if tabbed * 2 > len(lines) else None


def _column_kind(name: str) -> int | None:
    plain = re.sub(r"[\W_]", "", name.casefold())
    return next((kind for kind, names in enumerate(_COLUMN_NAMES) if plain in names), None)


def _header_columns(cells: list[str]) -> tuple[int, int, int] | None:
    """Where sentence, form and category stand, if these cells are a header."""
    kinds = [_column_kind(cell) for cell in cells]
    # A one-word row may repeat its word as its form, and that word may be `text` or `form`.
    if len(cells) < 2 or cells[0] == cells[1] or not {0, 1} & set(kinds):
        return None
    if any("(" in cell for cell in cells):
        return None
    unnamed = [at for at, kind in enumerate(kinds) if kind is None]
    sentence = kinds.index(0) if 0 in kinds else unnamed.pop(0) if unnamed else len(cells)
    form = kinds.index(1) if 1 in kinds else unnamed.pop(0) if unnamed else len(cells)
    later = [at for at in unnamed if at > max(sentence, form)]
    return sentence, form, kinds.index(2) if 2 in kinds else later[0] if later else len(cells)


def _header(source: Source, delimiter: str) -> tuple[int, tuple[int, int, int]]:
    """The last line above the data, and where sentence, form and category stand."""
    rows = [(number, _cells(text, delimiter)) for number, text in source.head(_SAMPLE_LINES)]
    data = [cells for _, cells in rows if any(map(_FORM_START.match, cells)) and len(cells) > 1]
    above = 0
    for number, cells in rows[:_HEADER_LINES]:
        if columns := _header_columns(cells):
            return number, columns
        if sum(map(bool, cells)) > 1 and (cells in data or cells[0] == cells[1]):
            break
        # With no header, only an empty row shows that what stands above it is a title.
        above = above if any(cells) else number
    else:
        above = 0
    for number, cells in rows[:above]:
        if any(cells):
            log.warning("%s:%d: taken for a title: %s", source.name, number, cells[0][:60])
    return above, _guess_columns(data)


def _guess_columns(rows: list[list[str]]) -> tuple[int, int, int]:
    """Forms have brackets, sentences have the most words, and a category is not a number."""
    columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
    if len(columns) < 2:
        return 0, 1, 2
    form = max(columns, key=lambda at: sum(bool(_FORM_START.match(c)) for c in columns[at]))
    del columns[form]
    named = [at for at, cells in columns.items() if any(c and not c.isdigit() for c in cells)]
    sentence = max(named or columns, key=lambda at: sum(c.count(" ") for c in columns[at]))
    others = [at for at in named if at != sentence and at > min(sentence, form)]
    # A column in front of both is taken for ids, unless its values repeat.
    repeating = (at for at in named if len(set(columns[at])) < len(columns[at]))
    others += [at for at in repeating if at != sentence]
    return sentence, form, others[0] if others else len(columns) + 1


def _json_row(source: Source, number: int, text: str) -> Row | InputError:
    fix = 'Write each line as {"sentence": ..., "form": ...}.'
    try:
        record = json.loads(text)
        found = {_column_kind(key): value for key, value in reversed(record.items())}
    except (ValueError, AttributeError, RecursionError):
        cause = "the line is not a JSON object"
        return InputError(cause, fix, path=source.name, line=number, excerpt=text)
    return Row(number, *(str(found.get(kind) or "").strip() for kind in range(3)))
