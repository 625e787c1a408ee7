"""Flags that several `lm` commands share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from semgraft import lm
from semgraft.cli.options import DataArgument, Training

if TYPE_CHECKING:
    from semgraft.lm import TextModel

MANY = Parameter(negative="", show_default=False, consume_multiple=True)

Repeated = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]
Model = Annotated[str, Parameter(help="A trained model's folder, or a plain pretrained model.")]
TextFormat = Annotated[
    str | None, Parameter(name="--from", help="The data's format, or `text`, if not as recognised.")
]
BeamWidth = Annotated[
    int | None, Parameter(help="How many partial trees a stack model keeps, if not as trained.")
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


def searching(model: str, beam: int | None, hardware: Hardware) -> TextModel | str:
    """The model with that beam. With none it stays a name, so that bad data fails first."""
    return model if beam is None else lm.load(model, hardware.device, beam)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Run(Training):
    train: DataArgument
    dev: DataArgument
    out: str
    """The folder to write. The same command resumes in it."""
    lm: str = "gpt2"
    """A causal model on the Hugging Face hub, or a folder. `train` also takes lstm and stack."""
    format: TextFormat = None

    def arguments(self) -> dict[str, Any]:
        own = ("train", "dev", "out", "lm", "format")
        return super().arguments() | {name: getattr(self, name) for name in own}
