"""Surprisal in bits, by token and by word."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from semgraft.lm.model import LanguageModel, Model, load
from semgraft.lm.scoring import Scored, Scorer
from semgraft.lm.texts import Texts
from semgraft.nn.devices import use_device
from semgraft.slices.bits import name_of

_BITS_PER_NAT = 1 / math.log(2)
_SUMMED = ("surprisal", "structural", "lexical")

Record = dict[str, Any]


def surprisal(
    model: Model,
    data: Texts,
    *,
    tagged: Sequence[str | Path] = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Iterator[Record]:
    """Stream a record for each sentence: `id`, `text`, `oracle`, `tokens` and `words`.

    `data` is a list of sentences or graphs, or one string that names a file or a split.
    """
    use_device(device, threads)
    scorer = Scorer(load(model, device), tagged)
    for scored in scorer.score(data, format):
        tokens, words = _tokens(scorer.model, scored), scored.tokens.words()
        word_of = [number for number, (_, span) in enumerate(words) for _ in span]
        yield {
            "id": scored.graph.id,
            "text": scored.graph.text,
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


def _tokens(model: LanguageModel, scored: Scored) -> list[Record]:
    strings = model.backbone.tokenizer.strings(scored.tokens.ids)
    bits = (0.0 - scored.log_probs * _BITS_PER_NAT).tolist()
    tokens: list[Record] = [
        {"token": s, "surprisal": b} for s, b in zip(strings, bits, strict=True)
    ]
    for at, token in enumerate(tokens):
        if scored.predicted is not None:
            token["slice_before"] = name_of(int(scored.predicted[at]))
        if structure := scored.structure:
            token["structural"] = float(structure.structural[at]) * _BITS_PER_NAT
            token["lexical"] = token["surprisal"] - token["structural"]
            token["slice_before"] = model.slice_name(int(structure.prior[at].argmax()))
            token["slice_after"] = model.slice_name(int(structure.posterior[at].argmax()))
            token["attached_to"], token["relation"] = structure.attachments[at] or (None, "none")
    return tokens


def _word(text: str, tokens: list[Record], word_of: list[int]) -> Record:
    """A word has the sum of its tokens' surprisals, and the structure of its first token."""
    word: Record = {"word": text} | {
        key: value for key, value in tokens[0].items() if key != "token"
    }
    word |= {key: sum(token[key] for token in tokens) for key in _SUMMED if key in word}
    if word.get("attached_to") is not None:
        word["attached_to"] = word_of[word["attached_to"]]
    return word
