"""The bench's three commands as evaluations of a sweep.

A task is `blimp`, `syntaxgym`, one of their suites, `naturalstories`, or a file behind the name
of its command, as in `judge:pairs.csv`. Naming and checking one imports no torch.
"""

from __future__ import annotations

from pathlib import Path

from semgraft.io.sheets import read_sheet
from semgraft.io.table_reader import key
from semgraft.lm.bench import suites, timed_words
from semgraft.lm.bench.stimuli import TEXT, Stimuli

_COMMANDS = ("judge", "reading", "surprisal")


def split(data: str) -> tuple[str, str]:
    """The command that stands before a colon, if one does, and the rest."""
    command, colon, rest = data.partition(":")
    return (command, rest) if colon and command in _COMMANDS else ("", data)


def command_of(data: str) -> str:
    """Nothing, if the data is no task."""
    if Path(data).is_file():
        return ""
    if data.partition(":")[0] in suites.NAMED:
        return "judge"
    return "reading" if timed_words.is_named(data) else split(data)[0]


def check(data: str) -> None:
    """Read the task's data, so that a fault in it shows before any model is trained."""
    command, name = command_of(data), split(data)[1]
    if command == "judge":
        suites.read_items(name)
    elif command == "reading":
        study = timed_words.Study(name)
        for read in (study.times, study.words, study.log_frequencies):
            read()
    else:
        stimuli(name)


def stimuli(name: str) -> Stimuli:
    """A sweep has no flags, so a column named `group` says which rows are one text."""
    sheet = read_sheet(name, TEXT.keys)
    return Stimuli(sheet, (), [c for c in sheet.columns if key(c) == "group"])
