"""A sentence as the numbers that the networks read, and the constants that its words may have."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.algebra import Operation
from semgraft.decoding.forest import Ints
from semgraft.graph import Span
from semgraft.parsers.am.tables import Tables, affix
from semgraft.parsers.logical.lexicon import Reading, WordClass, reading_of
from semgraft.text.tokens import token_spans

MOST_MARKS = 4
FUNCTION, ADJUNCT = 1, 2
"""The first classes and sorts. In every column, 0 is for what is absent or unknown."""


class Column(IntEnum):
    LEMMA = 0
    AFFIX = 1
    CLASS = 2
    SORT = 3
    BEFORE = 4
    """The function word just before the word."""
    AFTER = 5
    MARKS = 6
    """The first of the function words that belong to it."""


class Word(NamedTuple):
    """A word that may have a constant."""

    position: int
    span: Span
    lemmas: dict[WordClass, str]
    allowed: NDArray[np.bool_]
    """For each class of the tagger."""
    guessed: bool


class Sentence(NamedTuple):
    text: str
    tokens: Ints
    """`[tokens, columns]`."""
    words: list[Word]
    stranded: list[tuple[int, Operation]]
    """For each marker of a role that has no word to mark: its side, and that role."""


class Reader:
    def __init__(self, tables: Tables) -> None:
        self.tables, self.lexicon = tables, tables.tagger.lexicon
        self.functions = _numbers(tables.sides)
        self.lemmas = _numbers(tables.lemmas, 1 + len(self.functions))
        self.affixes = _numbers(tables.affixes)
        self.classes = {each: at for at, each in enumerate(self.lexicon.word_classes, ADJUNCT + 1)}
        self.sorts = _numbers(sorted({each.sort for each in self.classes}), ADJUNCT + 1)
        self.adjuncts = set(tables.adjuncts)
        self._class_of = [
            reading_of(constant.nodes[0]).word_class if constant.has_lemma else None
            for constant in tables.constants
        ]
        self._known: dict[str, tuple[dict[WordClass, str], NDArray[np.bool_], bool]] = {}

    def read(self, sentence: str) -> Sentence:
        tagged = self.tables.tagger.tag(sentence)
        text, spans = tagged.text, token_spans(tagged.text)
        readings = dict(zip((node.id for node in tagged.nodes), tagged.readings, strict=True))
        functions = [
            0 if at in readings else self.functions.get(word, 0)
            for at, word in enumerate(tagged.words)
        ]
        rows, words, beside = [], [], [0, *functions, 0]
        for at, word in enumerate(tagged.words):
            reading = readings.get(at)
            lemmas, allowed, guessed = self._options(word, text[slice(*spans[at])])
            if reading or (not guessed and (lemmas or word in self.tables.markers)):
                words.append(Word(at, spans[at], lemmas, allowed, guessed))
            own = [functions[at], 0, FUNCTION, FUNCTION]
            rows.append(self._describe(word, reading) if reading else own)
            rows[-1] += [beside[at], beside[at + 2]]
        stranded = []
        for side in (1, -1):
            marks: list[str] = []
            for at in range(len(rows))[::side]:
                if functions[at] and self.tables.sides[tagged.words[at]] == side:
                    marks.append(tagged.words[at])
                elif at in readings and rows[at][Column.CLASS] != ADJUNCT:
                    rows[at] += [self.functions[mark] for mark in reversed(marks)]
                    marks = []
            stranded += [(side, self.tables.roles[m]) for m in marks if m in self.tables.roles]
        width = Column.MARKS + MOST_MARKS
        tokens = np.array([(row + [0] * MOST_MARKS)[:width] for row in rows], np.int64)
        return Sentence(text, tokens.reshape(-1, width), words, stranded)

    def _describe(self, word: str, reading: Reading) -> list[int]:
        lemma, word_class = reading
        kinds = [self.classes[word_class], self.sorts[word_class.sort]]
        if lemma in self.adjuncts:
            kinds = [ADJUNCT, ADJUNCT]
        elif lemma not in self.lemmas and not word_class.constant:
            # Only a capital letter is a good guess of a class. The types decide the others.
            kinds[0] = 0
        return [self.lemmas.get(lemma, 0), self.affixes.get(affix(word, lemma), 0), *kinds]

    def _options(
        self, word: str, token: str
    ) -> tuple[dict[WordClass, str], NDArray[np.bool_], bool]:
        """A known word has the classes that it was seen in. An unknown one may have any or none."""
        if word in self._known:
            return self._known[word]
        guessed = not self.lexicon.knows(word)
        readings = self.lexicon.readings.get(word, [])
        if guessed:
            readings = self.lexicon.relatives(word) + self.lexicon.guesses(token)
        lemmas = {each.word_class: each.label for each in reversed(readings)}
        may_be_empty = guessed or self.lexicon.is_function_word(word)
        allowed = np.array([may_be_empty, *(each in lemmas for each in self._class_of)])
        allowed[self.tables.markers.get(word, [])] = True
        if not guessed:
            self._known[word] = lemmas, allowed, guessed
        return lemmas, allowed, guessed


def _numbers(names: list[str] | dict[str, int], first: int = 1) -> dict[str, int]:
    return {name: number for number, name in enumerate(names, first)}
