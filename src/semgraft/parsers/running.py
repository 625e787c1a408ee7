"""Running a parser over a stream of sentences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from semgraft.errors import log
from semgraft.graph import Graph
from semgraft.io.text import open_pieces
from semgraft.nn.batching import in_chunks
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
from semgraft.parsers.workers import Workers
from semgraft.text.tokens import Words

_SENTENCES_AT_ONCE = 4096

Found = tuple[int, tuple[int, str]]
"""A sentence's number in its document, with its offset and its text."""


def parse_all(sentences: Iterable[str], model: Model | Workers = None) -> Iterator[Graph]:
    """Stream one graph for each sentence. One that has no parse gets a graph with no nodes.

    Args:
        sentences: Any number of them; they are read as they are needed. A string is one sentence.
        model: A parser, its folder, its name or `Workers`. Without it, the shipped English model.

    Example:
        >>> [len(graph.nodes) for graph in semgraft.parse_all(["A cat slept.", "?!"], "slog")]
        [2, 0]
    """
    return Workers.of(model).run(parse_lines, each_sentence(sentences))


def parse_document(
    text: str | Path | Iterable[str], model: Model | Workers = None
) -> Iterator[Graph]:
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
    workers = Workers.of(model)
    pieces = open_pieces(text) if isinstance(text, Path) else each_sentence(text)
    return workers.run(parse_found, find_sentences(workers.parser, pieces))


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
    for chunk in in_chunks(gold, _SENTENCES_AT_ONCE):
        if not raw and isinstance(parser, WordParser) and all(g.kind == "tree" for g in chunk):
            predicted = parser.parse_words([*map(Words.of_tree, chunk)])
        else:
            predicted = parser.parse([graph.text for graph in chunk])
        yield from zip(chunk, predicted, strict=True)


def parse_lines(parser: Parser, lines: list[str]) -> list[Graph]:
    return parser.parse(lines)


def find_sentences(parser: Parser, pieces: Iterable[str]) -> Iterator[Found]:
    return enumerate(require(parser, DocumentParser, "--document").find_sentences(pieces), 1)


def parse_found(parser: Parser, found: list[Found]) -> Iterator[Graph]:
    graphs = parser.parse([text for _, (_, text) in found])
    for (number, (offset, _)), graph in zip(found, graphs, strict=True):
        yield replace(graph.with_remarks(offset=offset), id=str(number))
