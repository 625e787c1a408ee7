"""Commands that score parsers."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from semgraft.cli.options import DataArgument, FromFormat, JsonFlag, Running, print_json
from semgraft.cli.tables import print_scores
from semgraft.results import scores

_DEFAULTS = Running()


def evaluate(
    data: DataArgument,
    /,
    *,
    running: Running = _DEFAULTS,
    limit: int | None = None,
    raw: Annotated[bool, Parameter(negative="")] = False,
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Parse the sentences of gold data, and score the result.

    Parameters
    ----------
    limit
        Score a seeded sample of this many sentences.
    raw
        Make a tree parser find the words too. By default it is given the treebank's.
    """
    result = scores.evaluate(running.parser(), data, format, limit, raw)
    (print_json if json else print_scores)(result)


def score(
    gold: DataArgument,
    predicted: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Score any system's predictions against gold forms, trees or anchored graphs.

    Parameters
    ----------
    predicted
        A file like the gold one, or one bare form a line. An empty line is a missing answer.
    """
    (print_json if json else print_scores)(scores.score(gold, predicted, format))
