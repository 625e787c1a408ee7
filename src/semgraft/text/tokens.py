"""Sentences as people type them, cut into the tokens that logical forms count, or into words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from semgraft.graph import Graph, Span

_QUOTES = "\"'“”‘’„«»"
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_APOSTROPHES = str.maketrans("’‘ʼ", "'''")
_PIECE = re.compile(r"[^ ]+")
_INNER_MARKS = ",;:?!"
_FINAL_MARKS = ".?!…"
_LONE_AT_END = tuple(f" {mark}" for mark in _FINAL_MARKS)
_LONE_AT_START = tuple(f"{mark} " for mark in _FINAL_MARKS)


def tidy(text: str) -> str:
    """Single spaces, composed accents and straight apostrophes."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text)).translate(_APOSTROPHES)
    return " ".join(text.split())


def is_punctuation(token: str) -> bool:
    return not token.isalnum() and all(unicodedata.category(c)[0] == "P" for c in token)


def is_word(token: str) -> bool:
    """Whether it has a letter or a digit, as punctuation and emoji do not."""
    return any(map(str.isalnum, token))


def token_spans(text: str) -> list[Span]:
    """Where each token of a tidy text lies.

    A text that starts or ends with a lone punctuation mark is already tokenised, and splits at
    its spaces. In any other, marks are split from their words and quotation marks dropped,
    except for a straight one that stands alone.
    """
    spans = list(map(re.Match.span, _PIECE.finditer(text)))
    if text.endswith(_LONE_AT_END) or text.startswith(_LONE_AT_START):
        return spans
    return [part for span in spans for part in _peel(text, *span)]


def words(text: str) -> list[str]:
    if text.endswith(_LONE_AT_END):
        return _PIECE.findall(text)
    return [text[start:end] for start, end in token_spans(text)]


def _peel(text: str, start: int, end: int) -> list[Span]:
    if text[start:end].isalnum() or text[start:end] == '"':
        return [(start, end)]
    marks = _INNER_MARKS + (_FINAL_MARKS if end == len(text) else "")
    # An apostrophe inside a sentence may open a clitic, as in "Emma 's cat".
    openers = _QUOTES if start == 0 else _QUOTES.replace("'", "")
    while start < end and text[start] in openers:
        start += 1
    peeled: list[Span] = []
    while end > start and text[end - 1] in marks + _QUOTES:
        end -= 1
        if text[end] in marks and (not peeled or text[end] != text[end + 1]):
            peeled.append((end, end + 1))
    return ([(start, end)] if end > start else []) + peeled[::-1]


class Words(NamedTuple):
    """A sentence cut into words: all that a tree parser is told when the tokens are given."""

    text: str
    spans: list[Span]
    forms: list[str]
    """The text of each span, except where one token holds several words (`du`: de, le)."""

    @classmethod
    def at(cls, text: str, spans: list[Span]) -> Words:
        return cls(text, spans, [text[start:end] for start, end in spans])

    @classmethod
    def at_spaces(cls, text: str) -> Words:
        return cls.at(text, [word.span() for word in re.finditer(r"\S+", text)])

    @classmethod
    def of_tree(cls, tree: Graph) -> Words:
        forms = [node.label or "_" for node in tree.nodes]
        return cls(tree.text, [node.anchors[0] for node in tree.nodes], forms)

    @classmethod
    def of_tokens(cls, tokens: Sequence[str]) -> Words:
        spans, at = [], 0
        for token in tokens:
            spans.append((at, at + len(token)))
            at += len(token) + 1
        return cls(" ".join(tokens), spans, list(tokens))
