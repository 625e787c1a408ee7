"""Raw text into words: where a segmenter marks their starts, or into units by a fixed rule."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from semgraft.graph import Span
from semgraft.parsers.english.stages import Array
from semgraft.text.tokens import Words

_CODES = 1021
"""Code points share embeddings modulo this prime, so none is unknown."""
_CLASSES = ("Lu", "Ll", "L", "M", "N", "P", "S", "Z", "C")
FEATURES = _CODES + len(_CLASSES)

_GAP = " " * 10
"""As far as the segmenter sees, so that texts laid end to end do not see one another."""
_JOINER = "\u200d"
_ASCII_UNIT = re.compile(r"[A-Za-z0-9]+|\S")


def cut(text: str, starts: Sequence[bool]) -> Words:
    """Words end at spaces, and before each marked character that can begin one."""
    spans: list[Span] = []
    for run in re.finditer(r"\S+", text):
        start, end = run.span()
        if any(starts[start + 1 : end]):
            for at in range(start + 1, end):
                if starts[at] and not _clings(text, at):
                    spans.append((start, at))
                    start = at
        spans.append((start, end))
    return Words.at(text, spans)


def units(text: str) -> Words:
    """Runs of letters and digits, and every other character alone. Anchors are made of these."""
    if text.isascii():
        return Words.at(text, [unit.span() for unit in _ASCII_UNIT.finditer(text)])
    runs = [*map(_is_in_run, text)]
    return cut(text, [not (here and runs[at - 1]) for at, here in enumerate(runs)])


def laid_out(texts: Sequence[str]) -> tuple[Array, list[slice]]:
    """The segmenter's input for the texts end to end, and where each text lies in it."""
    places, start = [], len(_GAP)
    for text in texts:
        places.append(slice(start, start + len(text)))
        start += len(text) + len(_GAP)
    codes = np.fromiter(map(ord, _GAP.join(["", *texts, ""])), np.int64)
    distinct, which = np.unique(codes, return_inverse=True)
    return np.array([_features(chr(code)) for code in distinct.tolist()], np.int64)[which], places


@lru_cache(10_000)
def _is_in_run(character: str) -> bool:
    wide = unicodedata.east_asian_width(character) == "W"
    return unicodedata.category(character)[0] in "LMN" and not wide


def _clings(text: str, at: int) -> bool:
    """Accents, skin tones and joined emoji stay with the character before them."""
    mark = unicodedata.category(text[at])[0] == "M" or "\U0001f3fb" <= text[at] <= "\U0001f3ff"
    return mark or _JOINER in text[at - 1 : at + 1]


@lru_cache(10_000)
def _features(character: str) -> tuple[int, int]:
    plain = {"’": "'", "“": '"', "”": '"'}.get(character, " " if character.isspace() else character)
    category = unicodedata.category(plain)
    kind = next(at for at, prefix in enumerate(_CLASSES) if category.startswith(prefix))
    return ord(plain.lower()[0]) % _CODES, _CODES + kind
