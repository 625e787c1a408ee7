"""[incr tsdb()] profiles: each item's first MRS, as an EDS or a DMRS. Profiles are only read."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from semgraft.errors import InputError, log
from semgraft.formats import mrs
from semgraft.graph import Graph

SCOPED = ("mrs", "dmrs")
"""The formats that ask for a profile's DMRS. Its EDS, the default, carries its MRS too."""


def is_profile(path: str | Path) -> bool:
    return os.path.isfile(Path(path, "relations"))  # noqa: PTH113 (Path raises on a long name)


def read(folder: str | Path, format: str | None = None) -> Iterator[Graph]:
    """The items that have a usable analysis. The rest are counted or named in warnings."""
    items, analyses = _tables(Path(folder))
    analysed = unanalysed = 0
    for number, (item, text) in enumerate(items, 1):
        try:
            written = analyses.get(item)
            graph = written and mrs.read_analysis(written, text or "", str(item), format in SCOPED)
        except InputError as error:
            log.warning("%s:%s: left out: %s", Path(folder, "item"), number, error.cause)
            continue
        if graph and graph.nodes:
            analysed += 1
            yield graph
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
        for parse, written in database.select_from("result", ["parse-id", "mrs"], cast=True):
            analyses.setdefault(item_of[parse], written)
    except (PyDelphinException, OSError, EOFError, LookupError, ValueError, zlib.error) as error:
        fix = "A profile's folder holds relations, item, parse and result. Copy it again."
        raise InputError(f"the profile is damaged ({error})", fix, path=folder) from None
    return items, analyses
