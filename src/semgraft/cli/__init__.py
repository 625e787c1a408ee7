"""The command line: flags in, one library call, result out."""

from __future__ import annotations

import io
import logging
import os
import sys
from typing import Annotated, Any, Literal

import msgspec
from cyclopts import App, CycloptsError, Parameter

from semgraft import __version__
from semgraft.errors import SemgraftError, log, naming_extras
from semgraft.io.text import using_encoding

COMMANDS = {
    "demo": ("parsers:demo", "Parse real English, then train and compare two parsers."),
    "parse": ("parse:parse", "Print the meaning of each sentence."),
    "train": ("parsers:train", "Train a parser, or resume its training."),
    "export": ("parsers:export", "Store a neural parser in 8 bits for ONNX Runtime."),
    "rules": ("parsers:rules", "Print a learned grammar."),
    "sample": ("parsers:sample", "Draw new sentences and forms from a grammar."),
    "realise": ("parsers:realise", "Say each graph with a grammar."),
    "language": ("data:language", "Invent a small language to test parsers on."),
    "evaluate": ("scores:evaluate", "Score a parser on gold data."),
    "score": ("scores:score", "Score any system's predictions."),
    "compare": ("scores:compare", "Compare systems by category, with paired tests."),
    "convert": ("data:convert", "Print data in another notation."),
    "check": ("data:check", "Audit a data set."),
    "split": ("data:split", "Make a compositional split of a data set."),
    "draw": ("data:draw", "Print a graph as SVG."),
    "search": ("search:search", "Find a pattern in a corpus."),
    "index": ("search:index", "Store a corpus for quick searches."),
    "table": ("search:table", "Print a corpus's nodes, edges or events."),
    "readings": ("logic:readings", "Count scopings, and print each reading as a formula."),
    "entails": ("logic:entails", "Prove what follows from some sentences."),
    "slices": ("data:slices", "Cut graphs into a slice for each token."),
    "lm surprisal": ("bench:surprisal", "Surprisal in bits, as a table."),
    "lm contrast": ("bench:contrast", "The effect of a condition, by region."),
    "lm judge": ("bench:judge", "Accuracy on minimal pairs and suites."),
    "lm reading": ("bench:reading", "What predicts reading times."),
    "lm train": ("lm:train", "Train a language model, with or without slices."),
    "lm evaluate": ("lm:evaluate", "Perplexity over the full vocabulary."),
    "lm generate": ("lm:generate", "Sample text."),
    "lm compare": ("lm:compare", "A model's perplexity as a share of a baseline's."),
    "lm probe": ("lm:probe", "Predict the next token's slice from each layer."),
    "lm noise": ("lm:noise", "Train on spoiled slices."),
    "sweep": ("experiments:sweep", "Run a grid of models and seeds."),
    "report": ("experiments:report", "Write an HTML report on runs."),
    "reproduce dear": ("experiments:dear", "The parsers on SLOG."),
    "reproduce slices": ("experiments:slices", "The graph-slice language models."),
    "reproduce english": ("experiments:english", "The shipped English models."),
}
"""Each command's module is imported only when it is used."""

_GROUPS = {
    "lm": "Train, score and test language models.",
    "reproduce": "Rebuild a paper's tables and figures, ours beside the published.",
}
_ENCODING_HELP = "The encoding of your text files, such as cp1251, if not as recognised."


def print_json(value: Any) -> None:
    """One JSON value on one line."""
    print(msgspec.json.encode(value).decode())


def build_app() -> App:
    app = App(
        name="semgraft",
        help="From text to semantic graphs, and from graphs to language models.",
        version=__version__,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    app.meta.suppress_keyboard_interrupt = False
    for group, summary in _GROUPS.items():
        app.command(App(name=group, help=summary))
    for command, (target, summary) in COMMANDS.items():
        group, _, name = command.rpartition(" ")
        (app[group] if group else app).command(f"semgraft.cli.{target}", name=name, help=summary)

    @app.command(help="Print a shell's completion script.")
    def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
        print(app.generate_completion(shell=shell))

    @app.meta.default
    def with_shared_flags(
        *command: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
        encoding: Annotated[str | None, Parameter(help=_ENCODING_HELP)] = None,
    ) -> None:
        with using_encoding(encoding), naming_extras():
            app(command, exit_on_error=False)

    return app


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        build_app().meta(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError:
        return 2
    except SemgraftError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    except MemoryError:
        print("Out of memory. Try less data (--limit) or a smaller model.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes a training run.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has left, as `head` does; keep Python from complaining at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(SemgraftError(error.strerror or str(error), path=error.filename), file=sys.stderr)
        return 1
    finally:
        log.removeHandler(handler)
        log.propagate = True
    return 0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        sys.exit(run(sys.argv[1:]))
    except Exception as error:
        if os.environ.get("SEMGRAFT_TRACEBACK"):
            raise
        cause = f"{type(error).__name__}: {str(error).strip()[:500]}"
        fix = "This is a fault of semgraft's. To report it, run again with SEMGRAFT_TRACEBACK=1."
        sys.exit(f"{cause}\n{fix}")
