"""Parsers that write a form as text: reading what they wrote, and batching their decoding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.formats import logical_form_reader
from semgraft.formats.logical.alignment import align
from semgraft.graph import Graph
from semgraft.parsers.sentences import parse_in_batches, refused, too_long
from semgraft.text.tokens import is_punctuation, tidy, words

Notation = Literal["cogs", "varfree", "recogs", "term", "string"]
Settings = TypeVar("Settings", bound=Any)

MAX_TOKENS = 200
UNANCHORED = ("term", "string")
"""Kinds of data that have one notation, of the same name."""


def in_notation_of(settings: Settings, train: list[Graph]) -> Settings:
    """The settings with the `notation` of the training data, if that leaves no choice."""
    kind = train[0].kind
    if kind not in UNANCHORED:
        return settings
    if settings.notation not in (kind, type(settings)().notation):
        log.warning("the setting 'notation' is not used, as the data holds %ss", kind)
    return replace(settings, notation=kind)


def plain_words(sentence: str) -> list[str]:
    """Tokens without the closing punctuation, which people often leave out."""
    tokens = words(tidy(sentence))
    while tokens and is_punctuation(tokens[-1]):
        tokens.pop()
    return tokens


class WritingParser:
    """Has a model `write` forms for batches of similar length. A malformed form is no parse."""

    def __init__(self, learned: Notation, batch_size: int) -> None:
        self._learned, self._batch_size = learned, batch_size
        self.notation: str = learned if learned in UNANCHORED else "cogs"

    def write(self, sentences: list[str]) -> list[str]:
        raise NotImplementedError

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return parse_in_batches(sentences, _checked, self._parse, len, most=self._batch_size)

    def _parse(self, batch: list[str]) -> list[Graph]:
        return [_read(*pair, self._learned) for pair in zip(self.write(batch), batch, strict=True)]


def _checked(sentence: str) -> str | Graph:
    if refusal := too_long(sentence, MAX_TOKENS):
        return refusal
    return sentence if plain_words(sentence) else refused(sentence, "it has no word")


def _read(form: str, sentence: str, notation: Notation) -> Graph:
    try:
        graph = logical_form_reader(notation)(form, sentence)
    except InputError as error:
        reason = f"the model's output is no form: {error.cause}"
        return refused(sentence, reason).with_remarks(written=form)
    if notation in UNANCHORED:
        return graph if graph.nodes else refused(sentence, "the model wrote nothing")
    graph = graph if notation == "cogs" else align([graph])[0]
    return replace(graph, origin=replace(graph.origin, layout=""))
