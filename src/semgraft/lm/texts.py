"""What a language model reads: any data argument, or plain text with a sentence on each line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from semgraft import datasets, formats
from semgraft.errors import InputError
from semgraft.formats import profiles
from semgraft.formats.rows import recognise_forms
from semgraft.formats.text import Source, open_text
from semgraft.graph import Graph

TEXT = "text"

Texts = str | Path | Iterable[Graph | str]
"""A file or a named split; or graphs or sentences themselves."""

_LINES_TO_RECOGNISE = 200
_PENMAN = re.compile(r"\(\s*[^\s()]+\s+/\s")


def read_texts(data: Texts, format: str | None = None) -> Iterator[Graph]:
    """Stream graphs. A plain sentence is a graph with no nodes."""
    if not isinstance(data, str | Path):
        return (_sentence(item) if isinstance(item, str) else item for item in data)
    if datasets.is_named(data) or profiles.is_profile(data):
        return datasets.stream(data)
    source = open_text(data)
    format = format or _recognise(source)
    return _lines(source) if format == TEXT else formats.read(source, format)


def _recognise(source: Source) -> str:
    lines = [text.strip() for _, text in source.head(_LINES_TO_RECOGNISE) if text.strip()]
    content = [line for line in lines if not line.startswith("#")]
    found = formats.recognise(source)
    # Sentences start with brackets too: "(1) The cat slept."
    if found == "penman":
        return found if _PENMAN.match(content[0]) else TEXT
    if found in formats.LOGICAL_FORMS:
        return recognise_forms(content) or TEXT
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
    except UnicodeEncodeError:
        raise InputError(f"{text!a} is not valid text", "Give it as UTF-8.") from None
    return Graph(text.strip(), id=name, meta=(("notation", TEXT),))
