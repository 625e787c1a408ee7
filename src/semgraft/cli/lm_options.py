"""Flags that several `lm` commands share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from semgraft.cli.options import DataArgument, Training

MANY = Parameter(negative="", show_default=False, consume_multiple=True)

Repeated = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]
Model = Annotated[str, Parameter(help="A trained model's folder, or a plain pretrained model.")]
TextFormat = Annotated[
    str | None, Parameter(name="--from", help="The data's format, or `text`, if not as recognised.")
]
Tagged = Annotated[Repeated, Parameter(help="A file of your tagger's slices. May repeat.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Hardware:
    threads: int | None = None
    """CPU threads."""
    device: str = "cpu"
    """A torch device, such as cpu or cuda."""


CPU = Hardware()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Run(Training):
    train: DataArgument
    dev: DataArgument
    out: str
    """The folder to write. The same command resumes in it."""
    lm: str = "gpt2"
    """A causal model on the Hugging Face hub, or a folder."""
    format: TextFormat = None

    def arguments(self) -> dict[str, Any]:
        own = ("train", "dev", "out", "lm", "format")
        return super().arguments() | {name: getattr(self, name) for name in own}
