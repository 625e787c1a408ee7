"""Readers and writers. `FORMATS` names each one's module, which has it as its `NOTATION`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import cast

from semgraft.errors import InputError, unknown_name
from semgraft.formats.logical.rows import bare_forms, holds_rows
from semgraft.formats.traits import CERTAIN, Notation, Records
from semgraft.graph import Graph
from semgraft.io.text import Source

# Of two notations with equal evidence, a file is taken to be in the earlier.
FORMATS = {
    "cogs": "semgraft.formats.logical.cogs",
    "varfree": "semgraft.formats.logical.varfree",
    "recogs": "semgraft.formats.logical.recogs",
    "mrs": "semgraft.formats.mrs:MRS",
    "dmrs": "semgraft.formats.mrs:DMRS",
    "mrp": "semgraft.formats.mrp",
    "eds": "semgraft.formats.mrs:EDS",
    "sdp": "semgraft.formats.sdp",
    "conllu": "semgraft.formats.conllu",
    "penman": "semgraft.formats.penman",
    "term": "semgraft.formats.term",
    "string": "semgraft.formats.string",
}

_LINES_TO_RECOGNISE = 200


def notation(name: str) -> Notation:
    if name not in FORMATS:
        raise unknown_name("format", name, list(FORMATS))
    module, _, constant = FORMATS[name].partition(":")
    return cast(Notation, getattr(import_module(module), constant or "NOTATION"))


def logical_form_reader(name: str) -> Callable[[str, str], Graph]:
    """The `read_form(form, sentence)` of a notation that comes in rows."""
    if (read_form := notation(name).read_form) is None:
        raise InputError(f"{name} does not come in rows of a sentence and a form")
    return read_form


def recognise(source: Source) -> str:
    """Name the notation of a source from its first lines."""
    lines = [text.strip() for _, text in source.head(_LINES_TO_RECOGNISE) if text.strip()]
    votes = {}
    for name in FORMATS:
        votes[name] = notation(name).evidence(lines)
        if votes[name] >= CERTAIN:
            break
    return max(votes, key=votes.__getitem__)


def recognise_forms(forms: list[str]) -> str | None:
    """The notation that most of these forms are in, if any shows one."""
    votes = {name: notation(name).evidence(forms) for name in FORMATS if notation(name).read_form}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def scan(source: Source, format: str | None = None) -> Records:
    return notation(format or recognise(source)).scan(source)


def read(source: Source, format: str | None = None, bare: bool = False) -> Iterator[Graph]:
    """Stream a source's graphs. The first broken record raises, and so does an empty source.

    With `bare`, forms may stand without their sentences.
    """
    empty, found = True, notation(format or recognise(source))
    read_form = found.read_form if bare and not holds_rows(source) else None
    for record in bare_forms(source, read_form) if read_form else found.scan(source):
        if isinstance(record, InputError):
            raise record
        empty = False
        yield record
    if empty:
        raise InputError("the file holds no data", "Check the path.", path=source.name)


def write(graph: Graph, format: str) -> str:
    return notation(format).write(graph)
