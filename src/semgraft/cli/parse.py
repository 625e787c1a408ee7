"""The `parse` command."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from itertools import count
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from semgraft import formats
from semgraft.cli.options import Running
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.text import Source, open_text
from semgraft.parsers import Parser
from semgraft.parsers.running import chunks, parse_all, predict_all
from semgraft.text.words import RealTextParser, Words

if TYPE_CHECKING:
    from semgraft.parsers.grammar import GrammarParser

_DEFAULTS = Running()


def parse(
    *sentences: str,
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    running: Running = _DEFAULTS,
    to: str | None = None,
    tokens: Annotated[bool, Parameter(negative="")] = False,
    best: int | None = None,
    explain: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """Print the meaning of each sentence, in order.

    Parameters
    ----------
    file
        A file with one sentence a line, or `-` for standard input. A `neural` model also takes
        CoNLL-U, and keeps its words.
    to
        cogs, varfree, recogs, mrp, conllu or penman. The default is cogs, or what a `neural`
        model writes: conllu for trees and mrp for graphs.
    tokens
        The sentences are already cut into words, at their spaces.
    best
        List up to this many parses with their probabilities (a grammar only).
    explain
        Show how each parse was derived.
    """
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", 'Try: semgraft parse "A cat slept."')
    formats.notation(to or "cogs")
    source = None if file is None else open_text(file)
    parser = running.parser()
    lines = sentences if source is None else (text for _, text in source)
    place = "sentence " if source is None else f"{source.name}:"
    if isinstance(parser, RealTextParser) and best is None:
        to, graphs = to or parser.notation, _real_text(parser, lines, tokens)
        if source is not None and formats.recognise(source) == "conllu":
            place, graphs = f"{source.name}, sentence ", _treebank(parser, source)
        results: Iterator[list[tuple[Graph, str]]] = ([(graph, "")] for graph in graphs)
    else:
        to, results = to or "cogs", _parses(parser, lines, best, explain)
    numbers, failures = count(1), 0
    for parses in results:
        number = next(numbers)
        # An empty line in a file is no fault, but an empty argument is.
        if (source is None or parses[0][0].text.strip()) and (remark := _remark(parses[0][0])):
            log.warning("%s%d: %s", place, number, remark)
        failures += not parses[0][0].nodes
        for graph, derivation in parses:
            if best is not None and graph.nodes:
                print(f"{graph.get('probability', 1):.6f}", end="\t")
            failures += not _print_graph(graph, to, f"{place}{number}")
            if derivation:
                print(derivation)
        if best is not None or explain:
            print()
    if source is not None and next(numbers) == 1:
        raise InputError("the file holds no data", "Check the path.", path=source.name)
    if source is None and failures:
        raise InputError(f"{failures} of {len(sentences)} sentences could not be parsed")


def _real_text(parser: RealTextParser, lines: Iterable[str], tokens: bool) -> Iterator[Graph]:
    """Each graph's id is the number of its line."""
    graphs = parse_all(lines, parser)
    if tokens:
        cut = chunks(Words.at_spaces(line) for line in lines)
        graphs = (graph for chunk in cut for graph in parser.parse_words(chunk))
    return (replace(graph, id=str(number)) for number, graph in enumerate(graphs, 1))


def _treebank(parser: RealTextParser, source: Source) -> Iterator[Graph]:
    """The sentences' comments and multiword tokens are kept."""
    for given, graph in predict_all(formats.read(source, "conllu"), parser):
        kept = given.meta if graph.get("notation") == "conllu" else graph.meta
        yield replace(graph, id=given.id, meta=kept)


def _parses(
    parser: Parser, lines: Iterable[str], best: int | None, explain: bool
) -> Iterator[list[tuple[Graph, str]]]:
    if best is not None or (explain and hasattr(parser, "explain")):
        grammar = as_grammar(parser, "--best")
        for line in lines:
            parses = grammar.explain(line, 1 if best is None else best)
            yield [(graph, derivation if explain else "") for graph, derivation in parses]
    else:
        for graph in parse_all(lines, parser):
            yield [(graph, _attachments(graph) if explain else "")]


def _attachments(graph: Graph) -> str:
    labels = {node.id: node.label for node in graph.nodes}
    steps = enumerate(graph.get("derivation", ()), 1)
    return "\n".join(f"{n}. {labels[head]} takes {labels[taken]}" for n, (head, taken) in steps)


def _remark(graph: Graph) -> str:
    if not graph.nodes:
        return f"no parse: {graph.get('refused') if graph.text else 'it is empty'}"
    remarks = []
    if graph.get("partial"):
        left_out = " ".join(graph.get("left_out")) or "nothing"
        pieces = f" in {len(graph.tops)} pieces" if len(graph.tops) > 1 else ""
        remarks.append(f"partial analysis{pieces}; left out: {left_out}")
    if guessed := graph.get("guessed"):
        remarks.append(f"unknown words were guessed: {' '.join(guessed)}")
    return "; ".join(remarks)


def _print_graph(graph: Graph, to: str, place: str) -> bool:
    """A graph that the notation cannot hold leaves an empty line, so that others stay in step."""
    if to == "conllu" and not graph.text.strip():
        # CoNLL-U has no empty sentence. The ids keep the others in step.
        return True
    try:
        text = (
            graph.to(to) + "\n"
            if to in formats.LOGICAL_FORMS
            else formats.notation(to).write_record(graph)
        )
    except InputError as error:
        log.warning("%s: %s", place, error)
        text = ""
    sys.stdout.write(text or "\n")
    return bool(text)


def as_grammar(parser: Parser, need: str) -> GrammarParser:
    from semgraft.parsers.grammar import GrammarParser

    if not isinstance(parser, GrammarParser):
        raise InputError(f"{need} needs a grammar", "Train one with `semgraft train grammar`.")
    return parser
