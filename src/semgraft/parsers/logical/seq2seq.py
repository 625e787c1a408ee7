"""Parsers that write a form as text: reading what they wrote, and batching their decoding."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats import logical_form_reader
from semgraft.formats.logical.alignment import align
from semgraft.graph import Graph
from semgraft.parsers.protocols import parse_in_batches, refused, too_long
from semgraft.text.tokens import is_punctuation, tidy, words

Notation = Literal["cogs", "varfree", "recogs"]


def plain_words(sentence: str) -> list[str]:
    """Tokens without the closing punctuation, which people often leave out."""
    tokens = words(tidy(sentence))
    while tokens and is_punctuation(tokens[-1]):
        tokens.pop()
    return tokens


def parse_by_writing(
    sentences: Sequence[str],
    write: Callable[[list[str]], list[str]],
    notation: Notation,
    batch_size: int,
    limit: int,
) -> list[Graph]:
    """Have a model `write` forms for batches of similar length. A malformed form is no parse."""

    def prepare(sentence: str) -> str | Graph:
        refusal = too_long(sentence, limit)
        return refusal or (
            sentence if plain_words(sentence) else refused(sentence, "it has no word")
        )

    def parse(batch: list[str]) -> list[Graph]:
        return [_read(*pair, notation) for pair in zip(write(batch), batch, strict=True)]

    return parse_in_batches(sentences, prepare, parse, len, most=batch_size)


def _read(form: str, sentence: str, notation: Notation) -> Graph:
    try:
        graph = logical_form_reader(notation)(form, sentence)
    except InputError as error:
        reason = f"the model's output is no form: {error.cause}"
        return refused(sentence, reason).with_remarks(written=form)
    graph = graph if notation == "cogs" else align([graph])[0]
    return replace(graph, origin=replace(graph.origin, layout=""))
