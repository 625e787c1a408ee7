"""Opening a parser, and running it over a stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.text import open_pieces
from semgraft.parsers import KINDS, Parser, parser_kind
from semgraft.parsers.jobs import uses_torch
from semgraft.parsers.protocols import (
    Decoding,
    Describing,
    DocumentParser,
    Quantising,
    WordParser,
    require,
    takes_words,
)
from semgraft.parsers.sentences import as_sentences, too_long
from semgraft.store.folder import StoredModel
from semgraft.text.words import Words

SHIPPED_MODELS = Path(__file__).parent.parent / "models"
SHIPPED_MODEL = SHIPPED_MODELS / "slog"
NAMED_MODELS = ("en-ud", "en-eds")

_SENTENCES_AT_ONCE = 4096

Item = TypeVar("Item")
Model = Parser | str | Path | None
"""A parser, its folder or name, or None for the grammar that ships with the package."""


def model_folder(model: str | Path) -> Path:
    """A model's folder. One of the user's own comes before one of `NAMED_MODELS`."""
    named = str(model) in NAMED_MODELS and not Path(model).is_dir()
    return SHIPPED_MODELS / model if named else Path(model)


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
    if model is None and device == "cpu":
        return _shipped_parser()
    model = SHIPPED_MODEL if model is None else model
    if not isinstance(model, str | Path):
        return model
    stored = StoredModel(model_folder(model))
    if stored.recipe.kind not in KINDS:
        cause = f"holds a run of the kind '{stored.recipe.kind}', which is not a parser"
        raise InputError(cause, "Give a folder that `semgraft train` wrote.", path=model)
    kind = parser_kind(stored.recipe.kind)
    if device != "cpu" and not uses_torch(kind):
        log.warning("--device %s is not used: this parser always runs on a CPU", device)
    return kind.load(stored, device)


@cache
def _shipped_parser() -> Parser:
    return load_parser(SHIPPED_MODEL)


def suggest_english(parser: Parser, graph: Graph) -> bool:
    """Name the English models if the shipped grammar has met what it does not know."""
    failed = not graph.nodes and any(map(str.isalpha, graph.text)) and not too_long(graph.text)
    lost = failed or graph.remarks.guessed or graph.remarks.partial
    if not (lost and _shipped_parser.cache_info().currsize and parser is _shipped_parser()):
        return False
    log.warning(
        "The shipped grammar does not know words or constructions beyond SLOG's. For real English, "
        "use --model en-ud (trees) or --model en-eds (semantic graphs)."
    )
    return True


def parse_all(sentences: Iterable[str], model: Model = None) -> Iterator[Graph]:
    """Stream one graph for each sentence. One that has no parse gets a graph with no nodes.

    Args:
        sentences: Any number of them; they are read as they are needed. A string is one sentence.
        model: A parser or its folder. Without it, the grammar that ships with semgraft.

    Example:
        >>> [len(graph.nodes) for graph in semgraft.parse_all(["A cat slept.", "?!"])]
        [2, 0]
    """
    parser = load_parser(model)
    for chunk in chunks([sentences] if isinstance(sentences, str) else sentences):
        yield from parser.parse(as_sentences(chunk))


def parse_document(text: str | Path | Iterable[str], model: Model = "en-ud") -> Iterator[Graph]:
    """Find the sentences of running text, and stream a graph for each, numbered from 1.

    Args:
        text: The text itself, the `Path` of its file, or its pieces, such as an open file's lines.
            A line break is a space, and an empty line ends a sentence.
        model: A parser that finds sentences, or its folder or name.

    Example:
        >>> [graph.text for graph in semgraft.parse_document("Dr. Lind slept. Emma ran.")]
        ['Dr. Lind slept.', 'Emma ran.']
    """
    parser = require(load_parser(model), DocumentParser, "--document")
    if isinstance(text, str | Path):
        text = [text] if isinstance(text, str) else open_pieces(text)
    graphs = enumerate(parser.parse_document(text), 1)
    return (replace(graph, id=str(number)) for number, graph in graphs)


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
