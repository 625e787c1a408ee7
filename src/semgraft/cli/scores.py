"""Commands that score parsers."""

from __future__ import annotations

from typing import Annotated, Literal

from cyclopts import Parameter

from semgraft.cli.options import DataArgument, FromFormat, JsonFlag, Running, print_json
from semgraft.cli.tables import print_scores
from semgraft.errors import log
from semgraft.results import comparison, scores

_DEFAULTS = Running()

Flag = Annotated[bool, Parameter(negative="")]
Column = Annotated[
    str | None, Parameter(help="The predictions' column in a table: its name, or its number.")
]
Renumber = Annotated[
    bool,
    Parameter(negative="", help="Sort conjuncts and renumber variables, as SLOG's script does."),
]


def evaluate(
    data: DataArgument,
    /,
    *,
    running: Running = _DEFAULTS,
    limit: int | None = None,
    raw: Flag = False,
    document: Flag = False,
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
    document
        Give the parser running text, so that it must find the sentences as well.
    """
    result = scores.evaluate(running.parser(), data, format, limit, raw, document)
    (print_json if json else print_scores)(result)


def score(
    gold: DataArgument,
    predicted: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    column: Column = None,
    renumber: Renumber = False,
    examples: str | None = None,
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Score any system's predictions against gold forms, trees or graphs.

    Parameters
    ----------
    predicted
        A file like the gold one, or one bare form a line. An empty line is a missing answer.
    examples
        Write a row for each sentence to this file: TSV, or .csv, .md, .tex or .jsonl.
    """
    result = scores.score(
        gold, predicted, format, column=column, renumber=renumber, examples=examples
    )
    (print_json if json else print_scores)(result)


def compare(
    gold: DataArgument,
    /,
    *systems: str,
    to: Literal["md", "tex", "csv"] = "md",
    column: Column = None,
    renumber: Renumber = False,
    device: str = "cpu",
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Compare systems by category: mean, deviation over seeds, and paired tests.

    Parameters
    ----------
    systems
        NAME=FILE for predictions, or NAME=DIR for a model. For more seeds, repeat the name, or
        give a pattern such as 'NAME=runs/t5-*'.
    to
        Markdown, LaTeX or CSV.
    device
        Where models run.
    """
    result = comparison.compare(
        gold, systems, format=format, column=column, renumber=renumber, device=device
    )
    if json:
        return print_json(result)
    print(result.to(to), end="")
    if to != "csv":
        log.info("%s", result.caption)
