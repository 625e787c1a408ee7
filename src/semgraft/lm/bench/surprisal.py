"""Surprisal in bits: of sentences by token and by word, and of a table by row."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from semgraft import datasets, formats
from semgraft.errors import InputError
from semgraft.formats import profiles
from semgraft.graph import Graph
from semgraft.io.cells import is_json
from semgraft.io.sheets import Frame, Record, Table, find_table, read_sheet
from semgraft.io.table_reader import key
from semgraft.io.text import Source, open_text
from semgraft.lm.bench import outputs, stimuli
from semgraft.lm.models import Model
from semgraft.lm.protocol import Precision
from semgraft.lm.scoring import Extras, Scored, Scorer, in_bits, pooled
from semgraft.lm.texts import Texts
from semgraft.slices.files import SliceFiles

TABLE = "table"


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
        threads, device: CPU threads; a torch device.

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
    extras = Extras(boundary, entropy, explain=True)
    opened, is_table = _open(data, TABLE if for_tables and format is None else format)
    if not is_table:
        if for_tables:
            fix = "Give a table with a header, or leave them out."
            raise InputError("--column, --group and --plot are for tables", fix)
        scorer = Scorer(model, device, threads, precision, extras, tagged)
        return (_sentence_record(each, scorer) for each in scorer.score(opened, format))
    if tagged:
        raise InputError("a table's rows have no slices", "Leave out --tagged.")
    table = stimuli.Stimuli(read_sheet(opened, [*stimuli.TEXT.keys, column or ""]), column, group)
    outputs.check(None, plot, inputs=data)
    chart = stimuli.Chart(table, across, lines) if plot else None
    measured = table.measure(Scorer(model, device, threads, precision, extras))
    if chart and plot:
        chart.draw(plot, measured)
    return iter(table.records(measured))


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
    found, header = formats.recognise(source), find_table(source, stimuli.TEXT.keys).header
    if found in ("conllu", "sdp"):
        return len(header) > 1 and not re.match(r"#|\d", header[0])
    if found == "term" and (is_json(source) or stimuli.TEXT.keys & set(map(key, header))):
        return True
    lines = [text for _, text in source.head(stimuli.LINES_TO_RECOGNISE) if text.strip()]
    bracketed = 2 * sum("(" in line for line in lines) >= len(lines)
    return not (bracketed and formats.recognise_forms(lines))


def _sentence_record(scored: Scored, scorer: Scorer) -> SentenceRecord:
    graph, cut, scores = scored
    columns, words = in_bits(scores), cut.words()
    named = {"token": scorer.model.tokenizer.strings(cut.ids)} | columns
    tokens = [dict(zip(named, row, strict=True)) for row in zip(*named.values(), strict=True)]
    if links := columns.get("attached_to"):
        word_of = [number for number, (_, span) in enumerate(words) for _ in span]
        columns["attached_to"] = [None if token is None else word_of[token] for token in links]
    return SentenceRecord(
        id=graph.id,
        text=graph.text,
        oracle=scorer.oracle,
        tokens=tokens,
        words=[{"word": text} | pooled(columns, span) for text, span in words],
    )
