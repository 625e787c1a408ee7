"""A table of predictions: which column holds the sentences, and which the answers."""

from __future__ import annotations

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest

from semgraft.errors import InputError, log, unknown_name
from semgraft.formats.logical.rows import IN_OUT, split_cells
from semgraft.graph import Graph
from semgraft.io.text import Source
from semgraft.scoring.pairing import plain_words

_SAMPLE = 200
_NAMES = {
    "sentence": "sentence sentences text input source src utterance nl question command",
    "prediction": "prediction predictions predicted pred preds hypothesis hyp generated generation",
    "gold": "gold reference ref target tgt label expected truth true groundtruth",
    "form": "form forms logicalform lf mr output meaning parse semantics cogs varfree recogs",
    "category": "category type gentype generalizationtype generalisationtype distribution",
    "id": "id sentid",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_NO_ANSWER = re.compile(r"[-+\d.eE%]*|true|false|yes|no", re.IGNORECASE)
_AFTER_NOUN = re.compile(r"\([^(),=]*\)\s*;")
_LOOKS_LIKE = {
    "logical": re.compile(r"\([^()]*=|[(,]\s*(x\s*_?\s*)?\d+\s*[,)]|LAMBDA\b"),
    "term": re.compile(r"^[^\s(]+\s*\("),
}


class Table:
    """A file's cells, by column. A file of bare forms has one column, with its empty lines."""

    def __init__(self, source: Source, gold: Sequence[Graph], column: str | None = None) -> None:
        self.name, self.gold, self.asked = source.name, gold, column
        self._texts = {graph.text for graph in gold}
        lines = [text for _, text in source if not text.startswith("```")]
        if not lines:
            raise InputError("the file holds no data", "Check the path.", path=source.name)
        self.header, rows = self._read(lines)
        self.columns = [cells[1:] for cells in zip_longest(self.header, *rows, fillvalue="")]
        self.header += [""] * (len(self.columns) - len(self.header))
        self.roles = [_role(name) for name in self.header]

    def title(self, at: int) -> str:
        return f"'{self.header[at]}'" if self.header[at] else str(at + 1)

    def named(self, role: str) -> int | None:
        return self.roles.index(role) if role in self.roles else None

    @cached_property
    def sentences(self) -> int | None:
        """The column that holds most gold sentences, or that is named as if it did."""
        if len(self.columns) == 1:
            return None
        places = [at for at, role in enumerate(self.roles) if role == "sentence"]
        places = places or [at for at, role in enumerate(self.roles) if not role]
        for is_sentence in (self._texts.__contains__, self._is_sentence):
            counts = {at: sum(map(is_sentence, self.columns[at])) for at in places}
            if 2 * max(counts.values(), default=0) > len(self.columns[0]):
                break
        # A one-word row may have its word as its form, so a column of forms has a few too.
        places = [at for at in places if counts[at] and counts[at] > self._bracketed(at)]
        return max(places, key=counts.__getitem__, default=self.named("sentence"))

    def _bracketed(self, at: int) -> int:
        return sum("(" in cell and cell not in self._texts for cell in self.columns[at])

    @cached_property
    def categories(self) -> int | None:
        known = {graph.category for graph in self.gold} - {""}
        found = (
            at for at, cells in enumerate(self.columns) if set(cells) - {""} <= known and any(cells)
        )
        return self.named("category") if "category" in self.roles else next(found, None)

    def predictions(self, is_gold: Callable[[Sequence[str]], bool]) -> int:
        """The column to score. `is_gold` says whether a column spells the gold forms."""
        if self.asked is not None:
            return self._chosen(self.asked)
        if len(self.columns) == 1:
            return 0
        free = self._free_columns()
        forms = [at for at in free if self._holds_forms(at)]
        # `pred_category` is no answer, but `pred` is, even if the system wrote nothing like a form.
        named = [
            at
            for at in free
            if self.roles[at] == "prediction" and (at in forms or _plain(self.header[at]) in _ROLES)
        ]
        if named:
            return self._only(named)
        not_gold = [at for at in free if self.roles[at] != "gold"]
        likely = [at for at in not_gold if at in forms] or [at for at in not_gold if self.roles[at]]
        chosen = self._only(likely or free)
        rivals = [at for at in not_gold if self.columns[at] != self.columns[chosen]]
        # It may be a copy of the gold forms, beside a system that wrote nothing like a form.
        if (rivals or self.roles[chosen] == "gold") and is_gold(self.columns[chosen]):
            if any(self.roles[at] or self.gold[0].kind == "string" for at in rivals):
                raise self._ambiguous(sorted([chosen, *rivals]))
            log.warning(
                "%s: column %s equals the gold data; if it is a copy, name another with --column",
                *(self.name, self.title(chosen)),
            )
        return chosen

    def _free_columns(self) -> list[int]:
        """Those not known to hold something else. Numbers are scores, unless there is no more."""
        taken = self.sentences, self.categories
        roles = enumerate(self.roles)
        free = [at for at, role in roles if at not in taken and role not in ("id", "sentence")]
        return [at for at in free if self.roles[at] or not self._is_numeric(at)] or free

    def _only(self, places: list[int]) -> int:
        if len({self.columns[at] for at in places}) != 1:
            raise self._ambiguous(places)
        return places[0]

    def _chosen(self, asked: str) -> int:
        for same in (str, _plain):
            places = [
                at for at, name in enumerate(self.header) if name and same(name) == same(asked)
            ]
            if places:
                return self._only(places)
        if asked.isdecimal() and 1 <= int(asked) <= len(self.columns):
            return int(asked) - 1
        known = [name or str(at) for at, name in enumerate(self.header, 1)]
        raise unknown_name("--column", asked, known).at(self.name)

    def _ambiguous(self, places: Sequence[int]) -> InputError:
        listed = ", ".join(map(self.title, places or range(len(self.columns))))
        cause = f"it is unclear which column holds the predictions: {listed}"
        return InputError(
            cause, "Give its name, or its number from 1, with --column.", path=self.name
        )

    def _is_numeric(self, at: int) -> bool:
        """An empty column with a name is a system that gave no answers."""
        cells = self.columns[at]
        return all(map(_NO_ANSWER.fullmatch, cells)) and (any(cells) or not self.header[at])

    def _holds_forms(self, at: int) -> bool:
        if pattern := _LOOKS_LIKE.get(self.gold[0].kind):
            return any(map(pattern.search, self.columns[at]))
        tokens = {node.label for graph in self.gold for node in graph.nodes}
        known = Counter(token in tokens for cell in self.columns[at] for token in cell.split())
        return known[True] > known[False]

    @cached_property
    def _plain_texts(self) -> set[tuple[str, ...]]:
        return {plain_words(text) for text in self._texts} - {()}

    def _is_sentence(self, cell: str) -> bool:
        return cell in self._texts or ("(" not in cell and plain_words(cell) in self._plain_texts)

    def _read(self, lines: list[str]) -> tuple[list[str], list[list[str]]]:
        """The header, which may be empty, and the rows below it."""
        lines = _array_as_lines(lines)
        sample = [line for line in lines if line.strip()][:_SAMPLE]
        if 2 * sum(line.lstrip().startswith("{") for line in sample) > len(sample):
            records = [self._record(*line) for line in enumerate(lines, 1) if line[1].strip()]
            keys = list(dict.fromkeys(key for record in records for key in record))
            return keys or [""], [[record.get(key, "") for key in keys] for record in records]
        if 2 * sum(bool(IN_OUT.fullmatch(line)) for line in sample) > len(sample):
            pairs = filter(None, map(IN_OUT.fullmatch, lines))
            return ["input", "output"], [[cell.strip() for cell in p.groups("")] for p in pairs]
        if delimiter := self._delimiter(sample):
            lines = [line for line in lines if not _is_remark(line)]
        for at, line in enumerate(lines[:20]):
            if self._is_header(cells := _cells(line, delimiter)):
                # Files that were joined repeat their header.
                below = [other for other in lines[at + 1 :] if other != line]
                below = _rejoined(below, delimiter or ",", len(cells))
                return cells, [_cells(other, delimiter, len(cells)) for other in below]
            if (len(cells) == 1 and not delimiter) or any(map(self._is_sentence, cells)):
                break
        return [], [_cells(line, delimiter) for line in lines]

    def _is_header(self, cells: list[str]) -> bool:
        if any(cell in self._texts for cell in cells):
            return False
        if len(cells) == 1:
            is_answer = any(node.label == cells[0] for graph in self.gold for node in graph.nodes)
            return not is_answer and self._is_name(cells[0])
        return any(map(self._is_name, cells))

    def _is_name(self, cell: str) -> bool:
        if cell == self.asked:
            return not cell.isdecimal()
        return bool(re.fullmatch(r"#? ?[\w-]+( [\w-]+)?", cell) and _role(cell))

    def _delimiter(self, sample: list[str]) -> str | None:
        """Forms hold commas and semicolons too, so only a header or sentences show a table."""
        if 2 * sum("\t" in line.strip() or self._ends_bare(line) for line in sample) > len(sample):
            return "\t"
        for is_sentence in (self._texts.__contains__, self._is_sentence):
            counts = {}
            for mark in "\t,;|":
                rows = [cells for line in sample if len(cells := split_cells(line, mark)) > 1]
                headed = any(self._is_header(row) and "(" not in row[0] for row in rows[:3])
                counts[mark] = headed * len(sample) + sum(any(map(is_sentence, r)) for r in rows)
            best = max(counts, key=counts.__getitem__)
            if 4 * counts[best] > len(sample):
                return best
        return None

    def _ends_bare(self, line: str) -> bool:
        """Whether it is a sentence with an empty answer."""
        return line.endswith("\t") and line.strip() in self._texts

    def _record(self, number: int, line: str) -> dict[str, str]:
        try:
            return {key: _cell(value) for key, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            log.warning("%s:%d: counts as wrong: the line is not a JSON object", self.name, number)
            return {}


def _array_as_lines(lines: list[str]) -> list[str]:
    """A file that is one JSON array holds a record or a form in each item."""
    if lines[0].lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            items = json.loads("\n".join(lines))
            return [json.dumps(i) if isinstance(i, dict) else _cell(i) for i in items] or [""]
    return lines


def _rejoined(lines: list[str], delimiter: str, width: int) -> list[str]:
    """A quoted cell may hold line breaks. A quote that opens no such cell joins nothing."""
    rows, at = [], 0
    while at < len(lines):
        taken = 1
        if lines[at].count('"') % 2:
            reader = csv.reader(lines[at : at + _SAMPLE], delimiter=delimiter, strict=True)
            with suppress(csv.Error):
                taken = reader.line_num if len(next(reader)) == width else 1
        rows.append(" ".join(lines[at : at + taken]))
        at += taken
    return rows


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _role(name: str) -> str:
    """What a column's name says it holds. `gold_lf` and `predictedForm` are told by one word."""
    parts = re.split(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])", name)
    roles = {_ROLES.get(part.casefold()) for part in parts}
    in_part = next((role for role in ("prediction", "gold") if role in roles), "")
    return _ROLES.get(_plain(name), in_part)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return "" if value is None else str(value).strip()


def _is_remark(line: str) -> bool:
    return line.startswith("sep=") or (line.startswith("# ") and "(" not in line)


def _cells(line: str, delimiter: str | None, width: int = 0) -> list[str]:
    """An unquoted form may hold the delimiter. Two forms side by side are still two cells."""
    if delimiter is None:
        cell = line.strip()
        return [cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell]
    if delimiter != "\t" and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        balanced = all(cell.count("(") == cell.count(")") for cell in cells)
        if len(cells) == width or (balanced and not _AFTER_NOUN.search(line)):
            return [cell.strip() for cell in cells]
    return split_cells(line, delimiter)
