"""The bench's three commands as evaluations of a sweep.

A task is `blimp`, `syntaxgym`, one of their suites, `naturalstories`, or a file behind the name
of its command, as in `judge:pairs.csv`. Naming and checking one imports no torch.
"""

from __future__ import annotations

from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from semgraft.io.sheets import Record, read_sheet
from semgraft.io.table_reader import key
from semgraft.lm.bench import stimuli, suites, timed_words

_COMMANDS = ("judge", "reading", "surprisal")


class Part(Struct, frozen=True):
    """A phenomenon's accuracy or a predictor's gain, with its 95% interval."""

    value: float
    low: float
    high: float


class Outcome(NamedTuple):
    metric: str
    value: float
    parts: dict[str, Part]
    correct: str
    """A 1 or a 0 for each item, for paired tests."""
    rows: list[Record]
    limit: int | None = None
    """The number of items of each suite, if that left some out."""


def split(data: str) -> tuple[str, str]:
    """The command that stands before a colon, if one does, and the rest."""
    command, colon, rest = data.partition(":")
    return (command, rest) if colon and command in _COMMANDS else ("", data)


def is_task(data: str) -> bool:
    return bool(_command(data))


def check(data: str) -> None:
    """Read the task's data, so that a fault in it shows before any model is trained."""
    command, name = _command(data), split(data)[1]
    if command == "judge":
        suites.read_items(name)
    elif command == "reading":
        timed_words.read_study(name)
    else:
        _stimuli(name)


def run(model: str | Path, data: str, limit: int | None = None, device: str = "cpu") -> Outcome:
    """`limit` is the number of items of each suite. Tables are scored whole."""
    from semgraft.lm.bench import judging, reading_times
    from semgraft.lm.scoring import Extras, Scorer

    command, name = _command(data), split(data)[1]
    if command == "judge":
        judged = judging.judge(model, name, limit=limit, device=device)
        parts = {n: Part(part.accuracy, *part.interval) for n, part in judged.parts.items()}
        correct = "".join("01"[item["correct"]] for item in judged.items)
        cut = limit if limit and judged.total < len(suites.read_items(name)) else None
        return Outcome("accuracy", judged.accuracy, parts, correct, judged.items, cut)
    if command == "reading":
        read = reading_times.reading(model, name, device=device)
        found = read.predictors.items()
        parts = {reading_times.label(n, own): Part(own.gain, *own.interval) for n, own in found}
        return Outcome("surprisal gain", parts["surprisal"].value, parts, "", read.rows)
    table = _stimuli(name)
    measured = table.measure(Scorer(model, device, extras=Extras(boundary=True, explain=True)))
    mean = fmean(own["surprisal"] for text in measured for own in text)
    return Outcome("mean surprisal", mean, {}, "", table.records(measured))


def _command(data: str) -> str:
    if Path(data).is_file():
        return ""
    if data.partition(":")[0] in suites.NAMED:
        return "judge"
    return "reading" if timed_words.is_named(data) else split(data)[0]


def _stimuli(name: str) -> stimuli.Stimuli:
    """A sweep has no flags, so a column named `group` says which rows are one text."""
    sheet = read_sheet(name, stimuli.TEXT.keys)
    return stimuli.Stimuli(sheet, (), [c for c in sheet.columns if key(c) == "group"])
