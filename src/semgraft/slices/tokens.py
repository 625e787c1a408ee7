"""Cutting text into a language model's tokens, with their places in the text."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from semgraft.errors import InputError
from semgraft.graph import Span
from semgraft.nn import hub

MAX_TOKENS = 50_000

_WORD = re.compile(r"\S+")


class Tokens(Struct, frozen=True, gc=False):
    """A text as a `Tokenizer` cuts it."""

    text: str
    ids: list[int]
    spans: list[Span]
    """Where each token lies, without the space around it. A token of space alone is empty."""

    def words(self) -> list[tuple[str, range]]:
        """The text's stretches between spaces, each with its tokens. Every token is in one.

        A token of space alone goes with the next word, or with the last. Words that share a
        token are one word.
        """
        words: list[tuple[int, int, int]] = []
        token = 0
        for match in _WORD.finditer(self.text):
            first = token
            while token < len(self.ids) and self.spans[token][0] < match.end():
                token += 1
            if words and (token == first or self.spans[first - 1][1] > match.start()):
                words[-1] = (words[-1][0], match.end(), words[-1][2])
            else:
                words.append((match.start(), match.end(), first))
        if not words:
            return [(self.text, range(len(self.ids)))] if self.ids else []
        stops = [first for _, _, first in words[1:]] + [len(self.ids)]
        return [
            (self.text[start:end], range(first, stop))
            for (start, end, first), stop in zip(words, stops, strict=True)
        ]


class Tokenizer:
    """A fast Hugging Face tokenizer, from the hub or a folder."""

    def __init__(self, name: str | Path) -> None:
        self.backend: Any = hub.tokenizer(name)
        if not self.backend.is_fast:
            cause = "this tokenizer does not say where its tokens lie in the text"
            raise InputError(cause, "Use a model that has a tokenizer.json.", path=name)
        if len(self.backend) <= len(self.backend.all_special_ids):
            fix = "Save the tokenizer into the model's folder with `save_pretrained`."
            raise InputError("holds no tokenizer", fix, path=name)

    def __call__(self, text: str) -> Tokens:
        """The space around the text is no part of it."""
        cut = self.backend(
            text.strip(), add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        if len(cut["input_ids"]) > MAX_TOKENS:
            cause = f"a text is longer than the limit of {MAX_TOKENS:,} tokens"
            raise InputError(cause, "Put each sentence or paragraph on a line.", excerpt=text)
        lead = len(text) - len(text.lstrip())
        spans = [_trim(text, lead + start, lead + end) for start, end in cut["offset_mapping"]]
        return Tokens(text, cut["input_ids"], spans)

    def prefix(self, text: str) -> list[int]:
        """The tokens of a sentence's beginning, which may end in space."""
        return list(self.backend(text.lstrip(), add_special_tokens=False, verbose=False).input_ids)

    def strings(self, ids: list[int]) -> list[str]:
        """Each token as the vocabulary spells it."""
        return list(self.backend.convert_ids_to_tokens(ids))

    def decode(self, ids: list[int]) -> str:
        return str(self.backend.decode(ids, clean_up_tokenization_spaces=False))


def _trim(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())
