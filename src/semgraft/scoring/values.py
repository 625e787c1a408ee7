"""Gold data and predictions that Python holds: graphs, forms, pairs and records."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from semgraft import formats
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.text import Source
from semgraft.scoring.equality import FORM_KINDS
from semgraft.scoring.pairing import Passage, can_regroup, characters, passages, regrouped
from semgraft.scoring.predictions import Matched, match_file, read_forms, with_text

_PREDICTIONS = "the predictions"
_MAX_POSITION = 1000


def gold_of(values: Any, format: str | None) -> list[Graph]:
    items = _listed(values)
    if all(isinstance(item, Graph) for item in items):
        return items
    bare = all(isinstance(item, str) and "\t" not in item for item in items)
    if bare and not items[0].lstrip().startswith(("(", "{", "#")):
        items = [(_stand_in_sentence(form), form) for form in items]
    return list(formats.read(_source(items, "the gold data"), format))


def match_values(gold: Sequence[Graph], values: Any, column: str | None) -> Matched:
    """Pairs and records are found by their sentence. Graphs and bare forms come in gold's order."""
    items: list[Any] = [None if _is_missing(item) else item for item in _listed(values)]
    if any(not isinstance(item, Graph | str | None) for item in items):
        return match_file(gold, _source(items, _PREDICTIONS), column)
    if column is not None:
        raise InputError("column is for tables and records", "Leave it out.")
    if all(isinstance(item, Graph) for item in items) and can_regroup(gold):
        sentences = ([characters(graph.text) for graph in side] for side in (gold, items))
        if regrouped(*sentences):
            return Matched(passages(gold, items), len(gold))
    if len(items) != len(gold):
        cause = f"there are {len(items):,} predictions for {len(gold):,} gold forms"
        raise InputError(cause, "Give one for each, in order.")
    texts = [item.strip() if isinstance(item, str) else "" for item in items]
    if gold[0].kind in FORM_KINDS:
        read = [[graph] for graph in read_forms(gold, texts, _PREDICTIONS)]
    else:
        read = [[*_graph_in(text)] for text in texts]
    found = (
        [item] if isinstance(item, Graph) else own for item, own in zip(items, read, strict=True)
    )
    paired = zip(gold, found, strict=True)
    return Matched([with_text(Passage([graph], own)) for graph, own in paired], len(items))


def _listed(values: Any) -> list[Any]:
    if isinstance(values, Graph):
        return [values]
    if isinstance(values, Mapping):
        return list(values.items())
    try:
        # A data frame gives its column names when it is iterated.
        return (
            values.to_dict("records") if getattr(values, "columns", None) is not None else [*values]
        )
    except TypeError:
        cause = f"cannot score a value of the type {type(values).__name__}"
        raise InputError(cause, "Give a path, or a list of graphs or forms.") from None


def _is_missing(item: object) -> bool:
    """A data frame has NaN for an empty cell."""
    return item is None or (isinstance(item, float) and item != item)


def _stand_in_sentence(form: str) -> str:
    """Enough tokens for the form's positions to point at."""
    last = max(map(int, re.findall(r"\d{1,9}", form)), default=0)
    return "_ " * min(last + 1, _MAX_POSITION) + "."


def _source(items: list[Any], name: str) -> Source:
    """Values as the lines of a file, so that they are read as a file is."""

    def lines() -> Iterator[str]:
        for item in items:
            if isinstance(item, str):
                yield from (*item.split("\n"), *[""] * ("\n" in item))
            elif item is not None:
                record = {k: v for k, v in _record(item).items() if not _is_missing(v)}
                yield json.dumps(record, default=str)

    return Source(name, enumerate(lines(), 1))


def _record(item: Any) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    if isinstance(item, Sequence | np.ndarray) and len(item) in (2, 3):
        return dict(zip(("sentence", "form", "category"), item, strict=False))
    fix = "Give graphs, forms as strings, (sentence, form) pairs or records, but not a mixture."
    raise InputError(f"cannot score {item!r:.60}", fix)


def _graph_in(text: str) -> Iterator[Graph]:
    """The graph that a string of Penman, MRP or CoNLL-U holds, if it holds just one."""
    records = list(formats.scan(_source([text], _PREDICTIONS))) if text else []
    if len(records) == 1 and isinstance(records[0], Graph):
        yield records[0]
    elif text:
        log.warning("an unreadable graph counts as wrong: %.60s", text)
