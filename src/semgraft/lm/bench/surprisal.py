"""Surprisal in bits: of sentences by token and by word, and of a table by row."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from semgraft import datasets, formats
from semgraft.errors import InputError, log
from semgraft.formats import profiles
from semgraft.graph import Graph
from semgraft.io.cells import is_json
from semgraft.io.sheets import Frame, Record, Table, find_table, read_sheet
from semgraft.io.table_reader import key
from semgraft.io.text import Source, open_text
from semgraft.lm.bench import outputs
from semgraft.lm.bench.layout import CONDITION
from semgraft.lm.bench.stimuli import TEXT, WHOLE, Profiles, Stimuli
from semgraft.lm.models import Model
from semgraft.lm.protocol import Precision
from semgraft.lm.scoring import PSEUDO, Extras, Scored, Scorer, in_bits, pooled
from semgraft.lm.texts import Texts, read_texts
from semgraft.slices.files import SliceFiles
from semgraft.store.settings import several

TABLE = "table"
MAX_TOP = 1000

_KNOWN = TEXT.keys | CONDITION.keys | {"item"}
"""Names that show a first line to be a header."""
_LINES_TO_RECOGNISE = 60
_WORDS_IN_A_NAME = 4


class SentenceRecord(dict[str, Any]):
    """A sentence with its `tokens` and `words`, as against a row of the user's table."""


def surprisal(
    model: Model,
    data: Texts | Table,
    *,
    column: str | Sequence[str] = (),
    wide: str | None = None,
    group: str | Sequence[str] = (),
    subject: str | None = None,
    position: str | None = None,
    boundary: bool = True,
    entropy: bool = False,
    top: int = 0,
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
        model: A model, its folder, or its name on the Hugging Face hub. A masked model gives
            pseudo-log-likelihoods, and its records say so under `method`.
        data: Sentences, graphs, records or a data frame, or one string that names a file or split.
        column: A table's column of text, if its name is not a usual one; or each of a wide one's.
        wide: Whether those columns are `regions` or `conditions`, if not as recognised.
        group: Rows that agree in this column are one text. `none` scores each row alone.
        subject: The column of readers, where each has rows of their own.
        position: The column that orders a text's rows. `none` takes them as they stand.
        boundary: Charge the end of a word to that word, not to the next, so that the
            probabilities of all words sum to one (Pimentel and Meister 2024).
        entropy: Add the entropy of the next token, before the word or row is seen.
        top: Add this many of the likeliest next words, and the real one's `rank`.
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
    for_tables = bool(column or wide or group or subject or position) or plot is not None
    if plot is None and (across or lines):
        raise InputError("--across and --lines are for a chart", "Add --plot FILE.")
    if not 0 <= top <= MAX_TOP:
        raise InputError(f"cannot list {top} words", f"Give --top from 1 to {MAX_TOP}.")
    options = device, threads, precision, Extras(boundary, entropy, explain=True, top=top)
    opened, is_table = _open(data, TABLE if for_tables and format is None else format)
    if not is_table:
        if for_tables:
            fix = "Give a table with a header, or leave them out."
            raise InputError("--column, --group, --plot and their like are for tables", fix)
        scorer = Scorer(model, *options, tagged)
        if isinstance(opened, Source) and not (scorer.oracle or tagged):
            opened = map(partial(_or_empty, scorer, opened), read_texts(opened, format))
        records = (_sentence_record(each, scorer) for each in scorer.score(opened, format))
        return _with_method(records, scorer)
    if tagged:
        raise InputError("a table's rows have no slices", "Leave out --tagged.")
    sheet = read_sheet(opened, [*_KNOWN, *several(column or ())])
    table = Stimuli(sheet, column or (), group, subject, position, wide)
    outputs.check(None, plot, data)
    labels = table.labels(across, lines) if plot else []
    measured = table.measure(scorer := Scorer(model, *options))
    if plot:
        _draw(plot, table.profiles(labels, measured))
    return _with_method(table.records(measured), scorer)


def _or_empty(scorer: Scorer, source: Source, graph: Graph) -> Graph:
    """A sentence of a file that is too long costs only itself."""
    try:
        scorer.model.check(graph.text)
    except InputError as error:
        log.warning("%s:%s: left out, as %s", source.name, graph.id, error.cause)
        return Graph("", id=graph.id, kind="text")
    return graph


def _with_method(records: Iterable[Record], scorer: Scorer) -> Iterator[Record]:
    for record in records:
        if scorer.model.masked:
            record["method_2" if "method" in record else "method"] = PSEUDO
        yield record


def _draw(path: str | Path, profiles: Profiles) -> None:
    """Whole sentences have their conditions along the axis."""
    places = outputs.merged([*profile] for profile in profiles.values())
    lines: dict[str, list[dict[str, float]]] = defaultdict(list)
    for (_, condition), profile in profiles.items():
        lines[condition].append(profile)
    if places == [WHOLE]:
        places, lines = [*lines], {"": [{c: own[WHOLE]} for (_, c), own in profiles.items()]}
    outputs.profiles(path, lines, places)


def _open(data: Texts | Table, format: str | None) -> tuple[Any, bool]:
    """The data, still unread, and whether it is a table."""
    if isinstance(data, Frame):
        return data, True
    if not isinstance(data, str | Path | Graph | Iterable):
        return data, False  # To be refused as sentences.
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
    if not _is_table(source):
        return False
    found, header = formats.recognise(source), find_table(source, _KNOWN).header
    if found in ("conllu", "sdp"):
        return len(header) > 1 and not re.match(r"#|\d", header[0])
    if found == "term" and (is_json(source) or _KNOWN & set(map(key, header))):
        return True
    lines = [text for _, text in source.head(_LINES_TO_RECOGNISE) if text.strip()]
    bracketed = 2 * sum("(" in line for line in lines) >= len(lines)
    return not (bracketed and formats.recognise_forms(lines))


def _is_table(source: Source) -> bool:
    """Whether a file is a table, and not sentences that happen to hold commas."""
    if is_json(source):
        text = "".join(line for _, line in source.head(_LINES_TO_RECOGNISE))
        names = re.findall(r'"([^"]*)"\s*:', text)
        return "nodes" not in names and not _KNOWN.isdisjoint(map(key, names))
    table = find_table(source, _KNOWN)
    known = not _KNOWN.isdisjoint(map(key, table.header))
    by_name = source.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    if len(table.header) <= 1:
        above = [text.strip(',;"\t ') for _, text in source.head(table.line - 1)]
        return by_name and known and not (above and above[-1])  # A title has a gap below it.
    head = [(number, text) for number, text in source.head(_LINES_TO_RECOGNISE) if text.strip()]
    rows = [text for number, text in head if number >= table.line or not known]
    if 2 * sum(table.delimiter in text for text in rows) <= max(len(rows), 2):
        return by_name and known
    if table.delimiter == "\t":
        return True
    line = source.head(table.line)[-1][1].strip()
    wordy = max(len(name.split()) for name in table.header) > _WORDS_IN_A_NAME
    if wordy or re.search(r"[.!?]\W*$", line):
        return by_name and known
    unspaced = table.line == 1 and not re.search(r"[,;|] |\d,\d", line)
    return by_name or known or unspaced


def _sentence_record(scored: Scored, scorer: Scorer) -> SentenceRecord:
    graph, cut, scores = scored
    columns, words = in_bits(scores), cut.words()
    named = {"token": scorer.model.tokenizer.strings(cut.ids)} | columns
    named.pop("word_rank", None)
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
