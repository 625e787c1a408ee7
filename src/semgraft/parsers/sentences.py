"""Handing sentences to a parser: their limit, refusals, and batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from semgraft.graph import Graph, Remarks
from semgraft.nn.batching import in_batches
from semgraft.text.tokens import tidy, token_spans

MAX_TOKENS = 600

Item = TypeVar("Item")


def refused(sentence: str, reason: str) -> Graph:
    return Graph(tidy(sentence), remarks=Remarks(refused=reason))


def too_long(sentence: str, limit: int = MAX_TOKENS) -> Graph | None:
    """The refusal of a sentence past the limit."""
    if len(sentence) > limit and (count := len(token_spans(tidy(sentence)))) > limit:
        return refused(sentence, f"it has {count:,} tokens, past the limit of {limit}; split it")
    return None


def as_sentences(sentences: Iterable[str]) -> Sequence[str]:
    """Plain strings from a list, a generator or an array. One string is one sentence."""
    found = [sentences] if isinstance(sentences, str) else list(sentences)
    for sentence in found:
        if not isinstance(sentence, str):
            raise TypeError(f"a sentence is a string, not {sentence!r:.60}")
    return [*map(str, found)]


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
