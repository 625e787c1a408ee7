"""Running a parser over a stream of sentences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from semgraft.errors import log
from semgraft.graph import Graph
from semgraft.io.text import open_pieces
from semgraft.parsers import Parser
from semgraft.parsers.loading import Model, load_parser
from semgraft.parsers.protocols import (
    Describing,
    DocumentParser,
    WordParser,
    require,
    takes_words,
)
from semgraft.parsers.sentences import each_sentence
from semgraft.text.tokens import Words

_SENTENCES_AT_ONCE = 4096

Item = TypeVar("Item")


def parse_all(sentences: Iterable[str], model: Model = None) -> Iterator[Graph]:
    """Stream one graph for each sentence. One that has no parse gets a graph with no nodes.

    Args:
        sentences: Any number of them; they are read as they are needed. A string is one sentence.
        model: A parser, its folder or its name. Without it, the shipped model for English.

    Example:
        >>> [len(graph.nodes) for graph in semgraft.parse_all(["A cat slept.", "?!"], "slog")]
        [2, 0]
    """
    parser, given = load_parser(model, wanted="graph"), each_sentence(sentences)
    return (graph for chunk in chunks(given) for graph in parser.parse(chunk))


def parse_document(text: str | Path | Iterable[str], model: Model = None) -> Iterator[Graph]:
    """Find the sentences of running text, and stream a graph for each, numbered from 1.

    Args:
        text: The text itself, the `Path` of its file, or its pieces, such as an open file's lines.
            A line break is a space, and an empty line ends a sentence.
        model: A parser that finds sentences, or its folder or name. Without it, the shipped
            model for English.

    Example:
        >>> [graph.text for graph in semgraft.parse_document("Dr. Lind slept. Emma ran.")]
        ['Dr. Lind slept.', 'Emma ran.']
    """
    parser = require(load_parser(model, wanted="graph"), DocumentParser, "--document")
    pieces = open_pieces(text) if isinstance(text, Path) else each_sentence(text)
    graphs = enumerate(parser.parse_document(pieces), 1)
    return (replace(graph, id=str(number)) for number, graph in graphs)


def rules(model: Model = None) -> str:
    """A learned grammar's rules, with counts and examples.

    Args:
        model: A grammar or its folder. Without it, `slog`, which ships with semgraft.

    Example:
        >>> "agent" in semgraft.rules()
        True
    """
    return require(load_parser(model or "slog"), Describing, "`semgraft rules`").describe()


def predict_all(
    gold: Iterable[Graph], parser: Parser, raw: bool = False
) -> Iterator[tuple[Graph, Graph]]:
    """Each gold graph with the parse of its text, or of a tree's words unless that is `raw`."""
    if raw and not takes_words(parser):
        log.warning("--raw is not used: this model always finds the words itself")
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
