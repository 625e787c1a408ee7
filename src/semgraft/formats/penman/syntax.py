"""What reading and writing Penman share."""

from __future__ import annotations

import zlib
from typing import Any

import msgspec
from msgspec.structs import replace

from semgraft.graph import Graph

MAX_DEPTH = 200
PARTS = "graph-parts"
NOT_INVERTED = ("consist-of", "prep-on-behalf-of", "prep-out-of")

Tree = tuple[Any, list[tuple[str, Any]]]
"""A variable and its branches, as the penman library has them."""


def remember(graph: Graph, comments: list[str], tree: Tree) -> Graph:
    """Keep the record as it was read, with its quotes, alignments and order."""
    record = msgspec.json.encode((_checksum(graph), comments, tree)).decode()
    return replace(graph, origin=replace(graph.origin, record=record))


def recall(graph: Graph) -> tuple[list[str], Tree] | None:
    """The comments and the tree that a graph was read from, unless it has changed since."""
    if not graph.origin.record.startswith(f"[{_checksum(graph)},"):
        return None
    _, comments, tree = msgspec.json.decode(graph.origin.record)
    return comments, tree


def _checksum(graph: Graph) -> int:
    return zlib.crc32(msgspec.json.encode(replace(graph, origin=replace(graph.origin, record=""))))
