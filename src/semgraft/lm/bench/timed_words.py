"""Words with their reading times and frequencies, in the order in which they were read."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    rows: list[int]
    """One for each reader."""


def is_named(data: object) -> bool:
    return isinstance(data, str) and data == NAMED and not Path(data).is_file()


class Study:
    """A table of reading times. Each method reads one side of it, or says what is wrong there."""

    def __init__(
        self,
        data: Table,
        column: str | None = None,
        time: str | Sequence[str] = (),
        frequency: str | None = None,
    ) -> None:
        expected = [*_WORD.keys, *_TIME.keys, column or "", *several(time)]
        table = naturalstories.words() if is_named(data) else data
        self.sheet = sheet = read_sheet(table, expected)
        word, self.counts = sheet.require(_WORD, column), sheet.find(_FREQUENCY, frequency)
        self._timed = sheet.require_all(_TIME, time) or [sheet.require(_TIME)]
        self._texts = sheet.texts(word)
        self._labels = without(sheet, [word, *self._timed, self.counts or ""])

    def words(
        self,
        group: str | Sequence[str] = (),
        subject: str | None = None,
        position: str | None = None,
    ) -> list[Word]:
        whole, labels = several(group) == [NONE], self._labels
        stories = [] if whole else self.sheet.require_all(STORY, group or labels.find(STORY) or ())
        layout = Layout(labels, self._texts, stories, subject, position)
        if not (stories or whole):
            layout.check_one_text()
        words: list[Word] = []
        sentence = 0
        for story, places in layout.texts().items():
            previous = None
            for label, number, rows in places:
                if previous != label or (not label and ENDS_A_SENTENCE.search(words[-1].text)):
                    previous, sentence = label, sentence + 1
                words.append(Word(story, sentence, f"{number:.10g}", self._texts[rows[0]], rows))
        return words

    def times(self, shortest: float = 100, longest: float = 3000) -> tuple[list[float], list[int]]:
        """Each row's time or NaN, and how many of its own were trimmed. Zero is a skipped word."""
        times = np.array([_numbers(self.sheet, column) for column in self._timed]).T
        wild = (times > 0) & ((times < shortest) | (times > longest))
        count, total = int(wild.sum()), int((times > 0).sum())
        found = f"{count:,} of {total:,} times lie outside {shortest:g} to {longest:g} ms"
        if count > total / 2:
            fix = "For another unit, or for long regions, give --min-time and --max-time."
            raise InputError(found, fix, path=self.sheet.path)
        if count:
            log.warning("%s, and are trimmed; --min-time and --max-time set the limits", found)
        kept = np.where((times > 0) & ~wild, times, np.nan)
        return [*map(_mean, kept.tolist())], wild.sum(1).tolist()

    def log_frequencies(self, language: str = "en") -> NDArray[np.float64]:
        """Each row's: from the column of `counts`, or else from wordfreq."""
        if self.counts:
            return _log_counts(self.sheet, self.counts)
        return np.array(_zipf_values(self._texts, language))

    def predictor_columns(self, names: str | Sequence[str]) -> dict[str, list[float]]:
        found = {n: _numbers(self.sheet, n) for n in self.sheet.require_all(_PREDICTOR, names)}
        if empty := [name for name, own in found.items() if np.isnan(own).all()]:
            raise InputError(f"the column '{empty[0]}' holds no numbers", "Choose another.")
        return found


def means(words: Sequence[Word], values: Sequence[float]) -> NDArray[np.float64]:
    """Each word's mean over its readers' rows. NaN if none has a value."""
    return np.array([_mean(values[row] for row in word.rows) for word in words])


def _log_counts(sheet: Sheet, column: str) -> NDArray[np.float64]:
    values = np.array(_numbers(sheet, column))
    if not (np.abs(values) > 0).any():
        raise InputError(f"the column '{column}' holds no frequencies", "Fill it.", path=sheet.path)
    if not re.search("log|lg10|zipf", key(column)) and not (values < 0).any():
        values = np.log(values + values[values > 0].min())
    # A word that a frequency list lacks is a rare one.
    return np.where(np.isnan(values), np.nanmin(values), values)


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
