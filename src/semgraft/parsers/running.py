"""Running a parser over a stream of text: its graphs, the runners-up and their derivations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from semgraft import formats
from semgraft.errors import InputError, log
from semgraft.formats import conllu
from semgraft.graph import Graph, Kind
from semgraft.io.text import BadLine, Line, Source, open_pieces, open_text
from semgraft.nn.batching import in_chunks
from semgraft.parsers.loading import Model, load_parser
from semgraft.parsers.protocols import (
    Deriving,
    Describing,
    DocumentParser,
    Parser,
    Ranking,
    WordParser,
    require,
    takes_words,
)
from semgraft.parsers.sentences import each_sentence, refused
from semgraft.parsers.workers import Work, Workers
from semgraft.text.tokens import Words

_SENTENCES_AT_ONCE = 4096

Parses = list[tuple[Graph, str]]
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
    return Workers.of(model).run(_parse_lines, each_sentence(sentences))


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
    return workers.run(_parse_found, _find_sentences(workers.parser, pieces))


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


class Answer(NamedTuple):
    """What a parser made of one sentence."""

    place: str
    """Where the sentence stands in the input, for messages."""
    parses: Parses
    """The likeliest first. Each has its derivation, if that was asked for."""

    @property
    def graph(self) -> Graph:
        return self.parses[0][0]

    @property
    def warning(self) -> str:
        """Why there is no parse, or what is doubtful about it."""
        graph, remarks, found = self.graph, self.graph.remarks, []
        if not graph.nodes:
            return f"no parse: {remarks.refused if graph.text else 'it is empty'}"
        if remarks.partial:
            left_out = " ".join(remarks.left_out or ["nothing"])
            pieces = f" in {len(graph.tops)} pieces" if len(graph.tops) > 1 else ""
            found.append(f"partial analysis{pieces}; left out: {left_out}")
        if remarks.guessed:
            found.append(f"unknown words were guessed: {' '.join(remarks.guessed)}")
        return "; ".join(found)


def parse_file(
    file: str | Path, model: Model | Workers = None, *, tokens: bool = False
) -> Iterator[Graph]:
    """Stream a graph for each line of a file, or for each sentence of a treebank.

    Args:
        file: One sentence a line, or `-` for standard input. It may also be CoNLL-U, whose
            words and filled columns a tree parser keeps.
        model: A parser, its folder or its name. Without it, the shipped model for English.
        tokens: The lines are already cut into words, at their spaces.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("lines.txt").write_text("A cat slept.\\nEmma ran.")
        >>> [graph.to("varfree") for graph in semgraft.parse_file("lines.txt", "slog")]
        ['sleep ( agent = cat )', 'run ( agent = Emma )']
    """
    return (each.graph for each in answers(open_text(file), model, tokens=tokens))


def answers(
    text: Iterable[str] | Source,
    model: Model | Workers = None,
    *,
    tokens: bool = False,
    best: int | None = None,
    explain: bool = False,
    document: bool = False,
) -> Iterator[Answer]:
    """Stream each sentence's n best parses, with their derivations.

    Args:
        text: Sentences, or a file that `semgraft.io.text.open_text` has opened.
        model: A parser, its folder or its name. Without it, the shipped model for English, or
            with `best` or `explain` the shipped grammar.
        tokens: The sentences are already cut into words, at their spaces.
        best: List up to this many parses. Only a grammar can.
        document: The text is running text, as `parse_document` takes it.
        explain: Give each parse's derivation as text.

    Example:
        >>> (answer,) = semgraft.answers(["A cat slept."], best=2, explain=True)
        >>> graph, derivation = answer.parses[0]
        >>> graph.to("varfree"), "agent" in derivation
        ('sleep ( agent = cat )', True)
    """
    workers = Workers.of(model, wanted_by(None, best, explain))
    parser, number = workers.parser, 0
    source = text if isinstance(text, Source) else None
    place = "sentence " if source is None else f"{source.name}:"
    if tokens and (document or not takes_words(parser)):
        log.warning("--tokens is not used: here the model finds the words itself")
    if explain and not isinstance(parser, Ranking | Deriving):
        log.warning("--explain is not used: this model has no derivations to show")
    items: Iterable[Any] = (
        map(_sound, text.lenient()) if isinstance(text, Source) else each_sentence(text)
    )
    parse: Work[Any, Graph] = _parse_lines
    if document:
        if best is not None:
            raise InputError("--best does not go with --document", "Give one sentence a line.")
        pieces = items if source is None else (f"{line}\n" for _, line in source)
        place, parse, items = "sentence ", _parse_found, _find_sentences(parser, pieces)
    elif source is not None and formats.recognise(source) == "conllu" and best is None:
        place, parse = f"{source.name}, sentence ", _filled
        items = map(_readable, conllu.scan(source, heads=False))
    elif tokens and isinstance(parser, WordParser):
        parse = _at_spaces
    if best is not None:
        require(parser, Ranking, "--best")
    elif explain and parse is _parse_lines and isinstance(parser, Ranking):
        best = 1
    for number, found in enumerate(workers.run(partial(_parses, parse, best, explain), items), 1):
        if isinstance(parser, WordParser) and parse is not _filled:
            found = [(replace(graph, id=str(number)), steps) for graph, steps in found]
        yield Answer(f"{place}{number}", found)
    if document and not number:
        raise InputError("the document holds no text", "Check the path or the argument.")
    if source is not None and not number:
        raise InputError("the file holds no data", "Check the path.", path=source.name)


def wanted_by(to: str | None, best: int | None = None, explain: bool = False) -> Kind:
    """The kind of output that these flags ask for, which chooses the default model."""
    if best is not None or explain:
        return "logical"
    return formats.notation(to).kind if to else "graph"


def _sound(line: Line) -> str | Graph:
    _, text = line
    return refused(text, text.error.cause) if isinstance(text, BadLine) else text


def _readable(record: Graph | InputError) -> Graph:
    if isinstance(record, Graph):
        return record
    log.warning("%s", record)
    return refused("", record.cause)


def _is_refusal(item: object) -> bool:
    return isinstance(item, Graph) and not item.nodes


def _parses(
    parse: Work[Any, Graph], best: int | None, explain: bool, parser: Any, items: list[Any]
) -> Iterator[Parses]:
    """What could not be read comes as its refusal, and keeps its place."""
    read = [item for item in items if not _is_refusal(item)]
    found: Iterator[Parses]
    if best is None:
        derives = explain and isinstance(parser, Deriving)
        found = ([(g, parser.derivation(g) if derives else "")] for g in parse(parser, read))
    else:
        ranked = (parser.explain(line, best) for line in read)
        found = ([(g, steps if explain else "") for g, steps in parses] for parses in ranked)
    return ([(item, "")] if _is_refusal(item) else next(found) for item in items)


def _parse_lines(parser: Parser, lines: list[str]) -> list[Graph]:
    return parser.parse(lines)


def _find_sentences(parser: Parser, pieces: Iterable[str]) -> Iterator[Found]:
    return enumerate(require(parser, DocumentParser, "--document").find_sentences(pieces), 1)


def _parse_found(parser: Parser, found: list[Found]) -> Iterator[Graph]:
    graphs = parser.parse([text for _, (_, text) in found])
    for (number, (offset, _)), graph in zip(found, graphs, strict=True):
        yield replace(graph.with_remarks(offset=offset), id=str(number))


def _at_spaces(parser: WordParser, lines: list[str]) -> list[Graph]:
    return parser.parse_words([*map(Words.at_spaces, lines)])


def _filled(parser: Parser, trees: list[Graph]) -> Iterator[Graph]:
    """A tree keeps the user's comments, multiword tokens and filled columns."""
    for given, graph in predict_all(trees, parser):
        is_tree = graph.kind == "tree" or takes_words(parser)
        yield conllu.fill(given, graph) if is_tree else replace(graph, id=given.id)
