"""Opening a parser, and running it over a stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.parsers import KINDS, Parser, parser_kind
from semgraft.runs.folder import StoredModel

SHIPPED_MODEL = Path(__file__).parent.parent / "models" / "slog"

_SENTENCES_AT_ONCE = 4096

Model = Parser | str | Path | None
"""A parser, its folder, or None for the grammar that ships with the package."""


def load_parser(model: Model = None, device: str = "cpu") -> Parser:
    if model is None:
        return _shipped_parser()
    if not isinstance(model, str | Path):
        return model
    stored = StoredModel(model)
    if stored.recipe.kind not in KINDS:
        cause = f"holds a run of the kind '{stored.recipe.kind}', which is not a parser"
        raise InputError(cause, "Give a folder that `semgraft train` wrote.", path=model)
    return parser_kind(stored.recipe.kind).load(stored, device)


@cache
def _shipped_parser() -> Parser:
    return load_parser(SHIPPED_MODEL)


def parse_all(sentences: Iterable[str], model: Model = None) -> Iterator[Graph]:
    """Stream one graph for each sentence. One that has no parse gets a graph with no nodes."""
    parser, remaining = load_parser(model), iter(sentences)
    while chunk := list(islice(remaining, _SENTENCES_AT_ONCE)):
        yield from parser.parse(chunk)
