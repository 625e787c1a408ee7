"""Surprisal in bits: of sentences by token and by word, and of a table by row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from semgraft import datasets, formats
from semgraft.errors import InputError, log
from semgraft.formats import profiles
from semgraft.graph import Graph
from semgraft.io.text import Source, open_text
from semgraft.lm import texts
from semgraft.lm.bench import outputs, stimuli
from semgraft.lm.bench.measuring import BITS_PER_NAT, Meter, overturned_by
from semgraft.lm.bench.options import Precision
from semgraft.lm.bench.sheets import Frame, Record, Table, find_header, read_sheet, starts_as_json
from semgraft.lm.evaluation.scoring import Scored, Scorer
from semgraft.lm.models.loading import Model, open_model
from semgraft.lm.protocol import TextModel, TokenScores
from semgraft.lm.texts import Texts
from semgraft.nn.batching import in_groups
from semgraft.slices.files import SliceFiles

TABLE = "table"

_SUMMED = ("surprisal", "structural", "lexical")
_TOKENS_AHEAD = 8192


class SentenceRecord(dict[str, Any]):
    """A sentence with its `tokens` and `words`, as against a row of the user's table."""


def surprisal(
    model: Model,
    data: Texts | Table,
    *,
    column: str | None = None,
    group: str | Sequence[str] = (),
    boundary: bool = False,
    entropy: bool = False,
    plot: str | Path | None = None,
    across: str | None = None,
    lines: str | Sequence[str] = (),
    tagged: SliceFiles = (),
    format: str | None = None,
    precision: Precision = "float32",
    threads: int | None = None,
    device: str = "cpu",
) -> Iterator[Record]:
    """Score sentences or a table, in bits.

    A sentence gives a record with `id`, `text`, `oracle`, `tokens` and `words`. A table gives its
    own rows back, with `surprisal` and the number of `tokens` added.

    Args:
        model: A model, its folder, or the name of a causal model on the Hugging Face hub.
        data: Sentences, graphs, records or a data frame, or one string that names a file or split.
        column: A table's column of text, if its name is not a usual one.
        group: Columns of a table. Rows that agree in them are one text, joined by spaces.
        boundary: Charge the space after a word to that word, not to the next, so that the
            probabilities of all words sum to one (Pimentel and Meister 2024).
        entropy: Add the entropy of the next token, before the word or row is seen.
        plot: A file for a chart of a table's mean surprisal by region and condition.
        across: The column for the chart's x axis, if it is not `region`.
        lines: The columns that tell the chart's lines apart, if not `condition`.
        tagged: Files of a tagger's slices, for a model that reads binary slices.
        format: The file's format, or `text` or `table`, if not as recognised.
        precision: `bfloat16` is quicker where the processor has it, and less exact.
        threads: CPU threads.
        device: A torch device.

    Example:
        >>> [word["word"] for word in next(surprisal("gpt2", ["It rained."]))["words"]]
        ['It', 'rained.']
        >>> rows = [{"item": 1, "word": "It"}, {"item": 1, "word": "rained."}]
        >>> list(next(surprisal("gpt2", rows, group="item", entropy=True)))
        ['item', 'word', 'surprisal', 'entropy', 'tokens']
    """
    for_tables = column is not None or bool(group or across or lines) or plot is not None
    if plot is None and (across or lines):
        raise InputError("--across and --lines are for a chart", "Add --plot FILE.")
    opened, is_table = _open(data, TABLE if for_tables and format is None else format)
    if not is_table:
        if for_tables:
            fix = "Give a table with a header, or leave them out."
            raise InputError("--column, --group and --plot are for tables", fix)
        ready = open_model(model, device, threads)
        scorer = Scorer(ready, tagged)
        if (ready.oracle or tagged) and not (boundary or entropy or precision != "float32"):
            return _sentence_records(scorer.score(opened, format), ready, scorer.oracle)
        meter = Meter(ready, precision, device, threads)
        scored = _measured(meter, texts.read_texts(opened, format), boundary, entropy)
        return _sentence_records(scored, ready, oracle=False)
    if tagged:
        raise InputError("a table's rows have no slices", "Leave out --tagged.")
    table = stimuli.Stimuli(read_sheet(opened, [*stimuli.TEXT.keys, column or ""]), column, group)
    outputs.check(None, plot, inputs=data)
    chart = stimuli.Chart(table, across, lines) if plot else None
    measured = table.measure(Meter(model, precision, device, threads), boundary, entropy)
    if chart and plot:
        chart.draw(plot, measured)
    return iter(table.records(measured, entropy))


def table_rows(records: Iterable[Record], by: str) -> Iterator[Record]:
    """A row for each `word` or `token`. Positions count from 1, and 0 is no attachment."""
    for sentence, record in enumerate(records, 1):
        if not isinstance(record, SentenceRecord):
            if by == "token":
                fix = "Leave out --by token, or give sentences."
                raise InputError("a table comes back with its own rows", fix)
            yield record
            continue
        for position, entry in enumerate(record[f"{by}s"], 1):
            row = {"sentence": sentence, "position": position, **entry, "oracle": record["oracle"]}
            if "attached_to" in row:
                row["attached_to"] = 0 if row["attached_to"] is None else row["attached_to"] + 1
            yield row


def _open(data: Texts | Table, format: str | None) -> tuple[Any, bool]:
    """The data, still unread, and whether it is a table."""
    if isinstance(data, Frame):
        return data, True
    if not isinstance(data, str | Path):
        items: Iterator[Any] = iter([data] if isinstance(data, Graph | Mapping) else data)
        first = [*islice(items, 1)]
        return chain(first, items), any(isinstance(item, Mapping) for item in first)
    if datasets.is_named(data) or profiles.is_profile(data):
        return data, False
    source = open_text(data)
    return source, format == TABLE if format else _holds_stimuli(source)


def _holds_stimuli(source: Source) -> bool:
    """Treebanks, and sentences with logical forms, look like tables too, and are graphs."""
    if not stimuli.is_table(source):
        return False
    found, header = formats.recognise(source), find_header(source, stimuli.TEXT.keys)
    if found in ("conllu", "sdp"):
        return header is not None and not re.match(r"#|\d", header.names[0])
    if found == "term" and (starts_as_json(source) or (header and header.known)):
        return True
    lines = [text for _, text in source.head(stimuli.LINES_TO_RECOGNISE) if text.strip()]
    bracketed = 2 * sum("(" in line for line in lines) >= len(lines)
    return not (bracketed and formats.recognise_forms(lines))


def _measured(
    meter: Meter, graphs: Iterable[Graph], boundary: bool, entropy: bool
) -> Iterator[Scored]:
    read = ((graph, meter.model.tokenizer(graph.text)) for graph in graphs)
    done = 0
    for group in in_groups(read, lambda item: len(item[1].ids) + 1, _TOKENS_AHEAD):
        if done:  # A stream has no known end to draw a bar towards.
            log.info("scored %d sentences", done)
        done += len(group)
        sentences, cuts = zip(*group, strict=True)
        yield from map(Scored, sentences, cuts, meter.tokens(cuts, boundary, entropy, explain=True))


def _sentence_records(scored: Iterable[Scored], model: TextModel, oracle: bool) -> Iterator[Record]:
    for graph, cut, scores in scored:
        tokens, words = _tokens(model.tokenizer.strings(cut.ids), scores), cut.words()
        word_of = [number for number, (_, span) in enumerate(words) for _ in span]
        yield SentenceRecord(
            id=graph.id,
            text=graph.text,
            oracle=oracle,
            tokens=tokens,
            words=[_word(text, [tokens[t] for t in span], word_of) for text, span in words],
        )


def _tokens(strings: list[str], scores: TokenScores) -> list[Record]:
    columns = {"token": strings, "surprisal": (0.0 - scores.log_probs).tolist(), **scores.columns}
    for key in columns.keys() & {*_SUMMED, "entropy"}:
        columns[key] = [nats * BITS_PER_NAT for nats in columns[key]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _word(text: str, tokens: list[Record], word_of: list[int]) -> Record:
    """A word has the sum of its tokens' surprisals, the last one's tree, and the first's rest."""
    word: Record = {"word": text} | {
        key: value for key, value in tokens[0].items() if key != "token"
    }
    word |= {key: sum(token[key] for token in tokens) for key in _SUMMED if key in word}
    if "tree" in word:
        word["overturned"] = overturned_by(token["overturned"] for token in tokens)
        word["tree"] = tokens[-1]["tree"]
    if word.get("attached_to") is not None:
        word["attached_to"] = word_of[word["attached_to"]]
    return word
