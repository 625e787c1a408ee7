"""The `parse` command."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from semgraft import formats
from semgraft.cli.options import Running
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.text import Source, open_pieces, open_text
from semgraft.parsers.answers import answers
from semgraft.parsers.protocols import notation_of

_DEFAULTS = Running()


def parse(
    *sentences: str,
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    running: Running = _DEFAULTS,
    to: str | None = None,
    tokens: Annotated[bool, Parameter(negative="")] = False,
    document: Annotated[bool, Parameter(negative="")] = False,
    best: int | None = None,
    explain: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """Print the meaning of each sentence, in order.

    Parameters
    ----------
    file
        A file with one sentence a line, or `-` for standard input. It may also be CoNLL-U, whose
        words and filled columns a tree parser keeps.
    to
        A format, such as cogs, varfree, mrp, conllu or penman. By default, cogs for logical forms,
        conllu for trees, mrp for other graphs, and terms and strings as they are.
    document
        The input is running text, whose sentences the model finds (en-ud and en-eds do). A line
        break is a space, and an empty line ends a sentence.
    tokens
        The sentences are already cut into words, at their spaces.
    best
        List up to this many parses with their probabilities (a grammar only).
    explain
        Show how each parse was derived.
    """
    if document and not sentences and file is None and not sys.stdin.isatty():
        file = "-"
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", 'Try: semgraft parse "A cat slept."')
    formats.notation(to or "cogs")
    text = _input(sentences, file, document)
    parser = running.parser()
    to, failures = to or notation_of(parser), 0
    found = answers(text, parser, tokens=tokens, best=best, explain=explain, document=document)
    for number, answer in enumerate(found, 1):
        sys.stdout.write(formats.notation(to).header * (number == 1))
        # An empty line in a file is no fault, but an empty argument is.
        if (sentences or answer.graph.text.strip()) and answer.warning:
            log.warning("%s: %s", answer.place, answer.warning)
        failures += not answer.graph.nodes
        for graph, derivation in answer.parses:
            if best is not None and graph.nodes:
                chance = graph.remarks.probability
                print(f"{1 if chance is None else chance:.6f}", end="\t")
            if formats.notation(to).needs_id and not graph.id:
                graph = replace(graph, id=str(number))
            failures += not _print_graph(graph, to, answer.place)
            if derivation:
                print(derivation)
        if best is not None or explain:
            print()
    if sentences and failures and not document:
        raise InputError(f"{failures} of {len(sentences)} sentences could not be parsed")


def _input(sentences: tuple[str, ...], file: str | None, document: bool) -> Iterable[str] | Source:
    if file is not None:
        return open_pieces(file) if document else open_text(file)
    for name in filter(os.path.isfile, sentences if document else ()):
        log.warning("'%s' is parsed as text; to read that file, give --file", name)
    return [f"{text}\n\n" for text in sentences] if document else sentences


def _print_graph(graph: Graph, to: str, place: str) -> bool:
    """A graph that the notation cannot hold leaves an empty line, so that others stay in step."""
    if to == "conllu" and not graph.text.strip():
        # CoNLL-U has no empty sentence. The ids keep the others in step.
        return True
    try:
        text = (
            graph.to(to) + "\n"
            if formats.notation(to).read_form
            else formats.notation(to).write_record(graph)
        )
    except InputError as error:
        log.warning("%s: %s", place, error)
        text = ""
    sys.stdout.write(text or "\n")
    return bool(text)
