"""Which rows of a table make up each text, and in what order they are read.

A column is known by its name or, failing that, by what it does to the rows. Rows that could mean
two things are refused, with the column that would settle it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby, islice, pairwise
from statistics import fmean
from typing import NamedTuple
from unicodedata import normalize

from semgraft.errors import InputError, log
from semgraft.io.sheets import Role, Sheet
from semgraft.io.table_reader import key
from semgraft.scoring.pairing import grouped

NONE = "none"
"""For `--group` and `--position`: no column does that, so none is looked for."""
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "-", ".")

_STORIES = ("story storyid", "passage article document textid text", "item itemid itemnumber group")
_READERS = "subject participant reader workerid subj subjectid participantid recordingsessionlabel"
_POSITIONS = ("position zone", "wordnumber wordindex wordposition", "iaid")
STORY = Role("the story or item", "--group", _STORIES)
CONDITION = Role("the condition", "--condition", ("condition", "conditionname cond"))
READER = Role("the reader", "--subject", (_READERS,))
POSITION = Role("the word's place", "--position", _POSITIONS)
ENDS_A_SENTENCE = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)[.!?]['\"’”)\]]*$")

_SENTENCE = Role("the sentence", "", ("sentenceid sentid sentencenumber", "sentence sent"))
_CLOSES = re.compile(r"[.,;:!?…%)\]}”’»]+['\"]?(\s|$)|(['’](s|re|ve|ll|d|m)|n['’]t)\b")
_OPENS = ("(", "[", "{", "“", "‘", "«")
_COMPARED = 60
_TELLING_WORDS = 8
"""No text comes back by chance to an opening with this many different words."""
_FEWEST_WORDS = 5
"""A shorter phrase may be said over and over on purpose."""

Rows = list[int]


class Place(NamedTuple):
    """A word or a region of a text, with a row for each reader."""

    sentence: str
    position: float
    rows: Rows


class Layout:
    """`cells` has each row's text, and `sheet` the columns that may say where it belongs."""

    def __init__(
        self,
        sheet: Sheet,
        cells: list[str],
        group: Sequence[str],
        subject: str | None,
        position: str | None,
    ) -> None:
        self._sheet, self._cells = sheet, cells
        self._stories = [normalize("NFKC", story) for story in joined(sheet, group)]
        self._rest = without(sheet, group)
        for name in group:
            empty = [cell.lower() in MISSING for cell in sheet.texts(name)]
            if any(empty) and (len(group) == 1 or key(name) in STORY.keys):
                fix = "Fill it in every row. A spreadsheet saves a merged cell only in its first."
                raise sheet.error(empty.index(True), f"the column '{name}' is empty", fix)
        self._sentences = sheet.texts(self._rest.find(_SENTENCE))
        readers = sheet.texts((sheet if subject else self._rest).find(READER, subject))
        keys = list(zip(readers, self._stories, self._sentences, strict=True))
        self._readings = parted(range(len(cells)), keys)
        """The rows of one reader in one text, or in one sentence if those are marked."""
        self._positions = None if position == NONE else self._named_positions(position)
        if self._positions is None and position != NONE:
            self._part_readers()
            self._positions = self._unnamed_positions()
            self._check_joins()
        wholes = parted(range(len(cells)), [each[:2] for each in keys])
        if position is None and 0.7 <= self._likeness(wholes, self._sentences) < 1:
            name = self._rest.find(CONDITION) or self._rest.require(_SENTENCE)
            raise self._doubt("a text joins variants of one sentence", f"Add --group {name}.")

    @cached_property
    def _others(self) -> dict[str, list[str]]:
        return {name: self._rest.texts(name) for name in self._rest.columns}

    def texts(self) -> dict[str, list[Place]]:
        """Each text's places, in reading order."""
        counted = {row: at for rows in self._readings for at, row in enumerate(rows, 1)}
        positions = self._positions or [counted[row] for row in range(len(self._cells))]
        places = list(zip(self._stories, self._sentences, positions, strict=True))
        texts: dict[str, list[Place]] = defaultdict(list)
        shared = parted(range(len(places)), places)
        for rows in shared:
            self._check_place(rows, shared)
            story, sentence, position = places[rows[0]]
            texts[story].append(Place(sentence, position, rows))
        for own in texts.values():
            # Positions may count through a story, or start again in each sentence.
            restarts = len({place.position for place in own}) < len(own)
            order = _ranks(place.sentence for place in own)
            own.sort(key=lambda place: (restarts and order[place.sentence], place.position))
        return {story: texts[story] for story in _ranks(texts)}

    def check_one_text(self) -> None:
        """With no column for the story, one that changes only between sentences may be it."""
        self._part_readers()
        ends = [bool(ENDS_A_SENTENCE.search(cell)) for cell in self._cells]
        punctuated = any(ends)
        for name, values in self._others.items():
            parts = sum(len(parted(rows, values)) for rows in self._readings)
            pairs = (pair for rows in self._readings for pair in pairwise(rows))
            cuts = [ends[a] or not punctuated for a, b in pairs if values[a] != values[b]]
            unbroken = parts == len(self._readings) + len(cuts) <= len(values) / 3
            if cuts and unbroken and fmean(cuts) > 0.7:
                cause = f"the column '{name}' cuts the rows into what may be separate texts"
                fix = f"If they are, give --group {name}. If all is one text, give --group {NONE}."
                raise InputError(cause, fix, path=self._sheet.path)

    def _named_positions(self, given: str | None) -> list[float] | None:
        """A column of a usual name counts only if it numbers every row, and is no factor."""
        sheet = self._sheet if given else self._rest
        while name := sheet.find(POSITION, given):
            numbers = _numbers(sheet.texts(name))
            if given and None in numbers:
                cause = f"the column '{name}' holds no number"
                raise sheet.error(numbers.index(None), cause, "Number every row.")
            fixed = all(len(parted(rows, numbers)) == 1 for rows in self._readings)
            if given or not (None in numbers or (fixed and len({*numbers}) > 1)):
                return [number or 0.0 for number in numbers]
            sheet = without(sheet, [name])
        return None

    def _part_readers(self) -> None:
        """A column that cuts a text's rows into like texts tells readers, or conditions, apart."""
        scores = {name: self._likeness(self._readings, own) for name, own in self._others.items()}
        if max(scores.values(), default=0) >= 0.5:
            values = self._others[name := max(scores, key=scores.__getitem__)]
            log.info("the texts repeat for each value of '%s', which is taken for the reader", name)
            self._readings = [part for rows in self._readings for part in parted(rows, values)]
            self._part_readers()

    def _likeness(self, texts: list[Rows], values: list[str]) -> float:
        """Between the parts that the values cut each text into."""
        pairs = (pair for rows in texts for pair in pairwise(parted(rows, values)))
        words = ([self._words(own[:_COMPARED]) for own in pair] for pair in pairs)
        return likeness((a if len({*a}) > 1 else [], b) for a, b in words)

    def _unnamed_positions(self) -> list[float] | None:
        """Whole numbers that run on through each text are positions, if the rows agree."""
        found, stories = None, parted(range(len(self._cells)), self._stories)
        for name, values in self._others.items():
            numbers = _numbers(values)
            runs = [[n for row in own if (n := numbers[row]) is not None] for own in self._readings]
            varied = sum(len(run) for run in runs if len({*run}) > 1) >= max(4, len(values) / 2)
            if not (varied and all(_run_on({numbers[row] for row in own}) for own in stories)):
                continue
            places = [*zip(self._stories, self._sentences, numbers, strict=True)]
            names_words = len({*places}) == len({*zip(places, self._cells, strict=True)})
            # Every text has a first word and a fourth, whereas lengths and counts are uneven.
            even = numbers.count(1) == numbers.count(2) == numbers.count(3) == numbers.count(4) > 0
            if all(run == sorted(run) for run in runs):
                if names_words and None not in numbers and len({*places}) < len(places):
                    found = [number or 0.0 for number in numbers]  # It lines the readers up.
            elif names_words or even or all(len({*run}) == len(run) for run in runs):
                cause = f"the column '{name}' may number a text's rows, which are not in its order"
                raise self._doubt(cause, f"--position {name} reads them by it.")
        return found

    def _check_joins(self) -> None:
        """Rows that only their order places must not run on into another reading."""
        conditions = self._sheet.texts(name := self._rest.find(CONDITION))
        for rows in self._readings:
            if len(parted(rows, conditions)) > 1:
                cause = "a text joins rows of several conditions"
                raise self._doubt(cause, f"Add --group {name}.", rows[0])
            if _repeats(self._words(rows), [self._cells[row] for row in rows]):
                cause = "the rows of this text repeat, and no column parts its readings"
                raise self._doubt(cause, "Add a column for --subject or for --position.", rows[0])

    def _check_place(self, rows: Rows, shared: list[Rows]) -> None:
        def settles(values: list[str]) -> bool:
            parts = (part for own in shared for part in parted(own, values))
            return all(len({self._cells[row] for row in part}) == 1 for part in parts)

        cells = self._cells
        first, *others = (own[0] for own in parted(rows, cells))
        if others:
            able = [name for name, values in self._others.items() if settles(values)]
            best = min(able, key=lambda name: len({*self._others[name]}), default="COLUMN")
            cause = f"'{cells[others[0]]}' has the same story and place as '{cells[first]}'"
            fix = f"Add --group {best} if that parts texts. Missing rows need --position."
            raise self._sheet.error(others[0], cause, fix)

    def _doubt(self, cause: str, fix: str, row: int = 0) -> InputError:
        return self._sheet.error(row, cause, f"{fix} --position {NONE} takes rows as they stand.")

    def _words(self, rows: Rows) -> list[str]:
        return " ".join(self._cells[row] for row in rows).split()


def parted(rows: Iterable[int], keys: Sequence[Hashable]) -> list[Rows]:
    """The rows that have each key, in the order in which they come."""
    return list(grouped(rows, keys.__getitem__).values())


def joined(sheet: Sheet, columns: Sequence[str]) -> list[str]:
    """Each row's cells in these columns, as one text."""
    rows = zip(sheet.texts(None), *map(sheet.texts, columns), strict=True)
    return [" ".join(filter(None, cells)) for cells in rows]


def without(sheet: Sheet, columns: Collection[str]) -> Sheet:
    return replace(sheet, columns=[name for name in sheet.columns if name not in columns])


def likeness(pairs: Iterable[tuple[list[str], list[str]]]) -> float:
    """The share of their words that two texts have in common and in order, over the first pairs."""
    first = ((a[:_COMPARED], b[:_COMPARED]) for a, b in islice(pairs, _COMPARED) if a or b)
    return fmean([SequenceMatcher(None, a, b).ratio() for a, b in first] or [0])


def spaced(cells: Iterable[str]) -> list[str]:
    """Each cell with the space before it. Punctuation in a cell of its own sticks to its word."""
    found, sticks, quoting = [], True, False
    for cell in cells:
        closes = _CLOSES.match(cell) or (quoting and re.match(r'"(\W|$)', cell))
        found.append(cell if sticks or closes or not cell else f" {cell}")
        quoting ^= cell.count('"') % 2 == 1
        if cell:
            sticks = cell.endswith(_OPENS) or (quoting and cell.endswith('"'))
    return found


def _run_on(numbers: set[float | None]) -> bool:
    own = [number for number in numbers if number is not None] or [0]
    return not any(number % 1 for number in own) and max(own) - min(own) <= 1.5 * len(own)


def _numbers(cells: list[str]) -> list[float | None]:
    """Such as `3`, `-1` or `2.5`, or all behind one name, as in `w3`."""
    stem = re.escape(re.split(r"^-\d|\d", next(filter(re.compile(r"\d").search, cells), ""))[0])
    found = {cell: re.fullmatch(rf"{stem}(-?\d+(\.\d+)?)", cell) for cell in {*cells}}
    return [float(match[1]) if (match := found[cell]) else None for cell in cells]


def _ranks(names: Iterable[str]) -> dict[str, int]:
    """By number if they are numbered, and otherwise as they first come."""
    order = [*dict.fromkeys(names)]
    if None not in (numbers := _numbers(order)):
        order = [name for _, name in sorted(zip(numbers, order, strict=True))]
    return {name: rank for rank, name in enumerate(order)}


def _repeats(words: list[str], cells: list[str]) -> bool:
    """Whether every cell comes several times in a row, or the text begins again."""
    distinct = [*dict.fromkeys(words)]
    if len(distinct) > 2 and all(len([*run]) > 1 for _, run in groupby(cells)):
        return True
    if len(distinct) >= _TELLING_WORDS:
        opening = " ".join(words[: words.index(distinct[_TELLING_WORDS - 1]) + 1])
        return " ".join(words).count(opening) > 1 and len(cells) > 1
    periodic = any(cells == cells[n:] + cells[:n] for n in range(2, min(len(cells), _COMPARED)))
    if periodic and len(distinct) < _FEWEST_WORDS:
        log.warning("a few words repeat, and are read as one text; --subject parts readers")
    return periodic and len(distinct) >= _FEWEST_WORDS
