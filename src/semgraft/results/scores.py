"""Scoring a parser, or any system's predictions, against gold data."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from semgraft import datasets, formats
from semgraft.datasets import Data
from semgraft.environment import collector_paused
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.files import check_output
from semgraft.io.tables import Cell, write_records
from semgraft.io.text import open_text
from semgraft.parsers.loading import Model, load_parser
from semgraft.parsers.running import parse_document, predict_all
from semgraft.scoring import predictions
from semgraft.scoring.accuracy import Scores
from semgraft.scoring.measures import example_row, measure
from semgraft.scoring.overlap import GraphScores
from semgraft.scoring.pairing import can_regroup, paired, passages
from semgraft.scoring.trees import checked

Predictions = Data | Iterable[str | None] | Mapping[str, str]

_NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)\b")


def evaluate(
    model: Model,
    data: Data,
    format: str | None = None,
    limit: int | None = None,
    raw: bool = False,
    document: bool = False,
    *,
    device: str = "cpu",
    decoder: str | None = None,
    int8: bool = False,
    any_language: bool = False,
) -> Scores | GraphScores:
    """Parse the sentences of gold data, and score the result. The parser sees no gold graph.

    Args:
        model: A parser, or its folder or name. By default the data chooses: `slog` for logical
            forms, `en-ud` for trees, and the English graph model for the rest.
        data: The gold data: a file, a named split or graphs.
        format: The data's format, if not as recognised.
        limit: Score a seeded sample of this many sentences.
        raw: Make a tree parser find the words too. By default it is given the treebank's.
        document: Give it running text, so that it must find the sentences as well.
        device: Where a neural parser runs, such as cpu or cuda.
        decoder: Another of the parser's decoders than the one that it was trained with.
        int8: Run a neural parser in 8 bits.
        any_language: Make an English model parse text that does not look like English.

    Example:
        >>> semgraft.evaluate(None, "demo:gen", limit=5).total
        5
    """
    if document and (raw or limit is not None):
        other = "--raw" if raw else "--limit"
        cause = f"--document scores the whole text, and cannot go with {other}"
        raise InputError(cause, "Leave one of them out.")
    gold: Iterable[Graph] = (checked(graph, path=data) for graph in datasets.stream(data, format))
    (first,) = _some([*islice(gold, 1)])
    gold = chain([first], gold)
    parser = load_parser(model, device, decoder, int8, wanted=first.kind, any_language=any_language)
    if not document:
        gold = gold if limit is None else datasets.sample(list(gold), limit, seed=0)
        return measure(paired(predict_all(gold, parser, raw)))
    if not can_regroup(gold := list(gold)):
        raise InputError("--document needs gold trees or anchored graphs", "Leave it out.")
    return measure(passages(gold, list(parse_document("".join(_running_text(gold)), parser))))


def _running_text(gold: Sequence[Graph]) -> Iterator[str]:
    """The sentences as they stood: only a new paragraph or document shows a break."""
    for graph in gold:
        if any(map(_NEW_PARAGRAPH.match, graph.origin.comments or ())):
            yield "\n\n"
        joined = graph.nodes and "SpaceAfter=No" in str(graph.nodes[-1].get("misc"))
        yield " ".join(graph.text.split()) + ("" if joined else " ")


@collector_paused()
def score(
    gold: Data | Iterable[str],
    predicted: Predictions,
    format: str | None = None,
    *,
    column: str | int | None = None,
    renumber: bool = False,
    examples: str | Path | None = None,
) -> Scores | GraphScores:
    """Score any system's predictions. One that is missing or unreadable is wrong.

    Args:
        gold: A file, a named split, graphs, (sentence, form) pairs or bare forms. Their kind
            decides the measure.
        predicted: A file or a profile's folder; graphs or forms in gold's order, with None for a
            missing one; or (sentence, form) pairs or a mapping, in any order.
        format: The gold data's format, if not as recognised.
        column: The predictions' column in a table: its name, or its number from 1.
        renumber: Sort the conjuncts and renumber the variables first, as SLOG's own script does.
        examples: A file to write, with a row for each sentence and what was wrong in it.

    Example:
        >>> gold = [("Zoe smiled .", "smile . agent ( x _ 1 , Zoe )")]
        >>> semgraft.score(gold, ["smile.agent(x_1, Zoe)"]).accuracy
        100.0
    """
    if examples is not None:
        check_output(examples, gold, predicted)
    wanted = load_gold(gold, format)
    found = match(wanted, predicted, None if column is None else str(column)).passages
    if examples is None:
        return measure(found, renumber)
    rows: list[dict[str, Cell]] = []
    scores = measure(found, renumber, lambda one: rows.append(example_row(one)))
    write_records(examples, rows)
    return scores


def load_gold(gold: Any, format: str | None) -> list[Graph]:
    if isinstance(gold, str | Path) or hasattr(gold, "read"):
        return _some([checked(graph, path=gold) for graph in datasets.stream(gold, format)])
    items = _some(predictions.listed(gold))
    if all(isinstance(item, Graph) for item in items):
        return [checked(graph, anew=True) for graph in items]
    if all(isinstance(item, str) for item in items):
        return datasets.loads("\n".join(item + "\n" * ("\n" in item) for item in items), format)
    return list(formats.read(predictions.as_source(items, "the gold data"), format))


def match(gold: list[Graph], predicted: Any, column: str | None) -> predictions.Matched:
    if not isinstance(predicted, str | Path):
        return predictions.match_values(gold, predicted, column)
    if predicted == "-" or (os.path.exists(predicted) and not Path(predicted).is_dir()):  # noqa: PTH110
        return predictions.match_file(gold, open_text(predicted), column)
    records = datasets.scan(predicted)
    if column is not None:
        raise InputError("--column is for tables of forms", "Leave it out.", path=predicted)
    return predictions.match_records(gold, records, str(predicted))


def _some(gold: list[Any]) -> list[Any]:
    if not gold:
        raise InputError("there is nothing to score", "Give at least one gold form.")
    return gold
