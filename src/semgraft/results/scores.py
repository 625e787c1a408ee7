"""Scoring a parser, or any system's predictions, against gold data."""

from __future__ import annotations

from pathlib import Path

from semgraft import datasets
from semgraft.datasets import Data
from semgraft.errors import InputError
from semgraft.io.text import open_text
from semgraft.parsers.running import Model, load_parser, predict_all
from semgraft.scoring.accuracy import Scores
from semgraft.scoring.measures import measure
from semgraft.scoring.overlap import GraphScores
from semgraft.scoring.predictions import read_predictions


def evaluate(
    model: Model, data: Data, format: str | None = None, limit: int | None = None, raw: bool = False
) -> Scores | GraphScores:
    """Parse the sentences of gold data, and score the result. The parser sees no gold graph.

    Args:
        model: A parser, its folder, or None for the shipped grammar.
        data: The gold data: a file, a named split or graphs.
        format: The data's format, if not as recognised.
        limit: Score a seeded sample of this many sentences.
        raw: Make a tree parser find the words too. By default it is given the treebank's.

    Example:
        >>> semgraft.evaluate(None, "demo:gen", limit=5).total
        5
    """
    graphs = datasets.stream(data, format)
    gold = graphs if limit is None else datasets.sample(list(graphs), limit, seed=0)
    return measure(predict_all(gold, load_parser(model), raw))


def score(gold: Data, predicted: Data, format: str | None = None) -> Scores | GraphScores:
    """Score any system's predictions. One that is missing or unreadable is wrong.

    Args:
        gold: A file, a named split or graphs. Their kind decides the measure.
        predicted: A file of rows or bare forms, or graphs in gold's order.
        format: The gold data's format, if not as recognised.

    Example:
        >>> semgraft.score("demo:dev", "demo:dev").accuracy
        100.0
    """
    wanted = datasets.load(gold, format)
    if isinstance(predicted, str | Path) and not datasets.is_named(predicted):
        return measure(zip(wanted, read_predictions(wanted, open_text(predicted)), strict=True))
    found = datasets.load(predicted)
    if len(found) != len(wanted):
        cause = f"there are {len(found):,} predictions for {len(wanted):,} gold forms"
        raise InputError(cause, "Give one for each, in order.")
    return measure(zip(wanted, found, strict=True))
