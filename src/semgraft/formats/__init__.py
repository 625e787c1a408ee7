"""Readers and writers. `FORMATS` names each one's module, which has it as its `NOTATION`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import TypeVar, cast

from semgraft.errors import InputError, log, unknown_name
from semgraft.formats.traits import CERTAIN, Notation, Records
from semgraft.graph import Graph
from semgraft.io.text import BadLine, Source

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
    "dot": "semgraft.formats.dot",
    "tikz": "semgraft.formats.tikz",
}

TEXT = "text"

_Record = TypeVar("_Record")
_LINES_TO_RECOGNISE = 200
_FAULTS_NAMED = 20
_PENMAN = re.compile(r"\(\s*[^\s()]+\s+/\s")


def notation(name: str) -> Notation:
    if name not in FORMATS:
        raise unknown_name("format", str(name), list(FORMATS))
    module, _, constant = FORMATS[name].partition(":")
    return cast(Notation, getattr(import_module(module), constant or "NOTATION"))


def logical_form_reader(name: str) -> Callable[[str, str], Graph]:
    """The `read_form(form, sentence)` of a notation that comes in rows."""
    if (read_form := notation(name).read_form) is None:
        raise InputError(f"{name} does not come in rows of a sentence and a form")
    return read_form


def recognise(source: Source) -> str:
    """Name the notation of a source from its first lines."""
    head = [text for _, text in source.head(_LINES_TO_RECOGNISE) if text.strip()]
    lines = [text.strip() for text in head if not isinstance(text, BadLine)] or head
    votes = {}
    for name in FORMATS:
        votes[name] = notation(name).evidence(lines)
        if votes[name] >= CERTAIN:
            break
    return max(votes, key=votes.__getitem__)


def recognise_or_text(source: Source) -> str:
    """The notation, or `TEXT` for plain sentences. They may hold brackets: "(1) Li (2019)"."""
    found, head = recognise(source), source.head(_LINES_TO_RECOGNISE)
    if found == "penman":
        return found if any(_PENMAN.match(text.strip()) for _, text in head) else TEXT
    tabs = any("\t" in text for _, text in head)
    if found == "string" or (found == "term" and not tabs):
        return found if any(text.startswith("IN:") for _, text in head) else TEXT
    if notation(found).read_form:
        records = list(scan(Source(source.name, iter(head)), found))
        graphs = [record for record in records if isinstance(record, Graph) and record.nodes]
        # After a comma or a stray tab, any one word would pass for a form.
        linked = [graph for graph in graphs if graph.edges]
        most = len(graphs if tabs else linked) > len(records) / 2
        return found if most or (tabs and linked) else TEXT
    return found


def recognise_forms(forms: list[str]) -> str | None:
    """The notation that most of these forms are in, if any shows one."""
    votes = {name: notation(name).evidence(forms) for name in FORMATS if notation(name).read_form}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def scan(source: Source, format: str | None = None) -> Records:
    return notation(format or recognise(source)).scan(source)


def scan_some(source: Source, format: str | None = None) -> Records:
    """As `scan`, but a source with no records raises."""
    empty = True
    for record in scan(source, format):
        empty = False
        yield record
    if empty:
        raise InputError("the file holds no data", "Check the path.", path=source.name)


def read(source: Source, format: str | None = None) -> Iterator[Graph]:
    return sound(scan_some(source, format))


def sound(records: Records) -> Iterator[Graph]:
    """The graphs. The first broken record raises."""
    for record in records:
        if isinstance(record, InputError):
            raise record
        yield record


def readable(records: Iterable[_Record | InputError], fails: bool = False) -> Iterator[_Record]:
    """The sound records. A broken one is named and left out.

    At the end, the first one raises if none was sound, or if the caller `fails` for any.
    """
    first, faults, found = None, 0, False
    for record in records:
        if not isinstance(record, InputError):
            found = True
            yield record
            continue
        first, faults = first or record, faults + 1
        if int(fails) < faults <= _FAULTS_NAMED:
            log.warning("left out: %s", str(record).partition("\n")[0])
    if faults > 1:
        log.warning("%d records are left out%s", faults, ", this one first:" * fails)
    if first and (fails or not found):
        raise first
