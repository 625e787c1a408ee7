"""Surprisal for a table of stimuli: the same rows, with more columns."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from semgraft.errors import InputError, log
from semgraft.io.cells import is_json
from semgraft.io.sheets import Record, Role, Sheet, find_table
from semgraft.io.table_reader import key
from semgraft.io.text import Source
from semgraft.lm.bench import outputs

if TYPE_CHECKING:
    from semgraft.lm.scoring import Scorer

TEXT = Role(
    "the text",
    "--column",
    ("sentence text word stimulus content utterance sentences words stimuli", "token", "region"),
)

_GROUP = Role("the group", "--group", ())
_ACROSS = Role("the plot's regions", "--across", ("region", "regionname", "regionnumber position"))
_LINES = Role("the plot's conditions", "--lines", ("condition", "conditionname cond"))
_ADDED = ("surprisal", "entropy", "structural", "lexical", "overturned", "tree", "tokens")
_MOST_PLACES = 60
_WORDS_IN_A_NAME = 4
LINES_TO_RECOGNISE = 60


def is_table(source: Source) -> bool:
    """Whether a file is a table, and not sentences that happen to hold commas."""
    if is_json(source):
        names = re.findall(r'"([^"]*)"\s*:', "".join(t for _, t in source.head(LINES_TO_RECOGNISE)))
        return "nodes" not in names and not TEXT.keys.isdisjoint(map(key, names))
    table = find_table(source, TEXT.keys)
    known = not TEXT.keys.isdisjoint(map(key, table.header))
    by_name = source.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    if len(table.header) <= 1:
        above = [text.strip(',;"\t ') for _, text in source.head(table.line - 1)]
        return by_name and known and not (above and above[-1])  # A title has a gap below it.
    head = [(number, text) for number, text in source.head(LINES_TO_RECOGNISE) if text.strip()]
    rows = [text for number, text in head if number >= table.line or not known]
    if 2 * sum(table.delimiter in text for text in rows) <= max(len(rows), 2):
        return by_name and known
    if table.delimiter == "\t":
        return True
    line = source.head(table.line)[-1][1].strip()
    wordy = max(len(name.split()) for name in table.header) > _WORDS_IN_A_NAME
    if wordy or re.search(r"[.!?]\W*$", line):
        return by_name and known
    unspaced = table.line == 1 and not re.search(r"[,;|] |\d,\d", line)
    return by_name or known or unspaced


class Stimuli:
    """A table's rows, joined into texts."""

    def __init__(self, sheet: Sheet, column: str | None, group: str | Sequence[str]) -> None:
        self.sheet = sheet
        self.column = sheet.require(TEXT, column) if column is not None else _text_column(sheet)
        self.cells = sheet.texts(self.column)
        self.texts = _rows_by_text(sheet, sheet.require_all(_GROUP, group))
        if not group and len(self.cells) > 1 and not any(" " in cell for cell in self.cells):
            log.warning("each word is scored alone; --group COLUMN joins rows into one text")

    def measure(self, scorer: Scorer) -> list[Record]:
        texts = [[self.cells[row] for row in rows] for rows in self.texts]
        found = zip(self.texts, scorer.regions(texts), strict=True)
        by_row = {row: own for rows, text in found for row, own in zip(rows, text, strict=True)}
        return [by_row[row] for row in range(len(self.cells))]

    def records(self, measured: Sequence[Record]) -> list[Record]:
        """A column that the table already has keeps its name, and ours takes a number."""
        added = [name for name in _ADDED if any(name in own for own in measured)]
        endings = ("" if number == 1 else f"_{number}" for number in count(1))
        ending = next(e for e in endings if not any(n + e in self.sheet.columns for n in added))
        if ending:
            log.warning("the table has such columns already, so the new ones end in %s", ending)
        return [
            row | {name + ending: own.get(name) for name in added}
            for row, own in zip(self.sheet.rows, measured, strict=True)
        ]


class Chart:
    """Mean surprisal by region, with a line for each condition."""

    def __init__(self, stimuli: Stimuli, across: str | None, lines: str | Sequence[str]) -> None:
        sheet = stimuli.sheet
        conditions: Sequence[str | None] = sheet.require_all(_LINES, lines) or [sheet.find(_LINES)]
        self.conditions = [" ".join(row) for row in zip(*map(sheet.texts, conditions), strict=True)]
        column = sheet.find(_ACROSS, across)
        if column is not None and (across or column != stimuli.column):
            self.label, self.places = column, sheet.texts(column)
        elif any(len(rows) > 1 for rows in stimuli.texts):
            numbers = {row: str(n) for rows in stimuli.texts for n, row in enumerate(rows, 1)}
            self.label, self.places = "row of the text", [numbers[r] for r in sorted(numbers)]
        else:
            self.label, self.places = "condition", self.conditions
            self.conditions = [""] * len(self.places)
        self.order = _merged([[self.places[row] for row in rows] for rows in stimuli.texts])
        if max(len(self.order), len(set(self.conditions))) > _MOST_PLACES:
            cause = f"a plot has room for {_MOST_PLACES} regions or conditions at most"
            raise InputError(cause, "Choose --across and --lines columns with fewer values.")

    def draw(self, path: str | Path, measured: Sequence[Record]) -> None:
        lines: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for condition, place, own in zip(self.conditions, self.places, measured, strict=True):
            if own["tokens"]:
                lines[condition][place].append(own["surprisal"])
        outputs.profiles(path, lines, self.order, self.label)


def _text_column(sheet: Sheet) -> str:
    """A `sentence` or `word` column that only holds numbers counts them, and is not the text."""
    numeric = [name for name in sheet.columns if "".join(sheet.texts(name)).isdecimal()]
    worded = Sheet(sheet.path, [c for c in sheet.columns if c not in numeric], sheet.rows, ())
    try:
        return worded.require(TEXT)
    except InputError as error:
        error.fix = sheet.choices(TEXT)
        raise


def _rows_by_text(sheet: Sheet, group: list[str]) -> list[list[int]]:
    if not group:
        return [[row] for row in range(len(sheet.rows))]
    texts: dict[object, list[int]] = defaultdict(list)
    keys = list(zip(*map(sheet.texts, group), strict=True))
    for row, values in enumerate(keys):
        texts[values if any(values) else row].append(row)
    if alone := [row for row, values in enumerate(keys) if not any(values)]:
        cause = f"{len(alone)} rows have no group, and each is scored alone"
        log.warning("%s", sheet.error(alone[0], cause, ""))
    if "condition" in sheet.columns:
        conditions = sheet.texts("condition")
        if any(len({conditions[row] for row in rows}) > 1 for rows in texts.values()):
            log.warning("a text joins rows of several conditions; --group condition parts them")
    return list(texts.values())


def _merged(sequences: list[list[str]]) -> list[str]:
    """All their values in one order. One that is new goes after the value that it follows."""
    order: list[str] = []
    for sequence in sequences:
        after = len(order) if len(sequence) == 1 else 0
        for value in sequence:
            if value not in order:
                order.insert(after, value)
            after = order.index(value) + 1
        if len(order) > _MOST_PLACES:
            break
    return order
