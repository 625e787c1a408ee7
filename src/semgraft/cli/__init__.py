"""The command line: flags in, one library call, result out."""

from __future__ import annotations

import io
import logging
import os
import sys

from cyclopts import App, CycloptsError

from semgraft import __version__
from semgraft.errors import SemgraftError, log

COMMANDS = {
    "demo": "semgraft.cli.parsers:demo",
    "parse": "semgraft.cli.parsers:parse",
    "train": "semgraft.cli.parsers:train",
    "evaluate": "semgraft.cli.scores:evaluate",
    "score": "semgraft.cli.scores:score",
    "convert": "semgraft.cli.data:convert",
    "slices": "semgraft.cli.slices:slices",
    "lm": "semgraft.cli.lm:app",
    "reproduce": "semgraft.cli.reproduce:app",
}
"""Each command's module is imported only when it is used."""


def build_app() -> App:
    app = App(
        name="semgraft",
        help="From text to semantic graphs, and from graphs to language models.",
        version=__version__,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name, target in COMMANDS.items():
        app.command(target, name=name)
    return app


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        build_app()(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError:
        return 2
    except SemgraftError as error:
        print(error, file=sys.stderr)
        return error.exit_status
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
    sys.exit(run(sys.argv[1:]))
