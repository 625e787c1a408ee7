"""Entailment problems: SICK (Marelli et al. 2014), FraCaS (Cooper et al. 1996), users' tables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from msgspec import Struct

from semgraft.datasets import is_named
from semgraft.datasets.download import open_pinned
from semgraft.errors import InputError, unknown_name
from semgraft.io.sheets import Record, Role, Sheet, Table, read_sheet, records_sheet, tidy
from semgraft.io.table_reader import key
from semgraft.io.text import Source, open_text

PREMISE = Role("the premise", "", ("premise premises", "sentencea sentence1"))
HYPOTHESIS = Role("the hypothesis", "", ("hypothesis", "sentenceb sentence2"))
LABEL = Role("the gold label", "", ("goldlabel entailmentjudgment", "gold", "label"))
ANSWER = Role("the answer", "--column", ("answer", "prediction predicted pred", "label"))
CATEGORY = Role("the category", "", ("category", "section", "subcase", "heuristic", "genre"))

NOT_ENTAILED = "non-entailment"
"""The gold label of two-way sets, for which neutral and contradiction are both right."""

_LABELS = {
    **dict.fromkeys(("entailment", "entails", "entailed", "yes"), "entailment"),
    **dict.fromkeys(("contradiction", "contradicts", "no"), "contradiction"),
    **dict.fromkeys(("neutral", "unknown"), "neutral"),
    **dict.fromkeys(("nonentailment", "notentailment", "noentailment"), NOT_ENTAILED),
    **dict.fromkeys(("", "undef", "undefined"), ""),
}

_FILES = {
    "sick:train": "SICK_train.txt",
    "sick:dev": "SICK_trial.txt",
    "sick:test": "SICK_test_annotated.txt",
    "fracas": "fracas.xml",
}
NAMES = tuple(_FILES)


class Problem(Struct, frozen=True):
    premise: str
    """One sentence or several."""
    hypothesis: str
    category: str


def read_table(table: Table | Source) -> Sheet:
    """A named set, or a table with a column for the premise and one for the hypothesis."""
    if not isinstance(table, str) or not _is_name(table):
        return read_sheet(table, PREMISE.keys | HYPOTHESIS.keys | ANSWER.keys)
    if table not in _FILES:
        raise unknown_name("set of entailment problems", table, list(NAMES))
    source = open_pinned(f"entailment/{_FILES[table]}")
    if table != "fracas":
        return read_table(source)
    records = list(_fracas(source))
    return records_sheet(table, records, range(1, len(records) + 1))


def problems(sheet: Sheet) -> list[Problem]:
    columns = sheet.require(PREMISE), sheet.require(HYPOTHESIS), sheet.find(CATEGORY)
    return list(map(Problem, *map(sheet.texts, columns)))


def holds_problems(data: object) -> bool:
    """Whether a data argument is a named set of problems, or a file with a table of them."""
    if not isinstance(data, str | Path) or not Path(data).is_file():
        return isinstance(data, str) and data in NAMES
    words = set(map(key, re.split(r'[\t,;|"]', " ".join(t for _, t in open_text(data).head(5)))))
    return bool(words & PREMISE.keys and words & HYPOTHESIS.keys)


def labels(sheet: Sheet, role: Role = LABEL, column: str | None = None) -> list[str]:
    """Each row's label. It is empty where there is none, as for SNLI's `-`."""
    given = sheet.texts(sheet.require(role, column))
    for row, label in enumerate(given):
        if key(label) not in _LABELS:
            fix = f"Write entailment, contradiction, neutral or {NOT_ENTAILED}, or leave it empty."
            raise sheet.error(row, f"'{label[:40]}' is no label", fix)
    return [_LABELS[key(label)] for label in given]


def marks(gold: Table, answers: Table, column: str | None = None) -> list[tuple[str, bool]]:
    """The category of each problem that has a gold label, and whether its answer is right."""
    wanted, given = read_table(gold), read_table(answers)
    if len(given.rows) != len(wanted.rows):
        cause = f"it has {len(given.rows):,} rows, and the gold data has {len(wanted.rows):,}"
        raise InputError(cause, "Give a header, and a row for each problem.", path=given.path)
    for role in filter(given.find, (PREMISE, HYPOTHESIS)):
        texts = (map(key, sheet.texts(sheet.require(role))) for sheet in (wanted, given))
        for row, (one, other) in enumerate(zip(*texts, strict=True)):
            if one != other:
                raise given.error(row, f"{role.meaning} is not the gold row's", "Keep the order.")
    rows = zip(problems(wanted), labels(given, ANSWER, column), labels(wanted), strict=True)
    return [(each.category, is_right(answer, label)) for each, answer, label in rows if label]


def is_right(answer: str, label: str) -> bool:
    return answer == label or (label == NOT_ENTAILED and answer in ("neutral", "contradiction"))


def _is_name(table: str) -> bool:
    return is_named(table) or (table in NAMES and not Path(table).is_file())


def _fracas(source: Source) -> Iterator[Record]:
    """The problems that have a defined answer."""
    section = ""
    for part in ElementTree.fromstring("\n".join(line for _, line in source)):
        if part.get("class") == "section":
            section = tidy(part.text).lower().replace("(nominal) ", "")
        elif part.tag == "problem" and (label := _LABELS[part.get("fracas_answer", "")]):
            yield {
                "id": part.get("id"),
                "category": section,
                "premise": " ".join(tidy(premise.text) for premise in part.findall("p")),
                "hypothesis": tidy(part.findtext("h")),
                "label": label,
            }
