"""Taking out of a text what does not change its meaning, and finding the way back."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from semgraft.graph import Span
from semgraft.text.tokens import Words

_JOINERS = "\u200c\u200d"
"""Invisible, but part of the spelling of Persian, of India's languages and of emoji."""
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb]"
)
_NEXT_WORDS = re.compile(r"(?<=\s)\S+\Z")
_PLAIN_MARKS = str.maketrans("’‘‛ʼ´“”„‟\u2010\u2011", "'''''\"\"\"\"--")
_STYLED = re.compile("[\ufb00-\ufb06\uff01-\uff5e\u017f\U0001d400-\U0001d7ff]")
"""Ligatures, wide letters, the long s, and the bold and italic letters of mathematics."""


class Folded(NamedTuple):
    original: str
    text: str
    starts: Sequence[int]
    """Where each character of `text` came from."""
    ends: Sequence[int]

    @classmethod
    def plain(cls, text: str) -> Folded:
        return cls(text, text, range(len(text)), range(1, len(text) + 1))

    def whole_characters(self, words: Words) -> Words:
        """Join again the words that were cut inside one typed character, such as a ligature."""
        if self.text == self.original:
            return words
        spans: list[Span] = []
        for start, end in words.spans:
            inside = spans and self.starts[start] < self.ends[spans[-1][1] - 1]
            spans.append((spans.pop()[0] if inside else start, end))
        return words if spans == words.spans else Words.at(self.text, spans)

    def covering(self, words: Sequence[Span]) -> list[Span]:
        """The places of a text's words, widened to take in the invisible characters between."""
        spans = [*map(self.place, words)]
        for at, (start, end) in enumerate(spans):
            before = self.original[spans[at - 1][1] if at else 0 : start]
            after = self.original[end : spans[at + 1][0] if at + 1 < len(spans) else None]
            # What touches the next word alone is left to that word.
            own = _NEXT_WORDS.sub("", after) if at + 1 < len(spans) else after
            spans[at] = start - len(before.lstrip()), end + len(own.rstrip())
        return spans

    def place(self, span: Span) -> Span:
        """Where a stretch of the folded text lies in the original."""
        start = self.starts[span[0]] if span[0] < len(self.text) else len(self.original)
        return start, self.ends[span[1] - 1] if span[0] < span[1] else start


def fold(text: str, english: bool = False) -> Folded:
    """Compose accents and drop invisible characters; in English, make marks and letters plain.

    Example:
        >>> folded = fold("It’s ﬁne\\u200b.", english=True)
        >>> folded.text, folded.place((5, 9))
        ("It's fine.", (5, 8))
    """
    if text.isascii():
        return Folded.plain(text)
    clusters: list[tuple[str, int, int]] = []
    for at, character in enumerate(text):
        if english and character in _JOINERS and not _joins_symbols(text, at):
            continue
        if not (plain := _plain(character, english)):
            continue
        if clusters and unicodedata.combining(character) and len(clusters[-1][0]) < 30:
            before, start, _ = clusters.pop()
            clusters.append((unicodedata.normalize("NFC", before + plain), start, at + 1))
        else:
            clusters.append((plain, at, at + 1))
    starts = [start for plain, start, _ in clusters for _ in plain]
    ends = [end for plain, _, end in clusters for _ in plain]
    return Folded(text, "".join(plain for plain, _, _ in clusters), starts, ends)


@lru_cache(10_000)
def _plain(character: str, english: bool) -> str:
    if _INVISIBLE.match(character):
        return ""
    if english and _STYLED.match(character):
        return unicodedata.normalize("NFKC", character)
    return unicodedata.normalize("NFC", character.translate(_PLAIN_MARKS if english else {}))


def _joins_symbols(text: str, at: int) -> bool:
    sides = text[max(0, at - 1) : at] + text[at + 1 : at + 2]
    return len(sides) == 2 and all(side > "\u2100" for side in sides)
