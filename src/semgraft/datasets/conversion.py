"""Data in another notation."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from semgraft import datasets, formats
from semgraft.datasets import Data
from semgraft.errors import InputError, log
from semgraft.formats import mrs
from semgraft.graph import Graph

_ALIGNED_BRANCH = re.compile(r'\[":([^"]*~|[^"]*","([^"\\]|\\.)*~[a-zA-Z]?\.?\d)')
"""In a Penman record, a role or a constant with `~e.1` after it."""


def convert(data: Data, to: str, format: str | None = None) -> Iterator[str]:
    """Stream records in another notation, each with its closing newlines.

    A record that cannot be read or written is left out, and raises once the others are out.

    Args:
        data: A file, a profile's folder, a named split, or graphs.
        to: The notation to write, such as `varfree` or `mrp`.
        format: A file's format, if not as recognised.

    Example:
        >>> list(convert([semgraft.parse("A cat slept.", "slog")], "varfree"))
        ['A cat slept.\\tsleep ( agent = cat )\\n']
    """
    header = formats.notation(to).header
    for number, record in enumerate(formats.readable(_records(data, to, format), fails=True)):
        yield record if number else header + record


def _records(data: Data, to: str, format: str | None) -> Iterator[str | InputError]:
    writer, said = formats.notation(to), {""}
    # Whoever names a split asks for its graphs, not for the MRS behind them.
    own = not datasets.is_named(data)
    for number, graph in enumerate(datasets.scan(data, format), 1):
        if isinstance(graph, InputError):
            yield graph
            continue
        if writer.needs_id and not graph.id:
            graph = replace(graph, id=str(number))
        try:
            yield writer.write_record(graph)
        except InputError as error:
            # A logical form's id is its line.
            in_rows = graph.kind == "logical" and graph.origin.notation not in ("mrp", "penman")
            line = int(graph.id) if in_rows and graph.id.isdigit() else None
            yield error.at(data, line)
            continue
        for lost in (mrs.dropped(graph, to) if own else "", *_dropped_of_anchors(graph, to)):
            if lost not in said:
                said.add(lost)
                log.warning("--to %s leaves out %s", to, lost)


def _dropped_of_anchors(graph: Graph, to: str) -> Iterator[str]:
    if to in ("eds", "mrs", "dmrs") and any(len(node.anchors) > 1 for node in graph.nodes):
        yield "the gaps between a node's anchors: one anchor spans them all"
    if to in ("eds", "mrs", "dmrs", "sdp") and graph.remarks.offset:
        yield "where each sentence starts in its document: anchors count from that place"
    if to == "conllu" and graph.text[:1].isspace():
        yield "the spaces that a text starts with: anchors will count from its first word"
    if to == "sdp" and graph.origin.notation != "sdp":
        ends = (graph.text[end : end + 1] for node in graph.nodes for _, end in node.anchors)
        if any(map(str.strip, ends)) or graph.text != " ".join(graph.text.split()):
            yield "the text's own spacing: anchors will count in words with one space between them"
    from_penman = graph.origin.notation == "penman" != to
    if from_penman and "~" in graph.origin.record and _ALIGNED_BRANCH.search(graph.origin.record):
        yield "the alignments of roles and constants"
