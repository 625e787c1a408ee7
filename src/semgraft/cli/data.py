"""Commands on data files."""

from __future__ import annotations

import sys
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

import semgraft
from semgraft.cli.flags import Data, File, Flag, Json, flags_of, print_json
from semgraft.errors import InputError, log
from semgraft.io.tables import Table, print_table

_LISTED = 40


@flags_of("convert")
def convert(data: Data, /, **options: Any) -> None:
    """Print data in another notation."""
    sys.stdout.writelines(semgraft.convert(data, **options))


@flags_of("parse", "datasets.stream")
def draw(
    sentence: str | None = None, /, *, data: File = None, row: int = 1, **options: Any
) -> None:
    """Print a graph as SVG: a sentence's parse, or a graph from data.

    Args:
        data: A file or a named split to draw from.
        row: Which of the data's graphs, counted from 1.
    """
    if sentence is not None and data is None:
        return print(semgraft.parse(sentence, options.get("model")).svg())
    if sentence is not None or data is None:
        raise InputError("give either a sentence or --data", 'Try: semgraft draw "A cat slept."')
    missing = InputError(f"has no graph number {row}", "Rows count from 1.", path=data)
    records = enumerate(semgraft.datasets.scan(data, options.get("format")), 1)
    graph = next((record for number, record in records if number == row), missing)
    if isinstance(graph, InputError):
        raise graph
    print(graph.svg())


@flags_of("check")
def check(data: Data, /, *, json: Json = False, **options: Any) -> None:
    """List every unreadable row of a data set, and describe the rest."""
    audit = semgraft.check(data, **options)
    if json:
        print_json(audit)
    else:
        for fault in audit.unreadable:
            print(InputError(fault.cause, path=data, line=fault.line))
        for name, value in asdict(audit).items():
            if value is not None and value != {}:
                print(f"{name.replace('_', ' ')}: {_brief(value)}")
    if audit.unreadable:
        cause = f"{len(audit.unreadable)} rows cannot be read"
        raise InputError(cause, audit.unreadable[0].fix, path=data)


def _brief(value: object) -> str:
    if not isinstance(value, dict):
        return str(len(value) if isinstance(value, list) else value)
    listed = ", ".join(f"{key} ({count})" for key, count in islice(value.items(), _LISTED))
    return listed + (f", and {len(value) - _LISTED} more" if len(value) > _LISTED else "")


@flags_of("split")
def split(data: Data, /, *, out: str, json: Json = False, **options: Any) -> None:
    """Make a compositional split, in which every atom of the test set occurs in training."""
    made = semgraft.split(data, out=out, **options)
    if json:
        return print_json(made)
    counts = {"train": made.train, "test": made.test, "unused": made.unused}
    for side, file in made.files.items():
        print(f"{side}: {counts[side]} rows in {Path(out) / file}")
    if made.held_out:
        print(f"held out: {'; '.join(made.held_out)}")
    if made.kept_back:
        print(f"kept back: {made.kept_back} such rows stay in training, which needs their atoms")
    if made.unused:
        print("the unused rows have what is held out, and also an atom that training lacks")
    print(f"atom divergence: {made.atom_divergence:.3f}")
    print(f"compound divergence: {made.compound_divergence:.3f}")


@flags_of("language")
def language(preset: str | None = None, /, *, out: str, **options: Any) -> None:
    """Invent a small language, and write its train.tsv, dev.tsv and a harder gen.tsv.

    Args:
        preset: plain, particles, suffixes, coordination, conjunctions, modifiers, negation,
            reflexives, tense, topics, extraposition or serial.
    """
    splits = semgraft.language(preset, out=out, **options)
    counts = ", ".join(f"{len(rows)} {name} rows" for name, rows in splits.items())
    log.info("wrote %s to %s", counts, out)


@flags_of("slices.slices")
def slices(data: Data, /, *, full: Flag = False, json: Json = False, **options: Any) -> None:
    """Cut anchored graphs into a slice for each token, and say how dense the slices are.

    Args:
        full: Print JSON with each token's relatives too: their labels and their earlier tokens.
        rules: Their version: 2 is the reference program's, and 1 is that of older models and files.
    """
    library = semgraft.slices
    if json or full:
        for record in library.slices(data, full=full, **options):
            print_json(record)
        return
    found = library.density(data, **options)
    rows: Table = [[name, each.tokens, *each.shares().values()] for name, each in found.items()]
    print_table([("graphs", "tokens", *library.Density().shares()), *rows])
    print(f"\n{library.Density.LEGEND}")
