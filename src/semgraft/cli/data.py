"""Commands on data files."""

from __future__ import annotations

import sys
from itertools import islice
from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import asdict

from semgraft import api, datasets
from semgraft.cli.options import DataArgument, FromFormat, JsonFlag, print_json
from semgraft.datasets import audit as audits
from semgraft.datasets import conversion
from semgraft.errors import InputError

_LISTED = 40


def convert(data: DataArgument, /, *, to: str, format: FromFormat = None) -> None:
    """Print data in another notation.

    Parameters
    ----------
    to
        cogs, varfree, recogs, term, string, mrp, conllu, penman, sdp or eds.
    """
    sys.stdout.writelines(conversion.convert(data, to, format))


def draw(
    sentence: str | None = None,
    /,
    *,
    model: str | None = None,
    data: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    row: int = 1,
    format: FromFormat = None,
) -> None:
    """Print a graph as SVG: a sentence's parse, or a graph from data.

    Parameters
    ----------
    model
        The parser for the sentence. Without it, the grammar that ships with semgraft.
    data
        A file or a named split to draw from.
    row
        Which of the data's graphs, counted from 1.
    """
    if sentence is not None and data is None:
        print(api.parse(sentence, model).svg())
        return
    if sentence is not None or data is None:
        raise InputError("give either a sentence or --data", 'Try: semgraft draw "A cat slept."')
    graph = next((g for n, g in enumerate(datasets.stream(data, format), 1) if n == row), None)
    if graph is None:
        raise InputError(f"has no graph number {row}", "Rows count from 1.", path=data)
    print(graph.svg())


def check(
    data: DataArgument,
    /,
    *,
    train: str | None = None,
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """List every unreadable row of a data set, and describe the rest.

    Parameters
    ----------
    train
        A training set, to report overlap with it and the words that it lacks.
    """
    audit = audits.check(data, train, format)
    if json:
        print_json(audit)
    else:
        for fault in audit.unreadable:
            print(InputError(fault.cause, path=data, line=fault.line))
        for name, value in asdict(audit).items():
            if value is not None and value != {}:
                print(f"{name.replace('_', ' ')}: {_brief(value)}")
    if audit.unreadable:
        cause = f"{len(audit.unreadable)} rows cannot be read"
        raise InputError(cause, audit.unreadable[0].fix, path=data)


def _brief(value: object) -> str:
    if not isinstance(value, dict):
        return str(len(value) if isinstance(value, list) else value)
    listed = ", ".join(f"{key} ({count})" for key, count in islice(value.items(), _LISTED))
    return listed + (f", and {len(value) - _LISTED} more" if len(value) > _LISTED else "")
