"""What a language model reads: any data argument, or plain text with a sentence on each line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from semgraft import datasets, formats
from semgraft.errors import InputError
from semgraft.formats import profiles
from semgraft.graph import Graph
from semgraft.io.text import Source, open_text

TEXT = "text"

Texts = str | Path | Source | Graph | Iterable[Graph | str]
"""A file or a named split; or graphs or sentences themselves."""

_LINES_TO_RECOGNISE = 200
_PENMAN = re.compile(r"\(\s*[^\s()]+\s+/\s")


def read_texts(
    data: Texts, format: str | None = None, limit: int | None = None, seed: int = 0
) -> Iterator[Graph]:
    """Stream graphs, or a seeded sample of them. A plain sentence is a graph with no nodes."""
    if limit is not None:
        return iter(datasets.sample(list(read_texts(data, format)), int(limit), seed))
    if isinstance(data, Source):
        source = data
    elif not isinstance(data, str | Path):
        items = [data] if isinstance(data, Graph) else data
        return (item if isinstance(item, Graph) else _sentence(item) for item in items)
    elif datasets.is_named(data) or profiles.is_profile(data):
        return datasets.stream(data, None if format == TEXT else format)
    else:
        source = open_text(data)
    format = format or recognise(source)
    return _lines(source) if format == TEXT else formats.read(source, format)


def recognise(source: Source) -> str:
    """Sentences hold brackets too, as in "(1) Smith (2019) agrees", so looks are not enough."""
    found, head = formats.recognise(source), source.head(_LINES_TO_RECOGNISE)
    if found == "penman":
        return found if any(_PENMAN.match(text.strip()) for _, text in head) else TEXT
    tabs = any("\t" in text for _, text in head)
    if found == "string" or (found == "term" and not tabs):
        return found if any(text.startswith("IN:") for _, text in head) else TEXT
    if formats.notation(found).read_form:
        records = list(formats.scan(Source(source.name, iter(head)), found))
        graphs = [record for record in records if isinstance(record, Graph) and record.nodes]
        # After a comma or a stray tab, any one word would pass for a form.
        linked = [graph for graph in graphs if graph.edges]
        most = len(graphs if tabs else linked) > len(records) / 2
        return found if most or (tabs and linked) else TEXT
    return found


def _lines(source: Source) -> Iterator[Graph]:
    empty = True
    for number, line in source:
        if line.strip():
            empty = False
            yield _sentence(line, str(number))
    if empty:
        raise InputError("the file holds no sentences", "Check the path.", path=source.name)


def _sentence(text: str, name: str = "") -> Graph:
    try:
        text.encode()
    except (UnicodeEncodeError, AttributeError):
        raise InputError(f"{text!a} is not valid text", "Give it as a string in UTF-8.") from None
    return Graph(str(text).strip(), id=name, kind="text")
