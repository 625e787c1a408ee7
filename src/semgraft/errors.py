"""The errors that users see."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Self

log = logging.getLogger("semgraft")

_EXCERPT_WIDTH = 100
_TRAIN = "jinja2 matplotlib numba onnx onnxscript safetensors scipy torch transformers wordfreq"
_EXTRA_OF = dict.fromkeys(_TRAIN.split(), "train") | {
    "bitsandbytes": "cuda",
    "peft": "llm",
    "ray": "ray",
}


class SemgraftError(Exception):
    """A failure that says where it happened, why, and how to go on."""

    exit_status = 1

    def __init__(
        self,
        cause: str,
        fix: str = "",
        *,
        path: object = None,
        line: int | None = None,
        excerpt: str = "",
        column: int | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause, self.fix = cause, fix
        self.path = str(path) if isinstance(path, str | PathLike) else None
        self.line, self.excerpt, self.column = line, excerpt, column

    def at(self, path: object, line: int | None = None) -> Self:
        """Place an error that was raised where the file was not known. Values have no place."""
        if isinstance(path, str | PathLike):
            self.path, self.line = str(path), line
        return self

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        lines = [f"{place}: {self.cause}" if place else self.cause]
        if self.excerpt:
            start = max(0, (self.column or 0) - _EXCERPT_WIDTH // 2)
            shown = self.excerpt[start : start + _EXCERPT_WIDTH]
            lines.append("    " + "".join(c if c.isprintable() else " " for c in shown))
            if self.column is not None:
                lines.append("    " + " " * (self.column - start) + "^")
        return "\n".join([*lines, self.fix] if self.fix else lines)


class InputError(SemgraftError):
    """Bad data, a bad setting or a bad model folder: something the user can mend."""

    exit_status = 2


def unknown_name(what: str, name: str, known: list[str]) -> InputError:
    """The error for a mistyped name, with the nearest valid one."""
    from difflib import get_close_matches

    nearest = get_close_matches(str(name), known, n=1, cutoff=0.5)
    hint = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return InputError(f"unknown {what} '{name}'", f"{hint}Choose from: {', '.join(known)}.")


def require_extra(module: str) -> None:
    """Refuse early, with the install command, if an optional dependency is absent."""
    from importlib.util import find_spec

    if find_spec(module) is None:
        raise _missing(module)


@contextmanager
def naming_extras() -> Iterator[None]:
    """Turn the failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module not in _EXTRA_OF:
            raise
        raise _missing(module) from None


def _missing(module: str) -> InputError:
    if not (extra := _EXTRA_OF.get(module)):
        return InputError(
            f"this needs {module}, which is not installed", f"Run: pip install {module}"
        )
    cause = f"this needs {module}, which comes with the extra semgraft[{extra}]"
    fix = f'In semgraft\'s folder, run: pip install -c constraints.txt ".[{extra}]"'
    return InputError(cause, fix)
