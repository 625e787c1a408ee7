"""Data in another notation."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from semgraft import datasets, formats
from semgraft.datasets import Data
from semgraft.errors import InputError


def convert(data: Data, to: str, format: str | None = None) -> Iterator[str]:
    """Stream records in another notation, each with its closing newlines.

    Args:
        data: A file, a profile's folder, a named split, or graphs.
        to: The notation to write, such as `varfree` or `mrp`.
        format: A file's format, if not as recognised.

    Example:
        >>> list(convert([semgraft.parse("A cat slept.")], "varfree"))
        ['A cat slept.\\tsleep ( agent = cat )\\n']
    """
    writer = formats.notation(to)
    for number, graph in enumerate(datasets.stream(data, format), 1):
        if writer.needs_id and not graph.id:
            graph = replace(graph, id=str(number))
        try:
            yield writer.header * (number == 1) + writer.write_record(graph)
        except InputError as error:
            if isinstance(data, str | Path):
                # A logical form's id is its line.
                in_rows = graph.kind == "logical" and graph.origin.notation not in ("mrp", "penman")
                error.at(data, int(graph.id) if in_rows and graph.id.isdigit() else None)
            raise
