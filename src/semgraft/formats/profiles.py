"""[incr tsdb()] profiles: each item's first MRS, as an EDS graph. Profiles are only read."""

from __future__ import annotations

import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from semgraft.errors import InputError, log
from semgraft.formats.eds import graph_of
from semgraft.graph import Graph, Origin


def is_profile(path: str | Path) -> bool:
    return Path(path, "relations").is_file()


def scan(folder: str | Path) -> Iterator[Graph | InputError]:
    """Each item in order. One with no analysis is a graph with no nodes."""
    items, analyses = _tables(Path(folder))
    for number, (item, text) in enumerate(items, 1):
        try:
            yield _graph(str(item), text or "", analyses.get(item))
        except InputError as error:
            yield error.at(Path(folder, "item"), number)


def read(folder: str | Path) -> Iterator[Graph]:
    """The items that have a usable analysis. The rest are counted or named in warnings."""
    analysed = unanalysed = 0
    for record in scan(folder):
        if isinstance(record, InputError):
            log.warning("%s:%s: left out: %s", record.path, record.line, record.cause)
        elif record.nodes:
            analysed += 1
            yield record
        else:
            unanalysed += 1
    if not analysed:
        raise InputError("the profile holds no analyses", "Parse its items first.", path=folder)
    if unanalysed:
        log.warning("%s: left out %d items that have no analysis", folder, unanalysed)


def _tables(folder: Path) -> tuple[list[tuple[int, str | None]], dict[int, str]]:
    from delphin import tsdb
    from delphin.exceptions import PyDelphinException

    try:
        database = tsdb.Database(folder)
        items = list(database.select_from("item", ["i-id", "i-input"], cast=True))
        item_of = dict(database.select_from("parse", ["parse-id", "i-id"], cast=True))
        analyses: dict[int, str] = {}
        for parse, mrs in database.select_from("result", ["parse-id", "mrs"], cast=True):
            analyses.setdefault(item_of[parse], mrs)
    except (PyDelphinException, OSError, EOFError, LookupError, ValueError, zlib.error) as error:
        fix = "A profile's folder holds relations, item, parse and result. Copy it again."
        raise InputError(f"the profile is damaged ({error})", fix, path=folder) from None
    return items, analyses


def _graph(item: str, text: str, mrs: str | None) -> Graph:
    if not mrs:
        return Graph(text, id=item, origin=Origin("mrp", "eds", 1))
    return graph_of(_eds(item, mrs), text, item, whole=False)


def _eds(item: str, mrs: str) -> Any:
    from delphin import eds
    from delphin.codecs import simplemrs
    from delphin.exceptions import PyDelphinException

    try:
        with warnings.catch_warnings():
            # PyDelphin remarks on every ill-formed MRS, and converts it all the same.
            warnings.simplefilter("ignore")
            return eds.from_mrs(simplemrs.decode(mrs))
    except (PyDelphinException, LookupError, StopIteration, ValueError) as error:
        cause = f"PyDelphin cannot convert the MRS of item {item} ({type(error).__name__})"
        raise InputError(cause, "Mend the analysis or remove it.") from None
