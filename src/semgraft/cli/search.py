"""Commands that ask a parsed corpus."""

from __future__ import annotations

import sys
from typing import Annotated, Any

from cyclopts import Parameter

import semgraft
from semgraft.cli.flags import HYPHEN, Flag, Repeated, flags_of
from semgraft.parsers.workers import Workers

Corpus = Annotated[str, HYPHEN, Parameter(show_default=False)]
AnyLanguage = Annotated[Flag, Parameter(help="Let an English model parse another language.")]


@flags_of("semgraft.corpus:search", out=None)
def search(
    pattern: str,
    /,
    *data: Corpus,
    by: Repeated = (),
    show: Repeated = (),
    model: str | None = None,
    any_language: AnyLanguage = False,
    **options: Any,
) -> None:
    """Print a row for each match of a pattern, as TSV."""
    parser = _parser(model, any_language, not sys.stdout.isatty())
    semgraft.search(pattern, *data, by=by, show=show, model=parser, out=sys.stdout, **options)


@flags_of("semgraft.corpus:index")
def index(
    *data: Corpus,
    model: str | None = None,
    any_language: AnyLanguage = False,
    workers: int | None = None,
    **options: Any,
) -> None:
    """Store a corpus once, for quick searches and for other tools.

    Args:
        workers: Processes that parse at once.
    """
    semgraft.index(*data, model=_parser(model, any_language, True, workers), **options)


@flags_of("semgraft.corpus:table", out=None)
def table(
    *data: Corpus, model: str | None = None, any_language: AnyLanguage = False, **options: Any
) -> None:
    """Print a corpus's nodes, edges or events, as TSV."""
    parser = _parser(model, any_language, not sys.stdout.isatty())
    semgraft.table(*data, model=parser, out=sys.stdout, **options)


def _parser(
    model: str | None, any_language: bool, progress: bool, workers: int | None = None
) -> Workers | None:
    return Workers(model, workers, progress=progress, any_language=any_language) if model else None
