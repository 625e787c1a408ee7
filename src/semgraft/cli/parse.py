"""The `parse` command."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from semgraft import formats
from semgraft.cli.flags import File, Flag, flags_of, require_one
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.text import Source, open_pieces, open_text
from semgraft.parsers.protocols import notation_of
from semgraft.parsers.running import answers, wanted_by
from semgraft.parsers.sentences import refuse_file_name
from semgraft.parsers.workers import Workers


@flags_of("load", "answers", "Workers", folder=None, text=None, progress=None)
def parse(
    *sentences: str,
    file: File = None,
    to: str | None = None,
    document: Flag = False,
    tokens: Flag = False,
    best: int | None = None,
    explain: Flag = False,
    **options: Any,
) -> None:
    """Print the meaning of each sentence, in order.

    Args:
        sentences: Each in quotes.
        file: A file with one sentence a line, or `-` for standard input. It may also be CoNLL-U,
            whose words and filled columns a tree parser keeps.
        model: A trained parser's folder, or a shipped one: en-mrs, en-eds, en-ud or slog. Without
            it, the one that gives what --to asks for, and else graphs of real English.
        to: A format, such as mrs, eds, conllu, cogs, mrp or penman. By default, dmrs for en-mrs,
            conllu for trees, cogs for logical forms, mrp for other graphs, and terms and strings
            as they are.
        document: The input is running text, whose sentences the model finds (the English ones do).
            A line break is a space, and an empty line ends a sentence.
        threads: CPU threads of each worker. By default, the workers share the cores.
    """
    if document and not sentences and file is None and not sys.stdin.isatty():
        file = "-"
    require_one(sentences, file, 'parse "A cat slept."')
    wanted = wanted_by(to, best, explain)
    text = _input(sentences, file, document)
    # On a terminal, the graphs themselves show the progress.
    running = Workers(progress=not sys.stdout.isatty(), wanted=wanted, **options)
    to, failures = to or notation_of(running.parser), 0
    found = answers(text, running, tokens=tokens, best=best, explain=explain, document=document)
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
    for sentence in sentences:
        refuse_file_name(sentence)
    return [f"{text}\n\n" for text in sentences] if document else sentences


def _print_graph(graph: Graph, to: str, place: str) -> bool:
    """A graph that the notation cannot hold leaves an empty line, so that others stay in step."""
    if to == "conllu" and not graph.text.strip():
        # CoNLL-U has no empty sentence. The ids keep the others in step.
        return True
    try:
        notation = formats.notation(to)
        text = graph.to(to) + "\n" if notation.read_form else notation.write_record(graph)
    except InputError as error:
        log.warning("%s: %s", place, error)
        text = ""
    sys.stdout.write(text or "\n")
    return bool(text)
