"""The sizes of the LSTM and the stack model, and how they are trained."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import asdict

from semgraft.errors import InputError
from semgraft.store.settings import (
    Count,
    Rate,
    Share,
    Whole,
    Width,
    only_when,
    resolve,
    with_epochs,
)

LSTM, STACK = "lstm", "stack"

TreeControl = Literal["none", "words", "left", "right", "shuffled"]

_STACK = only_when(lm=STACK)


class Settings(msgspec.Struct, frozen=True):
    """Stored models hold every value. On EWT's dev set, both models chose these defaults."""

    vocabulary: Annotated[int, msgspec.Meta(ge=257, le=100_000)] = 3000
    """Pieces at most. The 256 bytes and the sentence's end are always among them."""
    width: Width = 224
    epochs: Count = 16
    batch_size: Count = 48
    """Sentences."""
    rate: Rate = 0.03
    """AdamW's, for embeddings and biases."""
    matrix_rate: Rate = 0.012
    """Muon's, for the weights between states."""
    weight_decay: Rate = 0.1
    dropout: Share = 0.3
    """On the state that predicts."""
    input_dropout: Share = 0.3
    """On the pieces' embeddings."""
    recurrent_dropout: Share = 0.4
    """On the recurrent weights."""
    negative_samples: Whole = 256
    """Training's softmax has the batch's own pieces and this many others. With 0 it has all."""

    control: TreeControl = "none"
    labels: Annotated[bool, _STACK] = False
    """A join also names its arc's label."""
    reads: Annotated[Literal["stack", "both"], _STACK] = "stack"
    """With `both`, a second LSTM reads the pieces in their order."""
    beam: Annotated[Count, _STACK] = 10
    """The most partial trees that predict a piece."""


def choose_settings(
    lm: str,
    overrides: Mapping[str, Any] | msgspec.Struct | None,
    epochs: int | None,
    control: str | None,
) -> Settings:
    """The defaults, then the overrides, then the flags."""
    whole = isinstance(overrides, msgspec.Struct)
    given = asdict(overrides) if isinstance(overrides, msgspec.Struct) else overrides
    values = with_epochs(given, epochs) | ({"control": control} if control else {})
    settings = resolve(Settings, values, facts={} if whole else {"lm": lm})
    if lm == LSTM and settings.control != "none":
        cause = f"the control '{settings.control}' changes trees, and the LSTM reads none"
        raise InputError(cause, "Use --lm stack.")
    return settings


def refuse_slices(lm: str, slices: str, finetune: bool, tagged: bool = False) -> None:
    for flag, given in {"slices": slices != "none", "finetune": finetune, "tagged": tagged}.items():
        if given:
            cause = f"--{flag} is for a pretrained model, and --lm {lm} trains from nothing"
            raise InputError(cause, f"Leave out --{flag}, or use --lm gpt2.")


def from_scratch(lm: str | Path) -> bool:
    """Whether `--lm` names one of these models. A pretrained model's folder comes first."""
    return lm in (LSTM, STACK) and not Path(lm, "config.json").is_file()
