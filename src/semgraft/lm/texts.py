"""What a language model reads: any data argument, or plain text with a sentence on each line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from semgraft import datasets, formats
from semgraft.errors import InputError, log
from semgraft.formats import TEXT, profiles
from semgraft.graph import Graph
from semgraft.io.sheets import Frame
from semgraft.io.text import BadLine, Source, open_text

Texts = str | Path | Source | Graph | Iterable[Graph | str]
"""A file or a named split; or graphs or sentences themselves."""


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
        if isinstance(items, Frame | Mapping | bytes) or not isinstance(items, Iterable):
            fix = "Give a list of sentences or graphs, such as one column of a table."
            raise InputError(f"a {type(data).__name__} holds no sentences to read", fix)
        return (item if isinstance(item, Graph) else _sentence(item) for item in items)
    elif datasets.is_named(data) or profiles.is_profile(data):
        return datasets.stream(data, None if format == TEXT else format)
    else:
        source = open_text(data)
    format = format or formats.recognise_or_text(source)
    return _lines(source) if format == TEXT else formats.read(source, format)


def _lines(source: Source) -> Iterator[Graph]:
    empty = True
    for number, line in source.lenient():
        if isinstance(line, BadLine):
            log.warning("%s:%d: left out, as %s", source.name, number, line.error.cause)
            yield _sentence("", str(number))
        elif line.strip():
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
