"""Commands that train parsers, show them, and run a grammar backwards."""

from __future__ import annotations

import sys
import tempfile
from typing import Any

import semgraft
from semgraft import formats
from semgraft.cli.flags import Data, flags_of
from semgraft.errors import log
from semgraft.io.tables import print_table

_REAL_SENTENCE = "The quick brown fox jumps over the lazy dog."
_DEMO_SENTENCE = "What did Emma say that the cat found?"


@flags_of("train")
def train(kind: str, /, *, train: Data, out: str, **options: Any) -> None:
    """Train a parser. The same command resumes an interrupted run.

    Args:
        kind: grammar, synchronous, am, dear, lear, transformer, llm or neural.
        preset: A named set of settings. The default is tuned for a laptop; dear, lear and llm have
            paper, am has bilstm, and neural has multilingual and large.
    """
    semgraft.train(kind, train, out=out, **options)
    log.info("the model is in %s", out)


@flags_of("export")
def export(model: str, /, *, out: str, **options: Any) -> None:
    """Store a `neural` model in 8 bits for ONNX Runtime, where it parses without torch."""
    semgraft.export(model, out=out, **options)
    log.info("the model is in %s", out)


@flags_of("rules")
def rules(**options: Any) -> None:
    """Print a learned grammar's rules, with counts and examples."""
    print(semgraft.rules(**options))


@flags_of("sample")
def sample(*, to: str | None = None, **options: Any) -> None:
    """Print new rows of sentence, form and category, drawn from a grammar.

    Args:
        to: cogs, varfree, recogs, mrp or penman. The default is what the grammar was trained on.
    """
    for graph in semgraft.sample(**options):
        sys.stdout.write(formats.notation(to or graph.origin.notation).write_record(graph))


@flags_of("realise")
def realise(data: Data, /, **options: Any) -> None:
    """Print a sentence for each graph, or an empty line where the grammar cannot say it."""
    for sentence in semgraft.realise(data, **options):
        print(sentence)


def demo() -> None:
    """Parse real English, then train and compare DEAR and the grammar."""
    print(f"{_REAL_SENTENCE}\n")
    for name, notation in (("en-ud", "conllu"), ("en-mrs", "dmrs")):
        print(f"--model {name}\n{semgraft.parse(_REAL_SENTENCE, name).to(notation)}\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        log.info("training DEAR and the grammar on demo:train")
        data = "demo:train", "demo:dev"
        parsers = {
            "DEAR": semgraft.train("dear", *data, out=f"{folder}/dear", epochs=6),
            "grammar": semgraft.train("grammar", *data, out=f"{folder}/grammar"),
        }
    dev, gen = (
        [semgraft.evaluate(parser, split) for parser in parsers.values()]
        for split in ("demo:dev", "demo:gen")
    )
    categories = {name: [each.categories[name] for each in gen] for name in gen[0].categories}
    parts = {"dev": dev, **categories, "gen overall": gen}
    rows = ([name, *(f"{each.accuracy:.1f}" for each in own)] for name, own in parts.items())
    print("Accuracy on the demo corpus. Every row but dev is a structure that training lacks.\n")
    print_table([["", *parsers], *rows])
    print(f"\n{_DEMO_SENTENCE}")
    for name in (*parsers, "slog"):
        print(f"  {name:<8} {semgraft.parse(_DEMO_SENTENCE, parsers.get(name, name)).to('cogs')}")
