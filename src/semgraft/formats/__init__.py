"""Readers and writers. Each notation is one module and one line in `FORMATS`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Protocol, cast

from semgraft.errors import InputError, unknown_name
from semgraft.graph import Graph
from semgraft.io.text import Source

FORMATS = {
    "cogs": "semgraft.formats.logical.cogs",
    "varfree": "semgraft.formats.logical.varfree",
    "recogs": "semgraft.formats.logical.recogs",
    "mrp": "semgraft.formats.mrp",
    "conllu": "semgraft.formats.conllu",
    "penman": "semgraft.formats.penman",
}
LOGICAL_FORMS = ("cogs", "varfree", "recogs")

_LINES_TO_RECOGNISE = 200
_MRP_KEY = re.compile(r'"(nodes|edges|tops|framework|flavor)"\s*:')
_CONLLU_WORD = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){6}")


class Format(Protocol):
    """What a notation's module offers."""

    def scan(self, source: Source) -> Iterator[Graph | InputError]:
        """Each record in order: its graph, or the error that places and explains its fault."""

    def write(self, graph: Graph) -> str:
        """The graph alone, with no final newline."""

    def write_record(self, graph: Graph) -> str:
        """The graph as it stands in a file, with its text and the newlines that end it."""


def notation(name: str) -> Format:
    if name not in FORMATS:
        raise unknown_name("format", name, list(FORMATS))
    return cast(Format, import_module(FORMATS[name]))


def logical_form_reader(name: str) -> Callable[[str, str], Graph]:
    """A logical-form notation's `read_form(form, sentence)`."""
    return cast(Callable[[str, str], Graph], import_module(FORMATS[name]).read_form)


def recognise(source: Source) -> str:
    """Name the notation of a source from its first lines."""
    from semgraft.formats.logical.rows import recognise_forms

    lines = [text.strip() for _, text in source.head(_LINES_TO_RECOGNISE) if text.strip()]
    content = [line for line in lines if not line.startswith("#")]
    if any(line.startswith(("{", "[")) for line in content[:5]) and _MRP_KEY.search(
        " ".join(lines)
    ):
        return "mrp"
    if any(_CONLLU_WORD.match(line) and line.count("\t") >= 8 for line in content[:5]):
        return "conllu"
    if content and re.match(r"\(\s*[^\s()]*\s*(/|\)|:|$)", content[0]):
        return "penman"
    return recognise_forms(content) or "cogs"


def scan(source: Source, format: str | None = None) -> Iterator[Graph | InputError]:
    return notation(format or recognise(source)).scan(source)


def read(source: Source, format: str | None = None) -> Iterator[Graph]:
    """Stream a source's graphs. The first broken record raises, and so does an empty source."""
    empty = True
    for record in scan(source, format):
        if isinstance(record, InputError):
            raise record
        empty = False
        yield record
    if empty:
        raise InputError("the file holds no data", "Check the path.", path=source.name)


def write(graph: Graph, format: str) -> str:
    return notation(format).write(graph)
