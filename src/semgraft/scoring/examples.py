"""A row for each gold sentence: whether the system was right, and what it got wrong."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import msgspec

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.files import write_file
from semgraft.io.tables import Cell, rows_of, to_csv, to_latex, to_markdown, to_tsv
from semgraft.scoring.accuracy import Judged
from semgraft.scoring.measures import Outcome

_WRITERS = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}


def example_row(outcome: Outcome) -> dict[str, Cell]:
    gold = outcome.gold
    missing, extra = outcome.differences()
    row: dict[str, Cell] = {
        "id": gold.id,
        "sentence": gold.text,
        "category": gold.category,
        "right": outcome.error is None,
        "error": outcome.error or "",
        "missing": " ; ".join(missing),
        "extra": " ; ".join(extra),
    }
    if isinstance(outcome, Judged):
        return row | {"gold": _spelled(gold), "prediction": _spelled(outcome.predicted)}
    shared, items = outcome.share()
    return row | {"f1": 100 * shared / items if items else 100.0 * (outcome.error is None)}


def write_examples(rows: Iterable[dict[str, Cell]], path: Path) -> None:
    """The file's suffix chooses CSV, Markdown, LaTeX or JSON Lines. Any other gets TSV."""
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".json"):
        write_file(path, msgspec.json.Encoder().encode_lines(rows))
    else:
        write_file(path, _WRITERS.get(suffix, to_tsv)(rows_of(rows)))


def _spelled(graph: Graph) -> str:
    if not graph.nodes:
        return graph.remarks.written
    own = graph.origin.notation if graph.origin.notation in ("varfree", "recogs") else "cogs"
    try:
        return graph.to(own if graph.kind == "logical" else graph.kind)
    except InputError:
        return ""
