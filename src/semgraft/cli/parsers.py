"""Commands that train and run parsers."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import count
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from semgraft import api, formats
from semgraft.cli.options import DataArgument, FromFormat, Training
from semgraft.cli.tables import print_table
from semgraft.errors import InputError, log
from semgraft.formats.text import open_text
from semgraft.graph import Graph
from semgraft.parsers import Parser
from semgraft.parsers.loading import load_parser, parse_all

if TYPE_CHECKING:
    from semgraft.parsers.grammar import GrammarParser

_DEFAULTS = Training()
_DEMO_SENTENCE = "What did Emma say that the cat found?"


def train(
    kind: str,
    /,
    *,
    train: DataArgument,
    out: str,
    dev: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    preset: str | None = None,
    format: FromFormat = None,
    training: Training = _DEFAULTS,
) -> None:
    """Train a parser. The same command resumes an interrupted run.

    Parameters
    ----------
    kind
        grammar, dear, lear, transformer or llm.
    out
        The model's folder.
    dev
        Data on which to choose the best epoch.
    preset
        A named set of settings. The default is tuned for a laptop; dear, lear and llm have paper.
    """
    api.train(kind, train, dev, out=out, preset=preset, format=format, **training.arguments())
    log.info("the model is in %s", out)


def parse(
    *sentences: str,
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    model: str | None = None,
    to: str = "cogs",
    best: int | None = None,
    explain: Annotated[bool, Parameter(negative="")] = False,
    device: str = "cpu",
) -> None:
    """Print the meaning of each sentence, in order.

    Parameters
    ----------
    file
        A file with one sentence a line, or `-` for standard input.
    model
        A trained parser's folder. Without it, the grammar that ships with semgraft.
    to
        cogs, varfree, recogs, mrp or penman.
    best
        List up to this many parses with their probabilities (a grammar only).
    explain
        Show how each parse was derived.
    device
        A torch device, such as cpu or cuda.
    """
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", 'Try: semgraft parse "A cat slept."')
    formats.notation(to)
    parser = load_parser(model, device)
    source = None if file is None else open_text(file)
    lines = sentences if source is None else (text for _, text in source)
    place = "sentence " if source is None else f"{source.name}:"
    numbers, failures = count(1), 0
    for parses in _parses(parser, lines, best, explain):
        number = next(numbers)
        # An empty line in a file is no fault, but an empty argument is.
        if (source is None or parses[0][0].text) and (remark := _remark(parses[0][0])):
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


def _parses(
    parser: Parser, lines: Iterable[str], best: int | None, explain: bool
) -> Iterator[list[tuple[Graph, str]]]:
    if best is not None or (explain and hasattr(parser, "explain")):
        grammar = _as_grammar(parser, "--best")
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


def _as_grammar(parser: Parser, need: str) -> GrammarParser:
    from semgraft.parsers.grammar import GrammarParser

    if not isinstance(parser, GrammarParser):
        raise InputError(f"{need} needs a grammar", "Train one with `semgraft train grammar`.")
    return parser


def rules(*, model: str | None = None) -> None:
    """Print a learned grammar's rules, with counts and examples.

    Parameters
    ----------
    model
        A grammar's folder. Without it, the grammar that ships with semgraft.
    """
    print(_as_grammar(load_parser(model), "`semgraft rules`").describe())


def demo() -> None:
    """Train DEAR and the grammar on the built-in corpus, score both, and parse a sentence."""
    with tempfile.TemporaryDirectory() as folder:
        log.info("training DEAR and the grammar on demo:train")
        parsers = {
            "DEAR": api.train("dear", "demo:train", "demo:dev", out=f"{folder}/dear", epochs=6),
            "grammar": api.train("grammar", "demo:train", "demo:dev", out=f"{folder}/grammar"),
        }
    scores = {name: api.evaluate(parser, "demo:gen") for name, parser in parsers.items()}
    print("Accuracy on the demo corpus. Every row but dev is a structure that training lacks.\n")
    rows = [["", *parsers]]
    rows.append(["dev", *(f"{api.evaluate(p, 'demo:dev').accuracy:.1f}" for p in parsers.values())])
    for category in scores["DEAR"].categories:
        rows.append(
            [category, *(f"{s.categories[category].accuracy:.1f}" for s in scores.values())]
        )
    print_table([*rows, ["gen overall", *(f"{s.accuracy:.1f}" for s in scores.values())]])
    print(f"\n{_DEMO_SENTENCE}")
    for name, parser in {**parsers, "shipped": load_parser()}.items():
        print(f"  {name:<8} {api.parse(_DEMO_SENTENCE, parser).to('cogs')}")
