"""A graph's keys in MRP and Penman, where the user's and ours stand side by side.

One more key, `semgraft`, gives the graph's kind and then names the keys that are ours.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any, get_args

from msgspec import ValidationError, convert
from msgspec.structs import replace

from semgraft.graph import Graph, Kind

MARKER = "semgraft"

_OF_ONE_NOTATION = ("notation", "record")


def own_keys(graph: Graph) -> dict[str, Any]:
    """What we say about a graph, except where the user has a key of the same name."""
    category = (("category", graph.category),) if graph.category else ()
    hidden = (*_OF_ONE_NOTATION, *(key for key, _ in graph.metadata))
    pairs = (*graph.origin.pairs(), *category, *graph.remarks.pairs())
    return {key: value for key, value in pairs if key not in hidden}


def marker(graph: Graph, own: list[str]) -> dict[str, str]:
    return {MARKER: " ".join([graph.kind, *own])} if own or graph.kind != "graph" else {}


def marked(said: dict[str, Any]) -> list[str]:
    """The kind and the names that a record's marker gives, if it has one."""
    names = str(said.get(MARKER, "")).split()
    return names if names[:1] and names[0] in get_args(Kind) else []


def with_keys(graph: Graph, said: dict[str, Any], own: list[str]) -> Graph:
    """Give a graph a record's keys. Those not in `own`, nor named by the marker, are the user's."""
    if names := marked(said):
        own = [*own, *names[1:]]
        said = {key: value for key, value in said.items() if key != MARKER}
    ours = tuple(pair for pair in said.items() if pair[0] in own and pair[0] != "notation")
    theirs = tuple(pair for pair in said.items() if pair not in ours)
    for name, value in ours:
        graph = _with_key(graph, name, value)
    return replace(graph, kind=names[0] if names else graph.kind, metadata=graph.metadata + theirs)


def _with_key(graph: Graph, name: str, value: Any) -> Graph:
    """A key with the name and the type of one of our fields sets it. Any other is the user's."""
    metadata = dict(graph.metadata)
    if name not in metadata:
        if name == "category" and isinstance(value, str):
            return replace(graph, category=value)
        for field, part in (("origin", graph.origin), ("remarks", graph.remarks)):
            if name in part.__struct_encode_fields__:
                with suppress(ValidationError):
                    changed = convert(dict(part.pairs()) | {name: value}, type(part))
                    return replace(graph, **{field: changed})
    return replace(graph, metadata=tuple((metadata | {name: value}).items()))
