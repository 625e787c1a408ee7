"""The `parse` command."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from msgspec.structs import replace

from semgraft import formats
from semgraft.cli.flags import File, Flag
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.text import Source, open_pieces, open_text
from semgraft.parsers.answers import answers, wanted_by
from semgraft.parsers.protocols import notation_of
from semgraft.parsers.sentences import refuse_file_name
from semgraft.parsers.workers import Workers


def parse(
    *sentences: str,
    file: File = None,
    model: str | None = None,
    device: str = "cpu",
    decoder: str | None = None,
    int8: Flag = False,
    to: str | None = None,
    tokens: Flag = False,
    document: Flag = False,
    best: int | None = None,
    explain: Flag = False,
    any_language: Flag = False,
    threads: int | None = None,
    workers: int | None = None,
    engine: str = "local",
    address: str | None = None,
) -> None:
    """Print the meaning of each sentence, in order.

    Args:
        file: A file with one sentence a line, or `-` for standard input. It may also be CoNLL-U,
            whose words and filled columns a tree parser keeps.
        model: A trained parser's folder, or a shipped one: en-mrs, en-eds, en-ud or slog. Without
            it, the one that gives what --to asks for, and else graphs of real English.
        device: A torch device, such as cpu or cuda.
        decoder: For trees: projective, mh4, unrestricted or composer. For real-text graphs:
            connected or unrestricted. For an `am` model: crossing or projective.
        int8: For a `neural` model: run the encoder in 8 bits, which is faster and a little worse.
        to: A format, such as mrs, eds, conllu, cogs, mrp or penman. By default, dmrs for en-mrs,
            conllu for trees, cogs for logical forms, mrp for other graphs, and terms and strings
            as they are.
        document: The input is running text, whose sentences the model finds (the English ones do).
            A line break is a space, and an empty line ends a sentence.
        tokens: The sentences are already cut into words, at their spaces.
        best: List up to this many parses with their probabilities (a grammar only).
        explain: Show how each parse was derived.
        any_language: Let an English model parse what seems to be another language.
        threads: CPU threads of each worker. By default, the workers share the cores.
        workers: Processes that parse at once. The output is the same, and in order.
        engine: `local` processes, or `ray`.
        address: A Ray cluster. Without it, that engine starts one on this machine.
    """
    if document and not sentences and file is None and not sys.stdin.isatty():
        file = "-"
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", 'Try: semgraft parse "A cat slept."')
    wanted = wanted_by(to, best, explain)
    text = _input(sentences, file, document)
    options = {"device": device, "decoder": decoder, "int8": int8, "any_language": any_language}
    # On a terminal, the graphs themselves show the progress.
    shown = not sys.stdout.isatty()
    running = Workers(model, workers, threads, engine, address, shown, wanted=wanted, **options)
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
