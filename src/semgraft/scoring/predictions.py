"""Any system's predictions, from a file or from Python, matched to the gold data.

A broken prediction is only wrong.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from semgraft import formats
from semgraft.errors import InputError, log
from semgraft.formats.conllu import NoTreeError
from semgraft.graph import Graph, Remarks
from semgraft.io.text import Line, Source
from semgraft.scoring import pairing
from semgraft.scoring.columns import Table
from semgraft.scoring.equality import FORM_KINDS, same_form
from semgraft.scoring.pairing import (
    Key,
    Passage,
    characters,
    grouped,
    pair_by,
    passages,
    plain_words,
)
from semgraft.scoring.trees import checked

_FORMS_TO_RECOGNISE = 300

_PREDICTIONS = "the predictions"


class Matched(NamedTuple):
    passages: Iterable[Passage]
    rows: int
    """How many of the gold sentences the system has a row for, and how many more rows it has.
    A broken row may stand for any sentence that has none, and is never one too many."""


def match_file(gold: Sequence[Graph], source: Source, column: str | None = None) -> Matched:
    lines, name = list(source.kept().lenient()), formats.recognise(source)
    notation, of_forms = formats.notation(name), gold[0].kind in FORM_KINDS
    records = [] if of_forms and notation.read_form else list(notation.scan(source))
    graphs = (record for record in records if isinstance(record, Graph))
    # A broken first form can look like Penman, and a table's keys like MRP's.
    if of_forms and not any(graph.kind in FORM_KINDS or graph.text for graph in graphs):
        return _match_table(gold, Table(source, gold, column))
    if column is not None:
        cause = f"--column is for tables of forms, and this is read as {name}"
        raise InputError(cause, "Leave it out.", path=source.name)
    if name == "penman" and len(records) != len(gold) == len(lines) and _one_on_each(lines):
        empty = Graph("", remarks=Remarks(refused="its line is empty"))
        records = [next(notation.scan(Source(source.name, iter([line]))), empty) for line in lines]
    return match_records(gold, records, source.name)


def _one_on_each(lines: list[Line]) -> bool:
    """Whether each line is a graph or a missing one, rather than empty lines parting graphs."""
    starts = "".join(text[:1].strip() or ("_" if text.strip() else " ") for _, text in lines)
    return not set(starts) & set("#_") and ("((" in starts or starts.startswith(" "))


def match_records(
    gold: Sequence[Graph], records: Iterable[Graph | InputError], name: str
) -> Matched:
    """Graphs are found by their text and id. If there is neither to go by, they come in order."""
    answers, last = [], None
    for record in records:
        if isinstance(record, NoTreeError):
            raise record
        if not isinstance(record, InputError):
            answers.append(checked(record, path=name))
        elif record is not last:  # A line that is no text raises again for what trails its graph.
            log.warning("%s:%s: counts as wrong: %s", name, record.line, record.cause)
            answers.append(Graph("", remarks=Remarks(refused=record.cause)))
        last = record
    if not answers:
        raise InputError("the file holds no data", "Check the path.", path=name)
    readable = [answer for answer in answers if not answer.remarks.refused or answer.text]
    sides = gold, readable
    shared = [n for n in ("id", "text") if all(any(getattr(g, n) for g in own) for own in sides)]
    if readable and not shared:
        places = _in_order(len(gold), len(answers), name, "graphs")
        log.info("%s: matched %d graphs by their order", name, len(places))
        found = [Passage([g], [answers[at]] if at in places else []) for at, g in enumerate(gold)]
        return Matched(map(_with_text, found), len(answers))
    found = passages(gold, readable)
    answered = sum(len(passage.gold) for passage in found if passage.predicted)
    used = sum(len(passage.predicted) for passage in found)
    _report(name, answered, len(gold) - answered, len(readable) - used)
    how = "across sentence breaks, by their characters"
    if all(len(passage.gold) == 1 >= len(passage.predicted) for passage in found):
        how = f"by their {' and '.join(shared)}"
    log.info("%s: matched %d graphs %s", name, used, how)
    rows = min(len(gold), answered + len(answers) - len(readable)) + len(readable) - used
    return Matched(map(_with_text, found), rows)


def _with_text(passage: Passage) -> Passage:
    """The anchors of a prediction that does not repeat its text count in gold's."""
    text = passage.gold[0].text
    found = [graph if graph.text else replace(graph, text=text) for graph in passage.predicted]
    return Passage(passage.gold, found)


def _read_forms(gold: Sequence[Graph], forms: Sequence[str], name: str = "") -> Iterator[Graph]:
    """Read each gold row's form. Logical forms may be in another notation than gold's.

    If their file has a `name`, a warning counts the unreadable ones.
    """
    kind = gold[0].kind
    sample = sorted(forms)[:: len(forms) // _FORMS_TO_RECOGNISE + 1]
    names = [formats.recognise_forms(sample), gold[0].origin.notation, *formats.FORMATS]
    notations = (formats.notation(name) for name in names if name and name in formats.FORMATS)
    read_form = next(each.read_form for each in notations if each.kind == kind and each.read_form)
    unreadable = 0
    for graph, form in zip(gold, forms, strict=True):
        try:
            yield read_form(form, graph.text) if form else Graph(graph.text)
        except InputError as error:
            unreadable += 1
            yield Graph(graph.text, remarks=Remarks(refused=error.cause, written=form))
    if unreadable and name:
        log.warning("%s: %d forms are unreadable", name, unreadable)


def _match_table(gold: Sequence[Graph], table: Table) -> Matched:
    places, rows, how = _find_rows(gold, table)

    def answers(cells: Sequence[str]) -> list[str]:
        return [cells[places[at]] if at in places else "" for at in range(len(gold))]

    def is_gold(cells: Sequence[str]) -> bool:
        pairs = zip(gold, answers(cells), _read_forms(gold, answers(cells)), strict=True)
        return all(same_form(graph, found) for graph, form, found in pairs if form) and any(cells)

    column = table.predictions(is_gold)
    what = f"column {table.title(column)}" if len(table.columns) > 1 else "one form on each line"
    log.info("%s: scored %s; matched %d rows by their %s", table.name, what, len(places), how)
    forms = answers(table.columns[column])
    if how == "sentence":
        _settle_twins(gold, forms)
    found = _read_forms(gold, forms, table.name)
    return Matched(pairing.paired(zip(gold, found, strict=True)), rows)


def _find_rows(gold: Sequence[Graph], table: Table) -> tuple[dict[int, int], int, str]:
    """The row of each gold sentence that has one, the number of rows, and how they were found."""
    filled = [at for at, row in enumerate(zip(*table.columns, strict=True)) if any(row)]
    texts, ids, categories = (
        [""] * len(table.columns[0]) if at is None else table.columns[at]
        for at in (table.sentences, table.named("id"), table.categories)
    )
    keys: list[Key] = [
        lambda row: row.text and row.id and (row.id, row.text),
        lambda row: row.text and row.category and (row.category, row.text),
        lambda row: row.text,
        lambda row: characters(row.text),
        lambda row: characters(row.text).casefold(),
        lambda row: plain_words(row.text),
    ]
    how = "sentence"
    if table.sentences is None:
        if not filled or not {ids[at] for at in filled} <= {graph.id for graph in gold} - {""}:
            _refuse_unknown_rows(table, [ids[at] for at in filled])
            count = max(min(len(texts), len(gold)), filled[-1] + 1 if filled else 0)
            return _in_order(len(gold), count, table.name, "forms"), count, "order"
        keys, how = [lambda row: row.id], "id"
    rows = [Graph(texts[at], id=ids[at], category=categories[at], kind="text") for at in filled]
    places = pair_by(keys, gold, rows)
    _report(table.name, len(places), len(gold) - len(places), len(rows) - len(places))
    count = len(rows) + min(table.broken, len(gold) - len(places))
    return {at: filled[place] for at, place in places.items()}, count, how


def _refuse_unknown_rows(table: Table, ids: list[str]) -> None:
    """Rows that say which they are may not be taken in order, if that is not what they say."""
    numbers = [int(name) for name in ids if name.isdecimal()]
    shuffled = numbers and numbers != list(range(numbers[0], numbers[0] + len(ids)))
    other_sentences = not any(table.header) and any(
        " " in cells[0] and not any("(" in cell for cell in cells) for cells in table.columns[:-1]
    )
    if shuffled or other_sentences:
        _report(table.name, 0, 0, 0)


def _settle_twins(gold: Sequence[Graph], forms: list[str]) -> None:
    """Where one sentence has several gold forms, the order of its rows does not say which is
    meant. Each form takes an answer that equals it, if there is one."""
    for places in grouped(range(len(gold)), lambda at: gold[at].text).values():
        own = [gold[at] for at in places]
        if len(own) == 1 or len({forms[at] for at in places}) == 1:
            continue
        if all(same_form(own[0], other) for other in own):
            continue
        spelled = sorted(forms[at] for at in places)
        left = list(zip(spelled, _read_forms(own, spelled), strict=True))
        wrong = []
        for at in places:
            equal = next((answer for answer in left if same_form(gold[at], answer[1])), None)
            if equal:
                left.remove(equal)
                forms[at] = equal[0]
            else:
                wrong.append(at)
        for at, (form, _) in zip(wrong, left, strict=True):
            forms[at] = form


def _in_order(wanted: int, found: int, name: str, what: str) -> dict[int, int]:
    if found > wanted:
        cause = f"holds {found:,} {what} for {wanted:,} gold rows"
        fix = "Give one for each gold row, in order, or give each with its sentence."
        raise InputError(cause, fix, path=name)
    if absent := wanted - found:
        log.warning("%s: taken in order, the last %d answers are missing, and wrong", name, absent)
    return {at: at for at in range(found)}


def _report(name: str, matched: int, absent: int, extra: int) -> None:
    if not matched:
        fix = "Give the predictions for this gold file, or bare forms, one on each line."
        raise InputError("none of its sentences is in the gold data", fix, path=name)
    if absent:
        log.warning("%s: %d sentences have no row, and count as wrong", name, absent)
    if extra:
        log.warning("%s: %d rows match no gold sentence", name, extra)


def match_values(gold: Sequence[Graph], values: Any, column: str | None) -> Matched:
    """Pairs and records are found by their sentence. Graphs and bare forms come in gold's order."""
    items: list[Any] = [None if _is_missing(item) else item for item in listed(values)]
    # The lines of a table or of an open file are read as that file is.
    tabbed = any(isinstance(item, str) and "\t" in item.strip() for item in items)
    if hasattr(values, "read") or (tabbed and gold[0].kind in FORM_KINDS):
        lines = [item.rstrip("\r\n") if isinstance(item, str) else item for item in items]
        return match_file(gold, as_source(lines, _PREDICTIONS), column)
    if not all(isinstance(item, Graph | str | None) for item in items):
        return match_file(gold, as_source(items, _PREDICTIONS), column)
    if column is not None:
        raise InputError("column is for tables and records", "Leave it out.")
    items = [checked(item, anew=True) if isinstance(item, Graph) else item for item in items]
    if all(isinstance(item, Graph) for item in items) and pairing.can_regroup(gold):
        sentences = ([characters(graph.text) for graph in side] for side in (gold, items))
        if pairing.regrouped(*sentences):
            return Matched(passages(gold, items), len(gold))
    if len(items) != len(gold):
        cause = f"there are {len(items):,} predictions for {len(gold):,} gold forms"
        raise InputError(cause, "Give one for each, in order.")
    texts = [item.strip() if isinstance(item, str) else "" for item in items]
    if gold[0].kind in FORM_KINDS:
        read = [[graph] for graph in _read_forms(gold, texts, _PREDICTIONS)]
    else:
        read = [[*_graph_in(text)] for text in texts]
    found = (
        Passage([graph], [item] if isinstance(item, Graph) else own)
        for graph, item, own in zip(gold, items, read, strict=True)
    )
    return Matched([*map(_with_text, found)], len(items))


def listed(values: Any) -> list[Any]:
    if isinstance(values, Graph):
        return [values]
    if isinstance(values, Mapping):
        return list(values.items())
    if getattr(values, "columns", None) is not None:  # A data frame would give its column names.
        values = values.to_dict("records")
    try:
        return [*values]
    except TypeError:
        cause = f"cannot score a value of the type {type(values).__name__}"
        raise InputError(cause, "Give a path, or a list of graphs or forms.") from None


def _is_missing(item: object) -> bool:
    """A data frame has NaN for an empty cell."""
    return item is None or (isinstance(item, float) and item != item)


def as_source(items: list[Any], name: str) -> Source:
    """Values as the lines of a file, so that they are read as a file is."""

    def lines() -> Iterator[str]:
        for item in items:
            if isinstance(item, str):
                yield from (*item.split("\n"), *[""] * ("\n" in item))
            elif item is not None:
                record = {k: v for k, v in _record(item).items() if not _is_missing(v)}
                yield json.dumps(record, default=str)

    return Source(name, enumerate(lines(), 1))


def _record(item: Any) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    if isinstance(item, Sequence | np.ndarray) and len(item) in (2, 3):
        return dict(zip(("sentence", "form", "category"), item, strict=False))
    fix = "Give graphs, forms as strings, (sentence, form) pairs or records, but not a mixture."
    raise InputError(f"cannot score {item!r:.60}", fix)


def _graph_in(text: str) -> Iterator[Graph]:
    """The graph that a string of Penman, MRP or CoNLL-U holds, if it holds just one."""
    records = list(formats.scan(as_source([text], _PREDICTIONS))) if text else []
    if len(records) == 1 and isinstance(records[0], Graph):
        yield checked(records[0])
    elif records and isinstance(records[0], NoTreeError):
        raise records[0]
    elif text:
        log.warning("an unreadable graph counts as wrong: %.60s", text)
