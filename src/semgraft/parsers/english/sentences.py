"""Running text into sentences: a logistic regression decides at each stretch of white space."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from semgraft.graph import Graph
from semgraft.parsers.english.confidence import fit_logistic
from semgraft.text import boundaries
from semgraft.text.folding import fold

SENTENCES_FILE = "sentences.json"

MOST_UNITS = 250
"""A sentence ends here at the latest, so that text with no punctuation is parsed too."""
_MOST_CHARACTERS = 10_000

_CHUNK = re.compile(rf"\S{{1,{MOST_UNITS}}}")
_UNIT = re.compile(r"[A-Za-z0-9]+|\S")
_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)\b")
_RUN = re.compile(r"(.)\1+")
_PLAIN = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "…": "..."})
_PENALTY = 0.3
_LEAST_WEIGHT = 0.02
_DOUBTFUL = (-4.0, 2.0)
"""Between these log-odds of a break, a judge is asked."""

Judge = Callable[[str, list[int]], Iterable[float]]
"""For some places in a text, the log-odds that a sentence starts there."""


class Chunk(NamedTuple):
    """A run of characters with no white space in it."""

    text: str
    space: str = " "
    """The white space before it."""
    start: int = 0
    opens_paragraph: bool = False


class SentenceBreaks(Struct, frozen=True, omit_defaults=True):
    weights: dict[str, float]
    trust: float = 0.0
    """The weight of a judge's log-odds beside the regression's."""

    @classmethod
    def learn(cls, paragraphs: Iterable[Sequence[str]]) -> SentenceBreaks:
        """From paragraphs, each a list of its sentences."""
        from scipy.sparse import csr_array

        gaps = [gap for paragraph in paragraphs for gap in _labelled_gaps(paragraph)]
        if not any(ends for _, ends in gaps):
            return PLAIN_BREAKS
        counts = Counter(name for names, _ in gaps for name in names)
        number = {name: at for at, name in enumerate(n for n, c in counts.items() if c > 1)}
        rows = [[number[name] for name in names if name in number] for names, _ in gaps]
        columns, starts = [*chain(*rows)], np.cumsum([0, *map(len, rows)])
        features = csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(number)))
        weights = fit_logistic(features, np.array([ends for _, ends in gaps], float), _PENALTY)
        named = zip(number, weights.round(2).tolist(), strict=True)
        return cls({name: weight for name, weight in named if abs(weight) >= _LEAST_WEIGHT})

    def split(
        self, pieces: Iterable[str], english: bool = False, judge: Judge | None = None
    ) -> Iterator[tuple[int, str]]:
        """Where each sentence starts, and its text, with a space for each line break."""
        doubtful = _DOUBTFUL if judge and self.trust else (0, 0)
        for start, text, doubts in self._stretches(pieces, english, *doubtful):
            judged = zip(doubts, judge(text, [*doubts]), strict=True) if judge and doubts else ()
            cuts = [at for at, odds in judged if doubts[at] + self.trust * odds > 0]
            for first, end in pairwise([0, *cuts, len(text)]):
                yield start + first, text[first:end].rstrip()

    def _stretches(
        self, pieces: Iterable[str], english: bool, low: float, high: float
    ) -> Iterator[tuple[int, str, dict[int, float]]]:
        """The text between sure breaks, with the log-odds of the doubtful ones by their places."""
        words: list[str] = []
        doubts: dict[int, float] = {}
        text, start, units = "", 0, 0
        chunks = chain.from_iterable(map(_unglued, _chunks(pieces))) if english else _chunks(pieces)
        odds_of = self._odds_in_english if english else self._odds
        for chunk, following in pairwise(chain(chunks, [Chunk("")])):
            size = len(_UNIT.findall(chunk.text))
            full = units + size > MOST_UNITS or len(text) + len(chunk.space) > _MOST_CHARACTERS
            after = "" if following.opens_paragraph else following.text
            sure = not words or chunk.opens_paragraph or full
            odds = math.inf if sure else odds_of(words, chunk.text, after)
            # A long stretch ends at a likely break, lest it fill up in the middle of a sentence.
            if odds > (high if units < MOST_UNITS / 4 else 0):
                if words:
                    yield start, text, doubts
                text, start, units, doubts = chunk.text, chunk.start, size, {}
            else:
                if odds > low:
                    doubts[len(text + chunk.space)] = odds
                text, units = text + chunk.space + chunk.text, units + size
            words = [chunk.text] if odds > 0 else [*words, chunk.text]
        if words:
            yield start, text, doubts

    def _odds(self, words: list[str], right: str, after: str) -> float:
        return sum(self.weights.get(name, 0) for name in _features(words, right, after))

    def _odds_in_english(self, words: list[str], right: str, after: str) -> float:
        """The rules come first, and the regression does not see the citation marks."""
        if words[-1][-1] > "z" or not words[-1][-1].isalpha():
            left = fold(words[-1], english=True).text or words[-1]
            if (
                ruled := boundaries.ends_sentence(left, fold(right, True).text or right)
            ) is not None:
                return math.inf if ruled else -math.inf
            words = [*words[:-6], *boundaries.without_citations(" ".join(words[-6:])).split()]
        return self._odds(words, right, after)


PLAIN_BREAKS = SentenceBreaks({"bias": -1.0, **{f"end {mark}": 2.0 for mark in ".?!"}})
"""After every full stop, for a model that has seen no paragraph of two sentences."""


def paragraphs(graphs: Sequence[Graph]) -> Iterator[list[str]]:
    """A corpus's sentences as paragraphs, which `# newpar` and `# newdoc` begin.

    Where nothing marks them, a sentence that ends in a letter or digit is taken for a heading,
    unless most do.
    """
    marks = [any(map(_NEW_PARAGRAPH.match, graph.origin.comments or ())) for graph in graphs]
    bare = [graph.text[-1:].isalnum() for graph in graphs]
    if not any(marks[1:]) and 2 * sum(bare) < len(bare):
        marks = [here or before for before, here in pairwise([False, *bare])]
    starts = [at for at, mark in enumerate(marks) if mark or not at]
    for start, end in pairwise([*starts, len(graphs)]):
        yield [graph.text for graph in graphs[start:end]]


def _chunks(pieces: Iterable[str]) -> Iterator[Chunk]:
    """The same chunks, wherever the pieces were cut."""
    held, offset, space, breaks = "", 0, "", 0
    for piece, is_last in chain(((piece, False) for piece in pieces), [("", True)]):
        held, done = held + piece, 0
        # The last chunk may go on in the next piece, and so may a carriage return.
        rest = len(held) - held.endswith("\r")
        for match in _CHUNK.finditer(held):
            if match.end() == len(held) and not is_last:
                rest = match.start()
                break
            gap = held[done : match.start()]
            if gap != " ":
                breaks += len(_LINE_BREAK.findall(gap))
            yield Chunk(match[0], space + _as_spaces(gap), offset + match.start(), breaks > 1)
            done, space, breaks = match.end(), "", 0
        gap = held[done:rest]
        breaks += len(_LINE_BREAK.findall(gap))
        space = (space + _as_spaces(gap))[: _MOST_CHARACTERS + 1]
        held, offset = held[max(rest, done) :], offset + max(rest, done)


def _unglued(chunk: Chunk) -> Iterator[Chunk]:
    """A chunk's parts, if a sentence may start inside it."""
    folded = None if chunk.text.isalpha() else fold(chunk.text, english=True)
    cuts = [folded.starts[at] for at in boundaries.sentence_starts(folded.text)] if folded else []
    yield chunk._replace(text=chunk.text[: cuts[0]]) if cuts else chunk
    for start, end in pairwise([*cuts, len(chunk.text)]):
        yield Chunk(chunk.text[start:end], "", chunk.start + start)


def _as_spaces(gap: str) -> str:
    return gap if gap == " " else _LINE_BREAK.sub(lambda found: " " * len(found[0]), gap)


def _labelled_gaps(paragraph: Sequence[str]) -> Iterator[tuple[list[str], bool]]:
    marked = [(word, at == 0) for text in paragraph for at, word in enumerate(_CHUNK.findall(text))]
    words: list[str] = []
    for (word, starts), (after, _) in pairwise([*marked, ("", False)]):
        if words:
            yield _features(words, word, after), starts
        words = [word] if starts else [*words, word]


def _features(words: list[str], right: str, after: str) -> list[str]:
    """Of the gap between a sentence's `words` so far and the two chunks that follow."""
    first, first_shape = _look(words[0])
    before, before_shape = _look(words[-2]) if len(words) > 1 else ("", "")
    left, left_shape = _look(words[-1])
    right, right_shape = _look(right)
    after, after_shape = _look(after)
    end, opening, size = left_shape[-2:], right_shape[:2], len(words).bit_length()
    return [
        "bias",
        f"end {end[-1]}",
        f"left {left}",
        f"right {right}",
        f"ends {left_shape[-3:]} {opening[0]}",
        f"shapes {left_shape} {right_shape}",
        f"left,shape {left} {opening}",
        f"end,right {end[-1]} {right} {opening}",
        f"right,case {right} {opening} {end[-1].isalnum()}",
        f"suffix {left[-3:]} {opening[0]}",
        f"short {min(len(left), 5)} {left_shape}",
        f"words {left} {right}",
        f"before {before} {end} {opening[0]}",
        f"after {after} {end[-1]} {opening[0]}",
        f"next {right} {after}",
        f"wide {before_shape[-2:]} {end} {opening} {after_shape[:2]}",
        f"size {size} {end[-1]} {opening[0]}",
        f"first {first} {min(size, 3)} {end[-1]} {opening[0]}",
        f"opened {first_shape[:2]} {end} {opening[0]}",
    ]


@lru_cache(30_000)
def _look(chunk: str) -> tuple[str, str]:
    """In small letters, and as a shape: `Mr.` is `Aa.`"""
    plain = (fold(chunk).text or chunk).translate(_PLAIN).encode(errors="replace").decode()
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in plain
    )
    return plain.lower(), _RUN.sub(lambda run: run[0][: 1 + (run[1] == ".")], "".join(kinds))
