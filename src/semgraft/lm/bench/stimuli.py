"""A sheet of stimuli, long or wide, as texts to score."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from semgraft.errors import InputError, log, unknown_name
from semgraft.io.sheets import Record, Role, Sheet
from semgraft.io.table_reader import key
from semgraft.lm.bench import layout
from semgraft.lm.bench.layout import CONDITION, NONE, READER, STORY, joined, without
from semgraft.store.settings import several

if TYPE_CHECKING:
    from semgraft.lm.scoring import Scorer

_TEXTS = "sentence text word stimulus content utterance sentences words stimuli"
TEXT = Role("the text", "--column", (_TEXTS, "token ialabel", "region"))
REGION = Role("the region", "--across", ("region", "regionname roi", "regionnumber", "position"))
WHOLE = "sentence"
"""The one region of a text that is not cut up."""

_REGIONS, _CONDITIONS = "regions", "conditions"
_CAPITAL = r"^\W*[A-ZÀ-Þ]"
_CODE = r"^\S*[\d_]\S*$"
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*")
_NUMBERED = re.compile(r"(region|reg|r|word|w)\d+")
_LABELS = {"id", "list", "experiment", "type", "note", "notes", "comment", "question", "answer"}
_LABELS |= STORY.keys | CONDITION.keys | REGION.keys | (READER.keys - {"subject", "subj"})
"""Columns that hold no stimulus. A `subject` may be that of the sentence."""
_UNPOOLED = ("slice_before", "slice_after", "attached_to", "relation")
"""What a model says of one word, and cannot say of a region."""

Labels = list[list[tuple[str, str]]]
"""The condition and the region of each text's cells."""
Profiles = dict[tuple[int, str], dict[str, float]]
"""For a text's first row and a condition, the surprisal of each region that is not empty."""


class Cell(NamedTuple):
    """A stretch of a text: its column, and its row for each reader."""

    column: str
    rows: list[int]


class Stimuli:
    def __init__(
        self,
        sheet: Sheet,
        column: str | Sequence[str] = (),
        group: str | Sequence[str] = (),
        subject: str | None = None,
        position: str | None = None,
        wide: str | None = None,
    ) -> None:
        if wide not in (None, _REGIONS, _CONDITIONS):
            raise unknown_name("kind of wide sheet", str(wide), [_REGIONS, _CONDITIONS])
        alone, self.sheet = several(group) == [NONE], sheet
        # R writes NA for an empty cell.
        rows = [{c: "" if str(x) == "NA" else x for c, x in row.items()} for row in sheet.rows]
        sheet = replace(sheet, rows=rows)
        groups = [] if alone else sheet.require_all(STORY, group)
        self.columns = sheet.require_all(TEXT, column) or _text_columns(without(sheet, groups))
        self._cells = {name: sheet.texts(name) for name in self.columns}
        self.wide = (wide or _kind(self._cells)) if len(self.columns) > 1 else None
        if self.wide:
            log.info("the columns %s are read as %s", ", ".join(self.columns), self.wide)
        sets = [[name] for name in self.columns] if self.wide == _CONDITIONS else [self.columns]
        self._labels, cells = without(sheet, self.columns), joined(sheet, sets[0])
        if groups or position not in (None, NONE):
            found = layout.Layout(self._labels, cells, groups, subject, position).texts()
            texts = [[place.rows for place in places] for places in found.values()]
        else:
            texts = [[[row]] for row in range(len(cells))]
            if not alone and self.wide != _REGIONS:
                self._check_alone(cells)
        self.texts = [[Cell(c, rows) for rows in t for c in own] for t in texts for own in sets]

    def measure(self, scorer: Scorer) -> list[list[Record]]:
        cells = ([self._cells[column][rows[0]] for column, rows in text] for text in self.texts)
        return scorer.regions([*map(layout.spaced, cells)])

    def records(self, measured: list[list[Record]]) -> list[Record]:
        """The sheet's rows with new columns. One that it has already keeps its name."""
        found = {
            (row, column): own
            for text, scores in zip(self.texts, measured, strict=True)
            for (column, rows), own in zip(text, scores, strict=True)
            for row in rows
        }
        names = [name for name in max(found.values(), key=len) if name not in _UNPOOLED]
        added = {f"{c}_{n}" if self.wide else n: (c, n) for n in names for c in self.columns}
        added = dict(zip(new_names(self.sheet, [*added]), added.values(), strict=True))
        return [
            record | {new: found[row, column].get(name) for new, (column, name) in added.items()}
            for row, record in enumerate(self.sheet.rows)
        ]

    def labels(self, across: str | None, lines: str | Sequence[str]) -> Labels:
        """Regions that have no names are numbered."""
        sheet = self._labels
        factors = sheet.require_all(CONDITION, lines) or [*filter(None, [sheet.find(CONDITION)])]
        conditions, named = joined(sheet, factors), sheet.find(REGION, across)
        regions, cut_up = sheet.texts(named), any(len(text) > 1 for text in self.texts)

        def label(place: int, cell: Cell) -> tuple[str, str]:
            row = cell.rows[0]
            region = regions[row] if named else str(place) if cut_up else WHOLE
            if self.wide == _REGIONS:
                return conditions[row], cell.column
            return cell.column if self.wide else conditions[row], region

        return [[label(*each) for each in enumerate(text, 1)] for text in self.texts]

    def profiles(self, labels: Labels, measured: list[list[Record]]) -> Profiles:
        found: Profiles = defaultdict(lambda: defaultdict(float))
        for text, names, scores in zip(self.texts, labels, measured, strict=True):
            for (condition, region), own in zip(names, scores, strict=True):
                if own["tokens"]:
                    found[text[0].rows[0], condition][region] += own["surprisal"]
        return found

    def _check_alone(self, cells: list[str]) -> None:
        """Each row is about to be scored alone, which is wrong for the pieces of a text."""
        sheet, filled = self._labels, [cell for cell in cells if cell]
        likely = [name for name in sheet.columns if key(name) in STORY.keys | CONDITION.keys]
        repeated = len({*joined(sheet, likely)}) < len(cells)
        unended = [b for a, b in pairwise(filled) if not layout.ENDS_A_SENTENCE.search(a)]
        words = not any(" " in cell for cell in filled)
        placed = any(key(name) in REGION.keys | layout.POSITION.keys for name in sheet.columns)
        cased = any(cell[0].isupper() or layout.ENDS_A_SENTENCE.search(cell) for cell in filled)
        run_on = cased and 3 * sum(cell[0].islower() for cell in unended) > len(filled)
        if repeated and (words or run_on or (placed and 3 * len(unended) > len(filled))):
            cause = "the rows look like words or regions of a text, and would each be scored alone"
            flags = " ".join(f"--group {name}" for name in likely or ["COLUMN"])
            fix = f"Join the rows of each text with {flags}, or give --group {NONE}."
            raise InputError(cause, fix, path=sheet.path)


def new_names(sheet: Sheet, names: Sequence[str]) -> list[str]:
    """Names for added columns. If the sheet has one of them already, they all take a number."""
    endings = ("" if number == 1 else f"_{number}" for number in range(1, len(sheet.columns) + 2))
    ending = next(e for e in endings if not any(name + e in sheet.columns for name in names))
    if ending:
        log.warning("the table has such columns already, so the new ones end in %s", ending)
    return [name + ending for name in names]


def _text_columns(sheet: Sheet) -> list[str]:
    """The one column of a long sheet, or the several of a wide one."""
    filled = {name: [cell for cell in sheet.texts(name) if cell] for name in sheet.columns}
    # A `sentence` or `word` column that only holds numbers counts them, and is not the text.
    cells = {name: own for name, own in filled.items() if not all(map(_NUMBER.fullmatch, own))}
    try:
        name = replace(sheet, columns=[*cells]).find(TEXT)
    except InputError as error:
        error.fix = sheet.choices(TEXT)
        raise
    labels = [c for c, own in cells.items() if key(c) in _LABELS or _share(own, _CODE) > 0.5]
    others = {c: own for c, own in cells.items() if c not in (name, *labels)}
    regions = _region_columns({c: own for c, own in cells.items() if c in (name, *others)})
    if name is None:
        numbered = [column for column in cells if _NUMBERED.fullmatch(key(column))]
        found = numbered if numbered[1:] else _condition_columns(sheet, others, True) or regions
    elif name in regions[1:-1] and _share(cells[regions[-1]], r"^[^A-Z].*[.?!]$") > 0.8:
        found = regions  # It is the critical region, between a sentence's start and its end.
    else:
        found = (key(name) == "region" and _condition_columns(sheet, others, False)) or [name]
    if found:
        return found
    fix = f"{sheet.choices(TEXT)} Repeat it if each region, or each condition, has a column."
    raise InputError("has no column for the text, such as 'sentence'", fix, path=sheet.path)


def _condition_columns(sheet: Sheet, worded: dict[str, list[str]], whole: bool) -> list[str]:
    """Columns that are variants of one text. `whole` ones are no mere phrases."""
    names = [name for name, own in worded.items() if not whole or _share(own, " ") > 0.5]
    for at, first in enumerate(names):
        alike = (_likeness(sheet.texts(first), sheet.texts(name)) >= 0.4 for name in names[at:])
        variants = [name for name, close in zip(names[at:], alike, strict=True) if close]
        capitals = all(_share(worded[name], _CAPITAL) > 0.8 for name in variants)
        if len(variants) > 1 and (capitals or not whole or variants == [*worded]):
            return variants
    return []


def _region_columns(worded: dict[str, list[str]]) -> list[str]:
    """Columns that run on from a sentence's start to its end, if both are beyond doubt."""
    ends = [
        at for at, own in enumerate(worded.values()) if _share(own, layout.ENDS_A_SENTENCE) > 0.5
    ]
    names = [*worded][: ends[-1] + 1] if ends else [*worded]
    capitals = [name for name in names if _share(worded[name], _CAPITAL) > 0.8]
    phrases = [name for name in names if _share(worded[name], " ")]
    # Single words before the first capital are labels. One with a capital may be a label too.
    while capitals and names[0] not in (*capitals, *phrases) and capitals[0] != names[-1]:
        names.pop(0)
    if len(names) < 2 or (len(ends) > 1 and [*worded][ends[0] + 1] in capitals):
        return []
    begins = names[0] in phrases or (names[0] in capitals and names[1] not in capitals)
    return names if begins else []


def _kind(cells: dict[str, list[str]]) -> str:
    """Conditions are alike, or are each a whole sentence."""
    alike = min(_likeness(a, b) for a, b in pairwise(cells.values())) >= 0.4
    whole = all(
        _share([*filter(None, own)], layout.ENDS_A_SENTENCE) > 0.8 for own in cells.values()
    )
    numbered = all(_NUMBERED.fullmatch(key(name)) for name in cells)
    return _CONDITIONS if (alike or whole) and not numbered else _REGIONS


def _likeness(first: list[str], second: list[str]) -> float:
    return layout.likeness(zip(map(str.split, first), map(str.split, second), strict=True))


def _share(cells: list[str], pattern: str | re.Pattern[str]) -> float:
    return fmean([bool(re.search(pattern, cell)) for cell in cells] or [0])
