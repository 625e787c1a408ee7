"""Commands that train parsers and show them."""

from __future__ import annotations

import tempfile
from typing import Annotated

from cyclopts import Parameter

from semgraft import api
from semgraft.cli.options import DataArgument, FromFormat, Training
from semgraft.errors import log
from semgraft.io.tables import print_table
from semgraft.parsers import running

_DEFAULTS = Training()
_REAL_SENTENCE = "The quick brown fox jumps over the lazy dog."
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
        grammar, synchronous, am, dear, lear, transformer, llm or neural.
    out
        The model's folder.
    dev
        Data on which to choose the best epoch.
    preset
        A named set of settings. The default is tuned for a laptop; dear, lear and llm have paper,
        am has bilstm, and neural has multilingual and large.
    """
    api.train(kind, train, dev, out=out, preset=preset, format=format, **training.arguments())
    log.info("the model is in %s", out)


def rules(*, model: str | None = None) -> None:
    """Print a learned grammar's rules, with counts and examples.

    Parameters
    ----------
    model
        A grammar's folder. Without it, the grammar that ships with semgraft.
    """
    print(running.rules(model))


def demo() -> None:
    """Parse real English, then train DEAR and the grammar on the built-in corpus and score both."""
    print(f"{_REAL_SENTENCE}\n")
    for name, notation in (("en-ud", "conllu"), ("en-eds", "eds")):
        print(f"--model {name}\n{api.parse(_REAL_SENTENCE, name).to(notation)}\n", flush=True)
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
    for name, parser in {**parsers, "shipped": running.load_parser()}.items():
        print(f"  {name:<8} {api.parse(_DEMO_SENTENCE, parser).to('cogs')}")
