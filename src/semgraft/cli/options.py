"""Flags and output helpers that several commands share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter

from semgraft.parsers import Parser
from semgraft.parsers.running import load_parser
from semgraft.store.settings import parse_assignments

DataArgument = Annotated[
    str,
    Parameter(help="A file, `-` for standard input, or a named split.", allow_leading_hyphen=True),
]
FromFormat = Annotated[
    str | None, Parameter(name="--from", help="The data's format, if not as recognised.")
]
JsonFlag = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Training:
    seed: int = 0
    """Seed for everything random."""
    epochs: int | None = None
    """Passes over the training data."""
    limit: int | None = None
    """Train on a seeded sample of this many examples."""
    threads: int | None = None
    """CPU threads."""
    device: str = "cpu"
    """A torch device, such as cpu or cuda."""
    set: Annotated[list[str], Parameter(negative="", show_default=False)] = field(
        default_factory=list
    )
    """KEY=VALUE for any setting. May be repeated."""

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that the library's training calls take."""
        return {
            "seed": self.seed,
            "epochs": self.epochs,
            "limit": self.limit,
            "threads": self.threads,
            "device": self.device,
            "settings": parse_assignments(self.set),
        }


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Running:
    model: str | None = None
    """A trained parser's folder, en-ud or en-eds. Without it, the shipped grammar."""
    device: str = "cpu"
    """A torch device, such as cpu or cuda."""
    decoder: str | None = None
    """For trees: projective, mh4, unrestricted or composer. For real-text graphs: connected or
    unrestricted. For an `am` model: crossing or projective."""
    int8: Annotated[bool, Parameter(negative="")] = False
    """For a `neural` model: run the encoder in 8 bits, which is faster and a little worse."""

    def parser(self) -> Parser:
        return load_parser(self.model, self.device, self.decoder, self.int8)


def print_json(value: Any) -> None:
    """One JSON value on one line."""
    print(msgspec.json.encode(value).decode())
