"""Tables of sentence, form and category: which column is which."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.formats.traits import Notation, Records, uncommented
from semgraft.graph import Graph, Kind
from semgraft.io.cells import SAMPLE_LINES, cut, sample, split_cells
from semgraft.io.table_reader import DELIMITERS, Table, key, open_table
from semgraft.io.text import Source
from semgraft.text.tokens import tidy, words

_FORM_START = re.compile(r"\*?\s*[^\s(),;|]+(\s*\.\s*[^\s(),;|.]+)*\s*\(|LAMBDA\b")
_COLUMN_NAMES = {
    "sentence": "sentence sentences text input source src utterance nl question command commands",
    "form": "form forms logicalform lf output target tgt meaning gold semantics mr funql "
    "actions sql sparql program term string cogs varfree recogs",
    "prediction": "prediction predicted pred parse",
    "category": "category type gentype generalizationtype generalisationtype distribution",
    "id": "id",
    "query": "query",
}
_COLUMN_OF = {name: column for column, names in _COLUMN_NAMES.items() for name in names.split()}
_ROW_SHAPE = "A row is a sentence, a tab and a logical form, then perhaps a tab and a category."


Row = tuple[int, list[str]]
"""A row's line, and its cells in the order of `_Columns`."""


class _Columns(NamedTuple):
    """Where each cell stands in the file."""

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
    table = open_table(source, _names_both, _is_row)
    if table.layout == "delimited" and not table.header:
        # Bare forms may hold a tab within brackets, and bare strings any other mark.
        rows = (split_cells(line, table.delimiter) for line in sample(source))
        tabs = table.delimiter == "\t"
        return any(len(c) > 1 and (_has_form(c) or (tabs and "(" not in c[0])) for c in rows)
    return table.layout != "lines"


def split_rows(source: Source, guess_category: bool = False) -> Iterator[Row | InputError]:
    """Every row but blank ones, a header and what stands above it. A form may be empty.

    With `guess_category`, a header that names no category gives its next column for one.
    """
    table = _open(source)
    header, delimited = table.header, table.layout == "delimited"
    columns = _header_columns(header) or _guess_columns(table)
    if guess_category and delimited and header and "category" not in _named_columns(header):
        columns = _with_next_as_category(columns, header, source.name)
    for row in table:
        if isinstance(row, InputError):
            yield row
            continue
        cells = row.cells
        if table.layout == "json":
            if not isinstance(row.value, dict):
                fix = 'Write each as {"sentence": ..., "form": ...}.'
                yield InputError("this is not a JSON object", fix, path=source.name, line=row.line)
                continue
            columns = _keyed_columns(tuple(header), tuple(row.value))
        elif not any(cells):
            continue
        elif delimited and "(" not in "".join(cells):
            if _names_both(cells):
                continue
            if header and table.delimiter != "\t" and any(cells[len(header) :]):
                yield table.too_wide(row)
                continue
        yield row.line, ["" if at is None or at >= len(cells) else cells[at] for at in columns]


def _scan(source: Source, kind: Kind, read_form: Callable[[str, str], Graph]) -> Records:
    def graph(row: Row) -> Graph:
        line, (sentence, form, category, name) = row
        if not form or not sentence:
            missing = "logical form" if sentence else "sentence"
            raise InputError(f"the row has no {missing}", _ROW_SHAPE, excerpt=sentence or form)
        if kind == "logical" and "(" not in form and not _names_a_word(sentence, form):
            fix = f"{_ROW_SHAPE} If a form may be any tokens, give --from string."
            raise InputError("this is no logical form", fix, excerpt=form)
        name = name if name and kind != "logical" else str(line)
        return replace(read_form(form, sentence), id=name, category=category)

    for row in split_rows(source, guess_category=kind == "logical"):
        yield row if isinstance(row, InputError) else source.record(row[0], row[0], graph, row)


def _names_a_word(sentence: str, form: str) -> bool:
    """A form with no brackets is a single word, which a sentence of several must have."""
    said = map(str.casefold, words(tidy(sentence)))
    return " " not in sentence or form.lstrip("* ").casefold() in said


def _write_row(graph: Graph, form: str) -> str:
    cells = [" ".join(cell.split()) for cell in (graph.text, form, graph.category)]
    line = "\t".join(cells)
    if '"' in line and split_cells(line, "\t") != cells:
        line = "\t".join(cell and '"' + cell.replace('"', '""') + '"' for cell in cells)
    return line.removesuffix("\t") + "\n"


def _open(source: Source) -> Table:
    lines = sample(source)
    bracketed = any("(" in line for line in lines[1:])
    first = next((line for line in lines if set(DELIMITERS) & set(line.strip(DELIMITERS))), "")

    def is_header(cells: list[str]) -> bool:
        """Among forms without brackets, one known name may be a row's word, as in `text  SEND`."""
        plausible = key("".join(cells)) == key(first) and not any(map(str.isupper, cells))
        return _names_both(cells) or ((bracketed or plausible) and bool(_header_columns(cells)))

    table = open_table(source, is_header, _is_row)
    if table.layout == "lines":
        # With no header and no brackets to go by: a mark that cuts all lines into as many cells.
        table.layout = "delimited"
        widths = {mark: {len(split_cells(line, mark)) for line in lines} for mark in DELIMITERS}
        even = (mark for mark, found in widths.items() if len(found) == 1 and found != {1})
        table.delimiter = next(even, "\t")
    return table


def _has_form(cells: list[str]) -> bool:
    return any(map(_FORM_START.match, cells))


def _is_row(cells: list[str]) -> bool:
    """A form stands beside plain words, or a word is its own form."""
    plain = any(cell and "(" not in cell and ")" not in cell for cell in cells)
    return plain and (cells[0] == cells[1] or _has_form(cells))


@lru_cache(maxsize=64)
def _keyed_columns(header: tuple[str, ...], keys: tuple[str, ...]) -> _Columns:
    """Each JSON record may have names of its own."""
    found = {column: header.index(keys[at]) for column, at in _named_columns([*keys]).items()}
    return _Columns(*map(found.get, _Columns._fields))


def _named_columns(names: list[str]) -> dict[str, int]:
    """The first column of each kind. A prediction is the form only where nothing else is."""
    plain = [*map(key, names)]
    found = {_COLUMN_OF[name]: plain.index(name) for name in reversed(plain) if name in _COLUMN_OF}
    if "query" in found:  # It is whichever side has no other name.
        found.setdefault("form" if "sentence" in found else "sentence", found["query"])
    return {"form": found["prediction"]} | found if "prediction" in found else found


def _names_both(cells: list[str]) -> bool:
    return _named_columns(cells).keys() >= {"sentence", "form"}


def _header_columns(cells: list[str]) -> _Columns | None:
    """If these cells are a header. Columns with unknown names fill the gaps, in order."""
    named = _named_columns(cells)
    # A one-word row may repeat its word as its form, and that word may be `text` or `form`.
    if len(cells) < 2 or key(cells[0]) == key(cells[1]) or not named.keys() & {"sentence", "form"}:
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


def _guess_columns(table: Table) -> _Columns:
    """Forms have brackets, sentences have the most words, and a category is not a number."""
    head = table.source.head(SAMPLE_LINES)[table.line :]
    rows = [row.cells for row in cut(head, table.delimiter) if sum(map(bool, row.cells)) > 1]
    bracketed = [cells for cells in rows if _has_form(cells)]
    # Rows of one word on each side say nothing about whether brackets mark the forms.
    if bracketed and 2 * len(bracketed) >= sum(cells[0] != cells[1] for cells in rows):
        rows = bracketed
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
