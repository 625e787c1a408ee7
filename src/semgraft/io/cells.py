"""Lines as rows of cells, or as JSON values. A broken one is an error in its place."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from typing import Any

from msgspec import Struct

from semgraft.errors import InputError
from semgraft.io.text import MAX_LINE_CHARACTERS, BadLine, Line, Source

COMMENTS = ("#", "//", "```")
"""How a remark starts, or the fence around pasted text."""

SAMPLE_LINES = 200

_LINES_IN_A_CELL = 1000
_QUOTE_TOKENS = re.compile(r'(^|\t)" [^\t]* "(\t|$)')
_NOUN_END = re.compile(r"\([^(),=]*\)\s*$")
_ARGUMENTS = re.compile(r"\(\s*(x\s*_?\s*)?\d|\([^()]*[,=]|\(\s*\w\s*\)")
_JSON_START = re.compile(r'\[?\s*\{\s*"|\[\s*(\[\s*)?("[^"]*"\s*[,\]]|null\b)|\[\s*\]?$')
_JSON_LINE = re.compile(r'[][{}"]|[-\w.]+,?$')
_BETWEEN_ITEMS = re.compile(r"[\s,\]]*(\[\s*(?=\{|$))?")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


class Row(Struct, frozen=True, gc=False):
    line: int
    """Where it starts."""
    cells: list[str]
    """Stripped. An empty line has none."""
    value: Any = None
    """From JSON: the item as it was written."""


def split_rows(
    lines: Iterable[Line], delimiter: str, width: int = 0, forms: bool = True
) -> Iterator[Row | InputError]:
    """A quoted cell is one cell, over several lines too. `width` is the header's, if any.

    Among `forms`, stray quotes are text, and an unquoted form may hold the delimiter.
    """
    [lines] = tee(lines, 1)
    tabs = delimiter == "\t"
    for number, text in lines:
        if '"' in text and not (forms and _QUOTE_TOKENS.search(text)):
            cells, taken = _quoted(text, tee(lines)[1], delimiter)
            swallows = tabs and any("\n" in c and ("\t" in c or width == 1) for c in cells)
            misfit = forms and (len(cells) != width if width else len(cells) < 2)
            if cells and (taken == 1 or not (swallows or misfit)):
                yield Row(number, [*map(str.strip, cells)])
                for _ in range(taken - 1):
                    next(lines)
                continue
            if not forms:
                cause = "a quoted cell does not end where its quotes do"
                fix = 'Put the whole cell in quotes, and write a quote inside it as "".'
                yield InputError(cause, fix, line=number, excerpt=text)
                continue
        cells = text.split(delimiter) if text.strip(" ") else []
        if forms and not tabs and len(cells) != width:
            cells = _rejoined(cells, delimiter)
        yield Row(number, [*map(str.strip, cells)])


def cut(lines: Iterable[Line], delimiter: str) -> list[Row]:
    """Lines that may hold forms, as rows. None is refused."""
    return [row for row in split_rows(lines, delimiter) if isinstance(row, Row)]


def split_cells(line: str, delimiter: str) -> list[str]:
    return cut([(1, line)], delimiter)[0].cells


def _quoted(text: str, following: Iterator[Line], delimiter: str) -> tuple[list[str], int]:
    """The cells of the row that starts with `text`, if its quotes pair up, and its lines."""
    texts = chain([text], (later for _, later in islice(following, _LINES_IN_A_CELL)))
    ended = (f"{line.rstrip(' ')}\n" for line in texts)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    with suppress(csv.Error):
        return next(reader), reader.line_num
    return [], 1


def _rejoined(cells: list[str], delimiter: str) -> list[str]:
    """A form has commas within its brackets, and semicolons after its nouns."""
    joined: list[str] = []
    depth = 0
    for cell in cells:
        after_noun = joined and delimiter == ";" and _NOUN_END.search(joined[-1])
        if depth > 0 or (after_noun and _ARGUMENTS.search(cell)):
            joined[-1] += delimiter + cell
        else:
            joined.append(cell)
        depth = max(0, depth + cell.count("(") - cell.count(")"))
    return cells if depth else joined


def sample(source: Source) -> list[str]:
    """The first lines, stripped, without empty ones, bad ones and remarks."""
    lines = (text.strip() for _, text in source.head(SAMPLE_LINES) if type(text) is not BadLine)
    return [line for line in lines if line and not line.startswith(COMMENTS)]


def is_json(source: Source) -> bool:
    lines = [line for line in sample(source) if line != "]"]
    records = sum(line.startswith("{") for line in lines)
    # One record above the rows of a table, as a program logs its settings, does not make it JSON.
    spread = 4 * sum(map(bool, map(_JSON_LINE.match, lines))) > len(lines)
    return 2 * records > len(lines) or (spread and bool(_JSON_START.match("".join(lines[:20]))))


def json_values(source: Source) -> Iterator[tuple[int, Any] | InputError]:
    """Stream each value with its line. They may be indented, or be the items of an array."""
    decoder = json.JSONDecoder()
    for count, lines in enumerate(_blocks(source)):
        text = "\n".join(line for _, line in lines)
        place, start, end = 0, 0, int(count == 0 and text.startswith("["))
        while (gap := _BETWEEN_ITEMS.match(text, end)) and gap.end() < len(text):
            place, start = place + text.count("\n", start, gap.end()), gap.end()
            try:
                source.check(lines[place][0], lines[place][0])
                value, end = decoder.raw_decode(text, start)
                source.check(lines[place][0], lines[place + text.count("\n", start, end)][0])
                if "\\ud" in (written := text[start:end]) or "\\uD" in written:
                    json.dumps(value, ensure_ascii=False).encode()  # Half a character raises.
            except InputError as error:
                yield error
                break
            except (ValueError, RecursionError) as error:
                yield _bad_json(error, lines, place).at(source.name, lines[place][0])
                break
            yield lines[place][0], value


def _bad_json(error: Exception, lines: list[Line], place: int) -> InputError:
    reason = getattr(error, "msg", "it is too deep or large, or has half a character").lower()
    line, column = lines[getattr(error, "lineno", place + 1) - 1][1], getattr(error, "colno", 1)
    fix = "Mend this record or remove it."
    return InputError(f"not valid JSON: {reason}", fix, excerpt=line, column=column - 1)


def _blocks(source: Source) -> Iterator[list[Line]]:
    """Lines with those indented under them, so that a broken record swallows no other."""
    block: list[Line] = []
    margin = None
    for number, line in source.lenient():
        text = line.lstrip()
        if not text or text.startswith(COMMENTS):
            continue
        indent = len(line) - len(text)
        if margin is None and text != "[":
            margin = indent
        elif indent == margin and block[-1][1] == "{" and text.startswith('"'):
            margin = -1  # A record is spread over lines that are not indented.
        if block and margin is not None and indent <= margin and text[0] not in '}]"':
            yield block
            block = []
        block.append((number, text))
    if block:
        yield block
