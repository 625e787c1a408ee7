"""Test suites: minimal pairs, and SyntaxGym's items. A pair is an item with no formula."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from semgraft import datasets
from semgraft.datasets import suites
from semgraft.datasets.download import open_pinned
from semgraft.errors import InputError, log, unknown_name
from semgraft.io import sheets
from semgraft.io.cells import is_json, json_values
from semgraft.io.sheets import Frame, Record, Role, Sheet, Table, tidy
from semgraft.io.text import Source, open_text
from semgraft.lm.bench.formulas import Formula, Surprisals

NAMED = ("blimp", "syntaxgym")

Suites = Table | Iterable[str | Path]
"""A name, a file or several of them; or a table of pairs."""

_GOOD_NAMES = "good sentencegood goodsentence", "grammatical acceptable sentencegrammatical"
_BAD_NAMES = "bad sentencebad badsentence", "ungrammatical unacceptable sentenceungrammatical"
_GOOD = Role("the good sentence", "--good", (*_GOOD_NAMES, "correct"))
_BAD = Role("the bad sentence", "--bad", (*_BAD_NAMES, "incorrect"))
_SUITE = Role("the suite", "", ("suite", "uid", "paradigm"))
_PHENOMENON = Role("the phenomenon", "", ("phenomenon", "linguisticsterm"))
_ITEM = Role("the item", "", ("item", "pairid", "id"))
_SUITE_KEYS = {"items", "predictions"}
_BLIMP_PHENOMENA = {"s-selection": "argument_structure"}
"""BLiMP's files have a thirteenth term, which is folded into its twelve phenomena."""


class Item(NamedTuple):
    suite: str
    phenomenon: str
    name: str
    conditions: dict[str, dict[int, str]]
    """Each condition's regions by number, in their order."""
    formulas: Sequence[Formula] = ()
    averaged: bool = False
    """Whether a region has the mean of its tokens' surprisals, not the sum."""

    @property
    def is_pair(self) -> bool:
        return not self.formulas

    def margin(self, surprisals: Surprisals) -> float:
        """By how many bits its weakest formula holds. It is NaN if a sentence is missing."""
        if self.formulas:
            return min(formula.margin(surprisals) for formula in self.formulas)
        whole = all(regions[1] for regions in self.conditions.values())
        return surprisals["bad", None] - surprisals["good", None] if whole else math.nan


class _Region(Struct):
    region_number: int
    content: str | None = None


class _Condition(Struct):
    condition_name: str
    regions: list[_Region]


class _Item(Struct):
    conditions: list[_Condition]
    item_number: int | str | None = None


class _Prediction(Struct):
    formula: str


class _Meta(Struct):
    name: str = ""
    metric: Literal["sum", "mean"] = "sum"
    phenomenon: str = ""


class _Suite(Struct):
    predictions: list[_Prediction | str]
    items: list[_Item]
    meta: _Meta = msgspec.field(default_factory=_Meta)


def read_items(
    data: Suites, limit: int | None = None, good: str | None = None, bad: str | None = None
) -> list[Item]:
    """The items of all the suites, or the first `limit` of each."""
    if limit is not None and limit < 1:
        raise InputError(f"cannot use {limit} items", "Give --limit 1 or more.")
    parts: list[Any] = [data] if isinstance(data, str | Path | Frame) else list(data)
    if not parts:
        raise InputError("there is nothing to judge", "Give blimp, syntaxgym or a file.")
    if isinstance(parts[0], Mapping | Frame):
        sheet = sheets.read_sheet(parts[0] if isinstance(parts[0], Frame) else parts, ())
        items = list(_pairs(sheet, "pairs", good, bad))
    else:
        items = _of_files([source for part in parts for source in _sources(part)], good, bad)
    places = defaultdict[str, Iterator[int]](count)
    return [item for item in items if limit is None or next(places[item.suite]) < limit]


def _sources(data: str | Path) -> Iterator[Source]:
    corpus, _, split = str(data).partition(":")
    if corpus in NAMED and isinstance(data, str) and not Path(data).is_file():
        if split not in (known := suites.SPLITS[corpus]):
            raise unknown_name("suite", data, [f"{corpus}:{name}" for name in known if name])
        yield from map(open_pinned, suites.chosen(corpus, split).values())
    elif datasets.is_named(data):
        raise unknown_name("test suite", str(data), list(NAMED))
    else:
        yield open_text(data)


def _of_files(sources: list[Source], good: str | None, bad: str | None) -> list[Item]:
    items: list[Item] = []
    homes: dict[str, Source] = {}
    for source in sources:
        own = _of_file(source.kept(), good, bad)
        for suite in dict.fromkeys(item.suite for item in own):
            if homes.setdefault(suite, source) is not source:
                cause = f"the suite '{suite}' is in {homes[suite].name} too"
                raise InputError(cause, "Give each suite once, or rename one.", path=source.name)
        items += own
    return items


def _of_file(source: Source, good: str | None, bad: str | None) -> list[Item]:
    name = Path(source.name.removesuffix(".gz")).stem
    first = next(json_values(source), None) if is_json(source) else None
    if not (isinstance(first, tuple) and isinstance(first[1], dict) and _SUITE_KEYS & {*first[1]}):
        expected = [*_GOOD.keys, *_BAD.keys, good or "", bad or ""]
        return list(_pairs(sheets.read_sheet(source, expected), name, good, bad))
    contents = sheets.read_sheet(source, ()).rows
    try:
        return [item for content in contents for item in _syntaxgym(content, name)]
    except InputError as error:
        places = (number for number, text in source if error.excerpt and error.excerpt in text)
        raise error.at(source.name, next(places, None)) from None


def _pairs(sheet: Sheet, name: str, good: str | None, bad: str | None) -> Iterator[Item]:
    columns = [sheet.require(_GOOD, good), sheet.require(_BAD, bad)]
    if columns[0] == columns[1]:
        cause = f"the column '{columns[0]}' is given for both sentences"
        raise InputError(cause, "Give --good and --bad different columns.", path=sheet.path)
    labels = [sheet.find(role) for role in (_SUITE, _PHENOMENON, _ITEM)]
    rows = zip(*map(sheet.texts, (*columns, *labels)), strict=True)
    for row, (better, worse, suite, phenomenon, item) in enumerate(rows):
        if not better or not worse:
            log.warning("%s", sheet.error(row, "a sentence is empty, so the pair is wrong", ""))
        yield Item(
            suite or phenomenon or name,
            _BLIMP_PHENOMENA.get(phenomenon, phenomenon),
            item or str(row + 1),
            {"good": {1: better}, "bad": {1: worse}},
        )


def _syntaxgym(record: Record, file_name: str) -> Iterator[Item]:
    fix = "A suite has `predictions`, and `items` whose `conditions` have `regions`."
    try:
        content = {key: value for key, value in record.items() if value is not None}
        suite = msgspec.convert(content, _Suite, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"is no SyntaxGym suite: {error}", fix) from None
    if not suite.predictions or not suite.items:
        raise InputError(f"the suite has no {'items' if suite.predictions else 'predictions'}", fix)
    name = suite.meta.name or file_name
    phenomenon = suite.meta.phenomenon or suites.phenomenon(name)
    formulas = [Formula(p if isinstance(p, str) else p.formula) for p in suite.predictions]
    if suites.phenomenon(name):  # Hu et al. scored each of their suites by its first formula.
        del formulas[1:]
    for place, item in enumerate(suite.items, 1):
        label = str(place if item.item_number is None else item.item_number)
        conditions = _conditions(item, label)
        for formula in formulas:
            _check_regions(formula, conditions, label)
        yield Item(name, phenomenon, label, conditions, formulas, suite.meta.metric == "mean")


def _conditions(item: _Item, label: str) -> dict[str, dict[int, str]]:
    conditions: dict[str, dict[int, str]] = {}
    for condition in item.conditions:
        name = condition.condition_name
        regions = {region.region_number: tidy(region.content) for region in condition.regions}
        if name in conditions or len(regions) < len(condition.regions):
            cause = f"item {label} has the condition '{name}', or one of its regions, twice"
            raise InputError(cause, "Give each once.")
        conditions[name] = dict(sorted(regions.items()))
    return conditions


def _check_regions(formula: Formula, conditions: dict[str, dict[int, str]], label: str) -> None:
    for (condition, region), column in formula.regions:
        if condition not in conditions:
            cause = f"item {label} has no condition '{condition}'"
            raise formula.error(cause, column, f"It has: {', '.join(conditions)}.")
        if region is not None and region not in conditions[condition]:
            cause = f"item {label} has no region {region} in '{condition}'"
            fix = f"It has: {', '.join(map(str, conditions[condition]))}."
            raise formula.error(cause, column, fix)
