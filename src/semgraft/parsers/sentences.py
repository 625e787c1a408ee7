"""Handing sentences to a parser: their limit, refusals, and batches."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from semgraft.errors import InputError
from semgraft.graph import Graph, Remarks
from semgraft.nn.batching import in_batches
from semgraft.text.tokens import tidy, token_spans

MAX_TOKENS = 600

_NAME_OF_TEXT = re.compile(r"\S{1,999}\.(txt|text|md|csv|tsv|conllu|gz)", re.IGNORECASE)
_ANY_NAME = re.compile(r".{0,999}[./\\][\w-]+")

Item = TypeVar("Item")


def refused(sentence: str, reason: str) -> Graph:
    return Graph(tidy(sentence), remarks=Remarks(refused=reason))


def too_long(sentence: str, limit: int = MAX_TOKENS) -> Graph | None:
    """The refusal of a sentence past the limit."""
    if len(sentence) > limit and (count := len(token_spans(tidy(sentence)))) > limit:
        return refused(sentence, f"it has {count:,} tokens, past the limit of {limit}; split it")
    return None


def as_sentences(sentences: Iterable[str]) -> Sequence[str]:
    return [*each_sentence(sentences)]


def each_sentence(sentences: Iterable[str]) -> Iterator[str]:
    """Plain strings from a list, a generator or an array. One string is one sentence."""
    if isinstance(sentences, str):
        refuse_file_name(sentences)
        sentences = [sentences]
    # Going through a data frame or a mapping would give its keys.
    has_keys = isinstance(sentences, Mapping) or hasattr(sentences, "columns")
    if has_keys or isinstance(sentences, bytes) or not isinstance(sentences, Iterable):
        fix = "Give strings, such as one column of a table; for a file, call parse_file()."
        raise InputError(f"this {type(sentences).__name__} holds no sentences", fix)
    return map(_plain, sentences)


def _plain(sentence: object) -> str:
    if not isinstance(sentence, str):
        raise InputError(f"a sentence is a string, not {sentence!r:.60}", "Leave it out.")
    return str(sentence)


def refuse_file_name(text: str) -> None:
    """Nobody wants the parse of a file's name."""
    if _NAME_OF_TEXT.fullmatch(text) or (_ANY_NAME.fullmatch(text) and os.path.isfile(text)):  # noqa: PTH113
        fix = "To read that file, give --file; in Python, parse_file() or parse_document(Path())."
        raise InputError(f"'{text}' is a file's name, not text", fix)


def parse_in_batches(
    sentences: Sequence[str],
    prepare: Callable[[str], Item | Graph],
    parse: Callable[[list[Item]], Iterable[Graph]],
    size: Callable[[Item], float],
    **limits: float,
) -> list[Graph]:
    """`prepare` gives each sentence's input or its refusal. The limits are `in_batches`'s."""
    prepared = [*map(prepare, as_sentences(sentences))]
    inputs = [each for each in prepared if not isinstance(each, Graph)]
    parsed = iter(in_batches(inputs, parse, size, **limits))
    return [each if isinstance(each, Graph) else next(parsed) for each in prepared]
