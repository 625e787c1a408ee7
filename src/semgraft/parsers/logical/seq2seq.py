"""Parsers that write a form as text: reading what they wrote, and batching their decoding."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats import logical_form_reader
from semgraft.formats.logical.alignment import align
from semgraft.graph import Graph
from semgraft.parsers.protocols import as_sentences, refused, too_long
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
    sentences = as_sentences(sentences)
    graphs = {
        at: refusal
        for at, sentence in enumerate(sentences)
        if (refusal := too_long(sentence, limit) or _wordless(sentence))
    }
    order = sorted(set(range(len(sentences))) - graphs.keys(), key=lambda at: len(sentences[at]))
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        for at, form in zip(batch, write([sentences[at] for at in batch]), strict=True):
            graphs[at] = _read(form, sentences[at], notation)
    return [graphs[at] for at in range(len(sentences))]


def _wordless(sentence: str) -> Graph | None:
    return None if plain_words(sentence) else refused(sentence, "it has no word")


def _read(form: str, sentence: str, notation: Notation) -> Graph:
    try:
        graph = logical_form_reader(notation)(form, sentence)
    except InputError as error:
        reason = f"the model's output is no form: {error.cause}"
        return refused(sentence, reason).with_meta(written=form)
    graph = graph if notation == "cogs" else align([graph])[0]
    return replace(graph, meta=tuple(pair for pair in graph.meta if pair[0] != "layout"))
