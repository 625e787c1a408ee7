"""The `parse` command."""

from __future__ import annotations

import sys
from typing import Annotated

from cyclopts import Parameter

from semgraft import formats
from semgraft.cli.options import Running
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.text import open_text
from semgraft.parsers.answers import answers
from semgraft.parsers.protocols import notation_of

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
    text = sentences if file is None else open_text(file)
    parser = running.parser()
    to, failures = to or notation_of(parser), 0
    for answer in answers(text, parser, tokens=tokens, best=best, explain=explain):
        # An empty line in a file is no fault, but an empty argument is.
        if (sentences or answer.graph.text.strip()) and answer.warning:
            log.warning("%s: %s", answer.place, answer.warning)
        failures += not answer.graph.nodes
        for graph, derivation in answer.parses:
            if best is not None and graph.nodes:
                chance = graph.remarks.probability
                print(f"{1 if chance is None else chance:.6f}", end="\t")
            failures += not _print_graph(graph, to, answer.place)
            if derivation:
                print(derivation)
        if best is not None or explain:
            print()
    if sentences and failures:
        raise InputError(f"{failures} of {len(sentences)} sentences could not be parsed")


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
