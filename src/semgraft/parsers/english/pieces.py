"""Words as the encoder reads them: word pieces, whatever the sentence's length."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import Struct
from tokenizers import Tokenizer

from semgraft.parsers.english.characters import units
from semgraft.parsers.english.stages import Array, stacked
from semgraft.text.tokens import Words

TOKENIZER_FILE = "tokenizer.json"

_CASES = 5
SHAPES = 1 + 4 * _CASES
"""A word's case, and whether it touches the next word and the one before. 0 is no word."""

_MOST_PIECES = 8
"""A longer word, an address for one, is shown by the pieces at its two ends."""
_MOST_UNITS = 16
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")

Item = TypeVar("Item")
Piece = tuple[int, int]
"""Its number in the vocabulary, and its word's shape."""


class Reading(Struct, frozen=True):
    positions: int
    """How many pieces the encoder takes at once."""
    spacing: bool
    """Whether words are told that they touch their neighbours."""
    by_units: bool
    """Whether each word is read as its units, so that trees and graphs share one reading."""


class Inputs(NamedTuple):
    pieces: Array
    """`[windows, length]`, -1 in the padding."""
    shapes: Array
    places: Array
    """`[sentences, pieces]`: where each piece lies among the windows, laid end to end."""
    pooling: Array
    """`[sentences, words, pieces]`: a word's state is the mean of its pieces'."""

    @property
    def present(self) -> Array:
        return np.asarray(self.pooling.any(2))


class Reader:
    def __init__(self, tokenizer: Tokenizer, reading: Reading) -> None:
        self.tokenizer, self.reading = tokenizer, reading
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        framed = tokenizer.encode("a")
        inner = [at for at, owner in enumerate(framed.sequence_ids) if owner is not None]
        specials = [(piece, 0) for piece in framed.ids]
        self._before, self._after = specials[: inner[0]], specials[inner[-1] + 1 :]
        self._blank = framed.ids[0]
        self.window = reading.positions - len(self._before) - len(self._after)
        self._word = lru_cache(30_000)(self._read_word)

    def pieces(self, words: Words) -> list[list[Piece]]:
        spans, touching = words.spans, [False] * (len(words.forms) + 1)
        if self.reading.spacing:
            touching[1:-1] = [spans[at - 1][1] == spans[at][0] for at in range(1, len(spans))]
        return [*map(self._word, words.forms, touching, touching[1:])]

    def length(self, words: Words) -> int:
        return sum(map(len, self.pieces(words)))

    def inputs(self, sentences: Sequence[Words]) -> Inputs:
        cut = [*map(self.pieces, sentences)]
        flat = [[piece for word in words for piece in word] for words in cut]
        longest = max(map(len, flat))
        length = len(self._before) + min(longest, self.window) + len(self._after)
        rows: list[list[Piece]] = []
        places = np.zeros((len(cut), longest), np.int64)
        for own, pieces in zip(places, flat, strict=True):
            starts, place = _windows(len(pieces), self.window, length)
            own[: len(pieces)] = place + (len(rows) * length + len(self._before))
            rows += [[*self._before, *pieces[at : at + self.window], *self._after] for at in starts]
        sizes = stacked([[*map(len, words)] for words in cut], 0)[..., None]
        ends, order = sizes.cumsum(1), np.arange(longest)
        pooling = ((ends - sizes <= order) & (order < ends)) / sizes.clip(1).astype(np.float32)
        table = stacked(rows, -1, 2)
        return Inputs(table[..., 0].copy(), table[..., 1].clip(0), places, pooling)

    def _read_word(self, form: str, joins_previous: bool, joins_next: bool) -> list[Piece]:
        parts = [form]
        if self.reading.by_units:
            parts = _ends(units(form.translate(_PLAIN_QUOTES)).forms, _MOST_UNITS) or parts
        pieces = []
        for at, part in enumerate(parts):
            touches = (joins_next or at < len(parts) - 1) + 2 * (joins_previous or at > 0)
            # An argument that was not UTF-8 holds halves of characters, which tokenizers refuse.
            text = f" {part}".encode(errors="replace").decode()
            ids = self.tokenizer.encode(text, add_special_tokens=False).ids or [self._blank]
            shape = 1 + _case(part) + _CASES * touches
            pieces += [(piece, shape) for piece in _ends(ids, _MOST_PIECES)]
        return pieces


def windows(length: int, window: int) -> tuple[Array, Array]:
    """Where the half-overlapping windows start, and which has each piece nearest its middle."""
    last = max(0, length - window)
    starts = np.array([*range(0, last, max(1, window // 2)), last])
    return starts, np.abs(np.arange(length)[:, None] - starts - (window - 1) / 2).argmin(1)


@lru_cache(1000)
def _windows(pieces: int, window: int, row_length: int) -> tuple[list[int], Array]:
    starts, chosen = windows(pieces, window)
    return starts.tolist(), chosen * row_length + np.arange(pieces) - starts[chosen]


def _ends(items: list[Item], most: int) -> list[Item]:
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]


def _case(form: str) -> int:
    if form.islower():
        return 0
    if form.istitle():
        return 1
    return 2 if form.isupper() else 3 if form != form.lower() else 4
