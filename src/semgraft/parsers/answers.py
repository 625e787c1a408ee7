"""All that `semgraft parse` can say of a text: its graphs, the runners-up and their derivations."""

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
from semgraft.io.text import BadLine, Line, Source, open_text
from semgraft.parsers.loading import Model
from semgraft.parsers.protocols import (
    Deriving,
    Parser,
    Ranking,
    WordParser,
    require,
    takes_words,
)
from semgraft.parsers.running import find_sentences, parse_found, parse_lines, predict_all
from semgraft.parsers.sentences import each_sentence, refused
from semgraft.parsers.workers import Work, Workers
from semgraft.text.tokens import Words

Parses = list[tuple[Graph, str]]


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
    parse: Work[Any, Graph] = parse_lines
    if document:
        if best is not None:
            raise InputError("--best does not go with --document", "Give one sentence a line.")
        pieces = items if source is None else (f"{line}\n" for _, line in source)
        place, parse, items = "sentence ", parse_found, find_sentences(parser, pieces)
    elif source is not None and formats.recognise(source) == "conllu" and best is None:
        place, parse = f"{source.name}, sentence ", _filled
        items = map(_readable, conllu.scan(source, heads=False))
    elif tokens and isinstance(parser, WordParser):
        parse = _at_spaces
    work: Work[Any, Parses] = partial(_derived, parse, explain)
    if best is not None or (explain and parse is parse_lines and isinstance(parser, Ranking)):
        require(parser, Ranking, "--best")
        work = partial(_ranked, 1 if best is None else best, explain)
    for number, found in enumerate(workers.run(partial(_unless_refused, work), items), 1):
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


def _unless_refused(work: Work[Any, Parses], parser: Parser, items: list[Any]) -> Iterator[Parses]:
    """What could not be read comes as its refusal, and keeps its place."""
    unread = [isinstance(item, Graph) and not item.nodes for item in items]
    found = iter(work(parser, [item for item, bad in zip(items, unread, strict=True) if not bad]))
    return ([(item, "")] if bad else next(found) for item, bad in zip(items, unread, strict=True))


def _ranked(count: int, explain: bool, ranking: Ranking, lines: list[str]) -> Iterator[Parses]:
    for line in lines:
        yield [(graph, steps if explain else "") for graph, steps in ranking.explain(line, count)]


def _derived(
    parse: Work[Any, Graph], explain: bool, parser: Parser, items: list[Any]
) -> list[Parses]:
    deriving = parser if explain and isinstance(parser, Deriving) else None
    graphs = parse(parser, items)
    return [[(graph, deriving.derivation(graph) if deriving else "")] for graph in graphs]


def _at_spaces(parser: WordParser, lines: list[str]) -> list[Graph]:
    return parser.parse_words([*map(Words.at_spaces, lines)])


def _filled(parser: Parser, trees: list[Graph]) -> Iterator[Graph]:
    """A tree keeps the user's comments, multiword tokens and filled columns."""
    for given, graph in predict_all(trees, parser):
        is_tree = graph.kind == "tree" or takes_words(parser)
        yield conllu.fill(given, graph) if is_tree else replace(graph, id=given.id)
