"""A table of predictions: which column holds the sentences, and which the answers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import zip_longest

from semgraft.errors import InputError, log, unknown_name
from semgraft.graph import Graph
from semgraft.io.cells import Row
from semgraft.io.table_reader import key, open_table
from semgraft.io.text import Source
from semgraft.scoring.pairing import plain_words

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
_LOOKS_LIKE = {
    "logical": re.compile(r"\([^()]*=|[(,]\s*(x\s*_?\s*)?\d+\s*[,)]|LAMBDA\b"),
    "term": re.compile(r"^[^\s(]+\s*\("),
}


class Table:
    """A file's cells, by column. A file of bare forms has one column, with its empty lines."""

    def __init__(self, source: Source, gold: Sequence[Graph], column: str | None = None) -> None:
        self.name, self.gold, self.asked = source.name, gold, column
        self.broken = 0
        self._texts = {graph.text for graph in gold}
        if not source.head(1):
            raise InputError("the file holds no data", "Check the path.", path=source.name)
        table = open_table(
            source, self._is_header, lambda cells: any(map(self._is_sentence, cells))
        )
        rows = [self._cells(row) for row in table]
        self.header = table.header or ([] if any(rows) else [""])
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
            if self.roles[at] == "prediction" and (at in forms or key(self.header[at]) in _ROLES)
        ]
        if named:
            return self._only(named)
        not_gold = [at for at in free if self.roles[at] != "gold"]
        likely = [at for at in not_gold if at in forms] or [at for at in not_gold if self.roles[at]]
        chosen = self._only(likely or free)
        rivals = [at for at in not_gold if self.columns[at] != self.columns[chosen]]
        # It may be a copy of the gold forms, beside a system that wrote nothing like a form.
        if (rivals or self.roles[chosen] == "gold") and is_gold(self.columns[chosen]):
            wordy = any(" " in cell for at in rivals for cell in self.columns[at])
            if wordy or any(self.roles[at] or self.gold[0].kind == "string" for at in rivals):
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
        for same in (str, key):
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
        fix = "Give its name, or its number from 1, with --column."
        return InputError(cause, fix, path=self.name)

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

    def _cells(self, row: Row | InputError) -> list[str]:
        if isinstance(row, InputError):
            log.warning("%s:%s: counts as wrong: %s", self.name, row.line, row.cause)
            self.broken += 1
            return []
        return row.cells

    def _is_header(self, cells: list[str]) -> bool:
        if any(cell in self._texts for cell in cells):
            return False
        if len(cells) == 1:
            is_answer = any(node.label == cells[0] for graph in self.gold for node in graph.nodes)
            return not is_answer and self._is_name(cells[0])
        return "(" not in cells[0] and any(map(self._is_name, cells))

    def _is_name(self, cell: str) -> bool:
        if cell == self.asked:
            return not cell.isdecimal()
        return bool(re.fullmatch(r"#? ?[\w-]+( [\w-]+)?", cell) and _role(cell))


def _role(name: str) -> str:
    """What a column's name says it holds. `gold_lf` and `predictedForm` are told by one word."""
    parts = re.split(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])", name)
    roles = {_ROLES.get(part.casefold()) for part in parts}
    in_part = next((role for role in ("prediction", "gold") if role in roles), "")
    return _ROLES.get(key(name), in_part)
