"""Any system's prediction file, matched to the gold rows. A broken prediction is only wrong."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from typing import TypeVar

from semgraft import formats
from semgraft.errors import InputError, log
from semgraft.formats.logical.rows import Row, holds_rows, split_rows
from semgraft.graph import Graph, Remarks
from semgraft.io.text import Source
from semgraft.text.tokens import is_punctuation, tidy, words

Answer = TypeVar("Answer")


def read_predictions(gold: Sequence[Graph], source: Source) -> Iterator[Graph]:
    """One graph for each gold row; one with no nodes where the answer is missing or unreadable."""
    if (notation := formats.recognise(source)) in ("mrp", "conllu") or gold[0].kind != "logical":
        yield from _read_graphs(gold, source, notation)
        return
    forms = _by_sentence(gold, source) if holds_rows(source) else _by_line(gold, source)
    notation = formats.recognise_forms(forms) or gold[0].origin.notation
    in_rows = notation in formats.FORMATS and formats.notation(notation).read_form
    read_form = in_rows or formats.logical_form_reader("cogs")
    unreadable = 0
    for graph, form in zip(gold, forms, strict=True):
        try:
            yield read_form(form, graph.text) if form else Graph(graph.text)
        except InputError as error:
            yield Graph(graph.text, remarks=Remarks(refused=error.cause))
            unreadable += 1
    if unreadable:
        log.warning("%s: %d unreadable forms count as wrong", source.name, unreadable)


def _read_graphs(gold: Sequence[Graph], source: Source, notation: str) -> list[Graph]:
    """A graph is found by its text, or by its id if it has no text."""
    key = _key if gold[0].kind == "logical" else _characters
    answers: dict[Hashable, deque[Graph]] = {}
    for record in formats.scan(source, notation):
        if isinstance(record, InputError):
            log.warning("%s:%s: counts as wrong: %s", source.name, record.line, record.cause)
        elif record.text or record.nodes:
            name = key(record.text) if record.text else record.id
            answers.setdefault(name, deque()).append(record)
    queues = [answers.get(key(graph.text)) or answers.get(graph.id) for graph in gold]
    return [
        Graph(graph.text) if found is None else found
        for graph, found in zip(gold, _deal(queues, answers, source), strict=True)
    ]


def _characters(sentence: str) -> tuple[str, ...]:
    return ("".join(sentence.split()),)


def _key(sentence: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in words(tidy(sentence)) if not is_punctuation(word))


def _by_sentence(gold: Sequence[Graph], source: Source) -> list[str]:
    """Rows are found by their sentence, so a row that is missing does not shift the others."""
    answers: dict[Hashable, deque[str]] = {}
    for row in split_rows(source):
        if isinstance(row, Row):
            answers.setdefault(_key(row.sentence), deque()).append(row.form)
    queues = [answers.get(_key(graph.text)) for graph in gold]
    return [form or "" for form in _deal(queues, answers, source)]


def _deal(
    queues: list[deque[Answer] | None], answers: dict[Hashable, deque[Answer]], source: Source
) -> list[Answer | None]:
    """Each gold row takes the next answer for its sentence."""
    if not any(queues):
        fix = "Give the predictions for this gold file, or bare forms, one on each line."
        raise InputError("none of its sentences is in the gold data", fix, path=source.name)
    dealt = [queue.popleft() if queue else None for queue in queues]
    if absent := dealt.count(None):
        log.warning("%s: %d sentences have no row, and count as wrong", source.name, absent)
    if extra := sum(map(len, answers.values())):
        log.warning("%s: %d rows match no gold sentence", source.name, extra)
    return dealt


def _by_line(gold: Sequence[Graph], source: Source) -> list[str]:
    forms = [_unquoted(text.strip()) for _, text in source]
    if not forms:
        raise InputError("the file holds no data", "Check the path.", path=source.name)
    while len(forms) > len(gold) and not forms[-1]:
        forms.pop()
    if len(forms) > len(gold):
        cause = f"holds {len(forms):,} forms for {len(gold):,} gold rows"
        fix = "Give one line for each gold row, in order, with no header."
        raise InputError(cause, fix, path=source.name)
    if absent := len(gold) - len(forms):
        log.warning("%s: the last %d answers are missing, and count as wrong", source.name, absent)
    return forms + [""] * absent


def _unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
