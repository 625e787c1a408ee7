"""Opening a parser, and running it over a stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TypeVar

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.parsers import KINDS, Parser, parser_kind
from semgraft.parsers.protocols import Decoding, Describing, Quantising, WordParser, require
from semgraft.runs.folder import StoredModel
from semgraft.text.words import Words

SHIPPED_MODEL = Path(__file__).parent.parent / "models" / "slog"

_SENTENCES_AT_ONCE = 4096

Item = TypeVar("Item")
Model = Parser | str | Path | None
"""A parser, its folder, or None for the grammar that ships with the package."""


def load_parser(
    model: Model = None, device: str = "cpu", decoder: str | None = None, int8: bool = False
) -> Parser:
    parser = _open(model, device)
    if decoder is not None:
        require(parser, Decoding, "--decoder").use_decoder(decoder)
    if int8:
        require(parser, Quantising, "--int8").use_int8()
    return parser


def _open(model: Model, device: str) -> Parser:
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
    """Stream one graph for each sentence. One that has no parse gets a graph with no nodes.

    Args:
        sentences: Any number of them; they are read as they are needed.
        model: A parser or its folder. Without it, the grammar that ships with semgraft.

    Example:
        >>> [len(graph.nodes) for graph in semgraft.parse_all(["A cat slept.", "?!"])]
        [2, 0]
    """
    parser = load_parser(model)
    for chunk in chunks(sentences):
        yield from parser.parse(chunk)


def rules(model: Model = None) -> str:
    """A learned grammar's rules, with counts and examples.

    Args:
        model: A grammar or its folder. Without it, the one that ships with semgraft.

    Example:
        >>> "agent" in semgraft.rules()
        True
    """
    return require(load_parser(model), Describing, "`semgraft rules`").describe()


def predict_all(
    gold: Iterable[Graph], parser: Parser, raw: bool = False
) -> Iterator[tuple[Graph, Graph]]:
    """Each gold graph with the parse of its text, or of a tree's words unless that is `raw`."""
    for chunk in chunks(gold):
        if not raw and isinstance(parser, WordParser) and all(g.kind == "tree" for g in chunk):
            predicted = parser.parse_words([*map(Words.of_tree, chunk)])
        else:
            predicted = parser.parse([graph.text for graph in chunk])
        yield from zip(chunk, predicted, strict=True)


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, _SENTENCES_AT_ONCE)):
        yield chunk
