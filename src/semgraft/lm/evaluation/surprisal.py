"""Surprisal in bits, by token and by word."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

from semgraft.lm.data.texts import Texts
from semgraft.lm.evaluation.scoring import Scorer
from semgraft.lm.models.loading import Model, open_model
from semgraft.lm.protocol import TokenScores
from semgraft.slices.files import SliceFiles

_BITS_PER_NAT = 1 / math.log(2)
_SUMMED = ("surprisal", "structural", "lexical")

Record = dict[str, Any]


def surprisal(
    model: Model,
    data: Texts,
    *,
    tagged: SliceFiles = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Iterator[Record]:
    """Stream a record for each sentence: `id`, `text`, `oracle`, `tokens` and `words`.

    Args:
        model: A model, its folder, or the name of a causal model on the Hugging Face hub.
        data: Sentences or graphs, or one string that names a file or a split.
        tagged: Files of a tagger's slices, for a model that reads binary slices.
        format, threads, device: The data's, if not as recognised; CPU threads; a torch device.

    Example:
        >>> [word["word"] for word in next(semgraft.lm.surprisal("gpt2", ["It rained."]))["words"]]
        ['It', 'rained.']
    """
    scorer = Scorer(open_model(model, device, threads), tagged)
    for graph, cut, scores in scorer.score(data, format):
        tokens, words = _tokens(scorer.model.tokenizer.strings(cut.ids), scores), cut.words()
        word_of = [number for number, (_, span) in enumerate(words) for _ in span]
        yield {
            "id": graph.id,
            "text": graph.text,
            "oracle": scorer.oracle,
            "tokens": tokens,
            "words": [_word(text, [tokens[t] for t in span], word_of) for text, span in words],
        }


def table_rows(records: Iterable[Record], by: str) -> Iterator[Record]:
    """A row for each `word` or `token`. Positions count from 1, and 0 is no attachment."""
    for sentence, record in enumerate(records, 1):
        for position, entry in enumerate(record[f"{by}s"], 1):
            row = {"sentence": sentence, "position": position, **entry, "oracle": record["oracle"]}
            if "attached_to" in row:
                row["attached_to"] = 0 if row["attached_to"] is None else row["attached_to"] + 1
            yield row


def _tokens(strings: list[str], scores: TokenScores) -> list[Record]:
    columns = {"token": strings, "surprisal": (0.0 - scores.log_probs).tolist(), **scores.columns}
    for key in columns.keys() & _SUMMED:
        columns[key] = [nats * _BITS_PER_NAT for nats in columns[key]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _word(text: str, tokens: list[Record], word_of: list[int]) -> Record:
    """A word has the sum of its tokens' surprisals, and the structure of its first token."""
    word: Record = {"word": text} | {
        key: value for key, value in tokens[0].items() if key != "token"
    }
    word |= {key: sum(token[key] for token in tokens) for key in _SUMMED if key in word}
    if word.get("attached_to") is not None:
        word["attached_to"] = word_of[word["attached_to"]]
    return word
