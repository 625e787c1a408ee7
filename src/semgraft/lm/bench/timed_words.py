"""Words with their reading times, in the order in which they were read."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semgraft.datasets import naturalstories
from semgraft.errors import InputError, log
from semgraft.io.sheets import Role, Sheet, Table, read_sheet
from semgraft.io.table_reader import key

NAMED = "naturalstories"

_WORD = Role("the word", "--column", ("word", "token ialabel", "text"))
_TIME = Role("the reading time", "--time", ("time rt readingtime meanrt meanitemrt rtms timems",))
_STORY = Role(
    "the story",
    "--group",
    ("story storyid", "passage article document textid text group", "item itemid"),
)
_SENTENCE = Role("the sentence", "", ("sentenceid sentid sentencenumber", "sentence sent"))
_POSITION = Role("the word's place", "", ("position zone", "wordnumber wordindex wordposition"))
_READER = Role("the reader", "", ("subject participant reader workerid subj subjectid",))
_FREQUENCY = Role(
    "the frequency", "--frequency", ("logfrequency logfreq zipf", "frequency freq count")
)
_PREDICTOR = Role("a predictor", "--predictor", ())
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_ENDS_A_SENTENCE = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)[.!?]['\"’”)\]]*$")


class Columns(NamedTuple):
    """The names that the user gave."""

    word: str | None = None
    time: str | None = None
    group: str | Sequence[str] = ()
    frequency: str | None = None
    predictors: str | Sequence[str] = ()


class Word(NamedTuple):
    story: str
    sentence: int
    """Counted from 1 through all the stories."""
    position: str
    text: str
    time: float
    """The mean over readers. NaN if there is none."""
    log_frequency: float
    predictors: dict[str, float]


class _Place(NamedTuple):
    story: str
    sentence: str
    position: float


def is_named(data: object) -> bool:
    return isinstance(data, str) and data == NAMED and not Path(data).is_file()


def read_words(data: Table, given: Columns) -> list[Word]:
    expected = [*_WORD.keys, *_TIME.keys, given.word or "", given.time or ""]
    sheet = read_sheet(naturalstories.words() if is_named(data) else data, expected)
    word_column = sheet.require(_WORD, given.word)
    texts, times = sheet.texts(word_column), _numbers(sheet, sheet.require(_TIME, given.time))
    own = {name: _numbers(sheet, name) for name in sheet.require_all(_PREDICTOR, given.predictors)}
    places = _rows_by_place(sheet, given.group, word_column)
    frequencies = _log_frequencies(sheet, given.frequency, texts, [r[0] for r in places.values()])
    words: list[Word] = []
    previous, sentence = None, 0
    for place, rows in places.items():
        if other := next((row for row in rows if texts[row] != texts[rows[0]]), None):
            cause = f"'{texts[other]}' has the same story and place as '{texts[rows[0]]}'"
            fix = "Name the columns that tell texts apart: --group item --group condition."
            raise sheet.error(other, cause, fix)
        same = previous and (previous.story, previous.sentence) == (place.story, place.sentence)
        if not same or (not place.sentence and _ENDS_A_SENTENCE.search(words[-1].text)):
            sentence += 1
        previous, time = place, _mean(times, rows)
        predictors = {name: _mean(values, rows) for name, values in own.items()}
        position, text = f"{place.position:.10g}", texts[rows[0]]
        frequency = frequencies[rows[0]]
        words.append(Word(place.story, sentence, position, text, time, frequency, predictors))
    return words


def _rows_by_place(
    sheet: Sheet, group: str | Sequence[str], word_column: str
) -> dict[_Place, list[int]]:
    """Each word's rows, one for each reader, with the words in reading order."""
    others = Sheet(sheet.path, [c for c in sheet.columns if c != word_column], sheet.rows, ())
    columns: Sequence[str | None] = sheet.require_all(_STORY, group) or [others.find(_STORY)]
    stories = [" ".join(cells) for cells in zip(*map(sheet.texts, columns), strict=True)]
    sentences = sheet.texts(others.find(_SENTENCE))
    positions = _positions(sheet, stories, sentences)
    # Positions may count through a story, or start again in each sentence.
    starts: dict[tuple[str, str], float] = {}
    owners = defaultdict(set)
    for story, sentence, position in zip(stories, sentences, positions, strict=True):
        starts.setdefault((story, sentence), int(sentence) if sentence.isdecimal() else len(starts))
        owners[story, position].add(sentence)
    restarts = any(len(found) > 1 for found in owners.values())
    rows: dict[_Place, list[int]] = defaultdict(list)
    for row, place in enumerate(map(_Place, stories, sentences, positions)):
        rows[place].append(row)

    def order(place: _Place) -> tuple[float, ...]:
        story = int(place.story) if place.story.isdecimal() else first_rows[place.story]
        sentence = starts[place.story, place.sentence] if restarts else 0
        return story, first_rows[place.story], sentence, place.position

    first_rows = {story: row for row, story in reversed(list(enumerate(stories)))}
    return {place: rows[place] for place in sorted(rows, key=order)}


def _positions(sheet: Sheet, stories: list[str], sentences: list[str]) -> list[float]:
    if column := sheet.find(_POSITION):
        positions = _numbers(sheet, column)
        for row, position in enumerate(positions):
            if math.isnan(position):
                raise sheet.error(row, f"the column '{column}' is empty", "Number every word.")
        return positions
    seen: Counter[tuple[str, str, str]] = Counter()
    positions = []
    for reading in zip(sheet.texts(sheet.find(_READER)), stories, sentences, strict=True):
        seen[reading] += 1
        positions.append(seen[reading])
    return positions


def _log_frequencies(
    sheet: Sheet, given: str | None, texts: list[str], first_rows: list[int]
) -> list[float]:
    column = sheet.find(_FREQUENCY, given)
    if column is None:
        log.warning(
            "the table has no frequency column, so words are counted in the table itself; "
            "counts from a large corpus (--frequency) make a stronger baseline"
        )
        counts = Counter(key(texts[row]) for row in first_rows)
        return [math.log(counts[key(text)] + 1) for text in texts]
    values = np.array(_numbers(sheet, column))
    if not (np.abs(values) > 0).any():
        raise InputError(f"the column '{column}' holds no frequencies", "Fill it.", path=sheet.path)
    if not re.search("log|lg10|zipf", key(column)) and not (values < 0).any():
        values = np.log(values + values[values > 0].min())
    # A word that a frequency list lacks is a rare one.
    return list(np.nan_to_num(values, nan=np.nanmin(values)).tolist())


def _mean(values: list[float], rows: list[int]) -> float:
    known = [values[row] for row in rows if not math.isnan(values[row])]
    return math.fsum(known) / len(known) if known else math.nan


def _numbers(sheet: Sheet, column: str) -> list[float]:
    """NaN stands for an empty cell."""
    cells = [cell.replace(" ", "").replace("−", "-") for cell in sheet.texts(column)]
    commas = [row for row, cell in enumerate(cells) if "," in cell]
    grouped = all(_THOUSANDS.fullmatch(cells[row]) for row in commas)
    if commas and grouped and not any("." in cell or cell.count(",") > 1 for cell in cells):
        cause = f"the comma in '{cells[commas[0]]}' may mark thousands or decimals"
        raise sheet.error(commas[0], cause, f"Save the column '{column}' without commas.")
    numbers = []
    for row, cell in enumerate(cells):
        try:
            missing = cell.lower() in _MISSING
            number = math.nan if missing else float(cell.replace(",", "" if grouped else "."))
        except ValueError:
            number = math.inf
        if math.isinf(number):
            cause = f"'{cell}' in the column '{column}' is no number"
            raise sheet.error(row, cause, "Write a number, or leave the cell empty.")
        numbers.append(number)
    return numbers
