"""Commands that score parsers."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from semgraft import api
from semgraft.cli.options import DataArgument, FromFormat, JsonFlag, print_json
from semgraft.cli.tables import print_scores
from semgraft.parsers.loading import load_parser


def evaluate(
    data: DataArgument,
    /,
    *,
    model: str | None = None,
    limit: int | None = None,
    device: str = "cpu",
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Parse the sentences of gold data, and score the result.

    Parameters
    ----------
    model
        A trained parser's folder. Without it, the grammar that ships with semgraft.
    limit
        Score a seeded sample of this many sentences.
    device
        A torch device, such as cpu or cuda.
    """
    scores = api.evaluate(load_parser(model, device), data, format, limit)
    (print_json if json else print_scores)(scores)


def score(
    gold: DataArgument,
    predicted: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Score any system's predictions against gold forms.

    Parameters
    ----------
    predicted
        Rows like the gold file's, or one bare form a line. An empty line is a missing answer.
    """
    (print_json if json else print_scores)(api.score(gold, predicted, format))
