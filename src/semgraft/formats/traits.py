"""What a notation declares about itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from semgraft.errors import InputError
from semgraft.graph import Graph, Kind
from semgraft.io.cells import COMMENTS
from semgraft.io.text import Source

CERTAIN = 1_000_000
"""More evidence than any count of lines gives."""

Records = Iterator[Graph | InputError]
"""Each record of a file: its graph, or the error that places and explains its fault."""


class Notation(NamedTuple):
    kind: Kind
    """The kind of graph that it usually holds."""
    evidence: Callable[[list[str]], float]
    """How strongly a file's first lines suggest it. They are stripped, and none is blank."""
    scan: Callable[[Source], Records]
    write: Callable[[Graph], str]
    """The graph alone, with no final newline."""
    write_record: Callable[[Graph], str]
    """The graph as it stands in a file, with its text and the newlines that end it."""
    read_form: Callable[[str, str], Graph] | None = None
    """For a notation that comes in rows: the graph of a form and its sentence."""
    header: str = ""
    """What a file has once, before its first record."""
    needs_id: bool = False
    """Whether other tools refuse a record that has no id."""


def uncommented(lines: list[str]) -> list[str]:
    return [line for line in lines if not line.startswith(COMMENTS)]
