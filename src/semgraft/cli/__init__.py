"""The command line: flags in, one library call, result out.

A command is a public function of one of `_MODULES`: `lm_train` is `semgraft lm train`. Its module
is imported only when it is used.
"""

from __future__ import annotations

import ast
import io
import logging
import os
import sys
from typing import Annotated, Literal

from cyclopts import App, CycloptsError, Parameter

from semgraft import __version__
from semgraft.cli.flags import declarations
from semgraft.errors import SemgraftError, log, naming_extras
from semgraft.io.text import using_encoding

_MODULES = ("parse", "parsers", "data", "scores", "search", "logic", "lm", "experiments")
_GROUPS = {
    "lm": "Train, score and test language models.",
    "reproduce": "Rebuild a paper's tables and figures, ours beside the published.",
}
_ENCODING_HELP = "The encoding of your text files, such as cp1251, if not as recognised."


def commands() -> dict[str, tuple[str, str]]:
    """Each command's function and summary."""
    return {
        name.replace("_", " "): (f"{module}:{name}", summary.partition("\n")[0])
        for module in (f"{__name__}.{each}" for each in _MODULES)
        for name, function in declarations(module).items()
        if isinstance(function, ast.FunctionDef) and not name.startswith("_")
        if (summary := ast.get_docstring(function))
    }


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
    for command, (target, summary) in commands().items():
        group, _, name = command.rpartition(" ")
        (app[group] if group else app).command(target, name=name, help=summary)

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
