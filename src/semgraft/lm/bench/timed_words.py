"""Words with their reading times and frequencies, in the order in which they were read."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from semgraft.datasets import naturalstories
from semgraft.errors import InputError, log
from semgraft.io.sheets import Role, Sheet, Table, read_sheet
from semgraft.io.table_reader import key
from semgraft.lm.bench.layout import ENDS_A_SENTENCE, MISSING, NONE, STORY, Layout, without
from semgraft.store.settings import several

NAMED = "naturalstories"

_WORD = Role("the word", "--column", ("word", "token ialabel", "text"))
_TIME = Role("the reading time", "--time", ("time rt readingtime meanrt meanitemrt rtms timems",))
_FREQUENCY = Role(
    "the frequency", "--frequency", ("logfrequency logfreq zipf", "frequency freq count")
)
_PREDICTOR = Role("a predictor", "--predictor", ())
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_RAREST_ZIPF = 1.0
_ZIPF_OF_PROSE = 4.5
"""The mean of running text lies well above this in its own language."""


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
    rows: list[int]


class Study(NamedTuple):
    sheet: Sheet
    words: list[Word]
    times: list[float]
    """Each row's, or NaN if it has none or was trimmed."""
    trimmed: list[int]
    """How many of each row's times were impossible."""
    frequencies: str
    """Their source."""


def is_named(data: object) -> bool:
    return isinstance(data, str) and data == NAMED and not Path(data).is_file()


def read_study(
    data: Table,
    column: str | None = None,
    time: str | Sequence[str] = (),
    group: str | Sequence[str] = (),
    subject: str | None = None,
    position: str | None = None,
    frequency: str | None = None,
    language: str = "en",
    predictors: str | Sequence[str] = (),
    kept: tuple[float, float] = (100, 3000),
) -> Study:
    expected = [*_WORD.keys, *_TIME.keys, column or "", *several(time)]
    sheet = read_sheet(naturalstories.words() if is_named(data) else data, expected)
    word = sheet.require(_WORD, column)
    timed = sheet.require_all(_TIME, time) or [sheet.require(_TIME)]
    own = {name: _numbers(sheet, name) for name in sheet.require_all(_PREDICTOR, predictors)}
    counts, texts = sheet.find(_FREQUENCY, frequency), sheet.texts(word)
    times, trimmed = _trimmed(sheet, timed, *kept)
    labels, whole = without(sheet, [word, *timed, counts or ""]), several(group) == [NONE]
    stories = [] if whole else sheet.require_all(STORY, group or labels.find(STORY) or ())
    layout = Layout(labels, texts, stories, subject, position)
    if not (stories or whole):
        layout.check_one_text()
    places = [(story, place) for story, text in layout.texts().items() for place in text]
    frequencies = _log_counts(sheet, counts) if counts else _zipf_values(texts, language)
    words: list[Word] = []
    previous, sentence = None, 0
    for story, (label, number, rows) in places:
        if previous != (story, label) or (not label and ENDS_A_SENTENCE.search(words[-1].text)):
            sentence += 1
        previous, mean = (story, label), _mean(times[row] for row in rows)
        values = {name: _mean(numbers[row] for row in rows) for name, numbers in own.items()}
        facts = texts[rows[0]], mean, frequencies[rows[0]], values
        words.append(Word(story, sentence, f"{number:.10g}", *facts, rows))
    source = f"the column '{counts}'" if counts else f"wordfreq ({language})"
    return Study(sheet, words, times, trimmed, source)


def _trimmed(
    sheet: Sheet, columns: list[str], shortest: float, longest: float
) -> tuple[list[float], list[int]]:
    """Each row's time, and how many of its own were impossible. One of zero is a skipped word."""
    times = np.array([_numbers(sheet, column) for column in columns]).T
    wild = (times > 0) & ((times < shortest) | (times > longest))
    count, total = int(wild.sum()), int((times > 0).sum())
    found = f"{count:,} of {total:,} times lie outside {shortest:g} to {longest:g} ms"
    if count > total / 2:
        fix = "If they are in another unit, or for long regions, give --min-time and --max-time."
        raise InputError(found, fix, path=sheet.path)
    if count:
        log.warning("%s, and are trimmed; --min-time and --max-time set the limits", found)
    kept = np.where((times > 0) & ~wild, times, np.nan)
    return [*map(_mean, kept.tolist())], wild.sum(1).tolist()


def _log_counts(sheet: Sheet, column: str) -> list[float]:
    values = np.array(_numbers(sheet, column))
    if not (np.abs(values) > 0).any():
        raise InputError(f"the column '{column}' holds no frequencies", "Fill it.", path=sheet.path)
    if not re.search("log|lg10|zipf", key(column)) and not (values < 0).any():
        values = np.log(values + values[values > 0].min())
    # A word that a frequency list lacks is a rare one.
    return list(np.nan_to_num(values, nan=np.nanmin(values)).tolist())


def _zipf_values(texts: list[str], language: str) -> list[float]:
    """From wordfreq's corpora. Counts in the table itself would let surprisal stand in for them."""
    import wordfreq

    known = sorted(wordfreq.available_languages())
    fix = f"Give a column of counts with --frequency, or a --language of: {', '.join(known)}."
    if language not in known:
        raise InputError(f"there are no word frequencies for the language '{language}'", fix)
    try:
        zipf = {text: wordfreq.zipf_frequency(text, language) for text in {*texts}}
    except ImportError as error:  # Chinese, Japanese and Korean need a word segmenter.
        raise InputError(f"frequencies for '{language}' need {error.name}", fix) from None
    words = [text for text in texts if key(text)] or texts
    if fmean(zipf[word] for word in words) < _ZIPF_OF_PROSE:

        def fit(code: str) -> float:
            shares = wordfreq.get_frequency_dict(code, "small")
            return fmean(math.log10(shares.get(key(word), 1e-7)) for word in words[:500])

        best = max(known, key=fit)
        if fit(best) > fit(language) + 0.5 or fmean(zipf[word] == 0 for word in words) > 0.5:
            like = f", but look like '{best}'" if fit(best) > fit(language) + 1 else ""
            raise InputError(f"the words are not those of the language '{language}'{like}", fix)
    return [max(zipf[text], _RAREST_ZIPF) for text in texts]


def _mean(values: Iterable[float]) -> float:
    return fmean([value for value in values if not math.isnan(value)] or [math.nan])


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
            missing = cell.lower() in (*MISSING, "none")
            number = math.nan if missing else float(cell.replace(",", "" if grouped else "."))
        except ValueError:
            number = math.inf
        if math.isinf(number):
            cause = f"'{cell}' in the column '{column}' is no number"
            raise sheet.error(row, cause, "Write a number, or leave the cell empty.")
        numbers.append(number)
    return numbers
