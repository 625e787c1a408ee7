"""Commands on data files."""

from __future__ import annotations

import sys
from itertools import islice
from typing import Annotated

from cyclopts import Parameter

from semgraft import api, datasets
from semgraft.cli.options import DataArgument, FromFormat
from semgraft.errors import InputError


def convert(data: DataArgument, /, *, to: str, format: FromFormat = None) -> None:
    """Print data in another notation.

    Parameters
    ----------
    to
        cogs, varfree, recogs, mrp, conllu or penman.
    """
    sys.stdout.writelines(api.convert(data, to, format))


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
    graph = next(islice(datasets.stream(data, format), row - 1, None), None) if row > 0 else None
    if graph is None:
        raise InputError(f"has no graph number {row}", "Rows count from 1.", path=data)
    print(graph.svg())
