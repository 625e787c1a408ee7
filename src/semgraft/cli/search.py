"""Commands that ask a parsed corpus."""

from __future__ import annotations

import sys
from typing import Annotated, Any

from cyclopts import Parameter

import semgraft
from semgraft.cli.flags import HYPHEN, Flag, flags_of
from semgraft.parsers.workers import Workers

Corpus = Annotated[str, HYPHEN, Parameter(show_default=False)]
AnyLanguage = Annotated[Flag, Parameter(help="Let an English model parse another language.")]


@flags_of("search", out=None)
def search(
    pattern: str, /, *data: Corpus, any_language: AnyLanguage = False, **options: Any
) -> None:
    """Print a row for each match of a pattern, as TSV."""
    options = _with_parser(options, not sys.stdout.isatty(), any_language=any_language)
    semgraft.search(pattern, *data, out=sys.stdout, **options)


@flags_of("index")
def index(
    *data: Corpus, any_language: AnyLanguage = False, workers: int | None = None, **options: Any
) -> None:
    """Store a corpus once, for quick searches and for other tools.

    Args:
        workers: Processes that parse at once.
    """
    semgraft.index(*data, **_with_parser(options, True, any_language=any_language, workers=workers))


@flags_of("table", out=None)
def table(*data: Corpus, any_language: AnyLanguage = False, **options: Any) -> None:
    """Print a corpus's nodes, edges or events, as TSV."""
    options = _with_parser(options, not sys.stdout.isatty(), any_language=any_language)
    semgraft.table(*data, out=sys.stdout, **options)


def _with_parser(options: dict[str, Any], progress: bool, **how: Any) -> dict[str, Any]:
    model = options.get("model")
    return options | {"model": Workers(model, progress=progress, **how) if model else None}
