"""What a language model is made of, and how it is trained."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from semgraft.errors import InputError
from semgraft.runs.settings import Count, Rate, Share, Width, read_presets, resolve

Mode = Literal["none", "full", "binary", "predicted", "marginal"]
Control = Literal["none", "wide", "unsupervised", "shuffled"]

_Size = Annotated[int, msgspec.Meta(ge=0, le=8192)]


class Design(msgspec.Struct, frozen=True):
    lm: str
    slices: str = "none"
    finetune: bool = False
    tagged: bool = False
    """The predicted slices come from the user's files."""


class Settings(msgspec.Struct, frozen=True):
    """Stored models hold every value, so a default may change but a name may not."""

    epochs: Count = 2
    patience: Count = 2
    batch_size: Count = 24
    """Sentences."""
    rate: Rate = 4e-4
    """The adapter's learning rate."""
    slice_rate: Rate = 3e-3
    """That of every network that reads or predicts slices."""
    lm_rate: Rate = 1e-6
    weight_decay: Rate = 0.1
    dropout: Share = 0.5
    slice_dropout: Share = 0.1
    adapter_width: _Size = 768
    slice_width: Width = 64
    """The hidden layer that encodes a binary slice. A full slice's is four times as wide."""
    rank: Width = 64
    """Word embeddings are projected to this width in full slices and in the marginal model."""
    negative_samples: _Size = msgspec.field(default=64, name="rivals")
    """Words in the sampled softmax of training. With 0 it is the full softmax."""

    layer: _Size | None = None
    """The layer that slices are predicted from. By default, two thirds of the way up."""
    tagger_epochs: Count = 4
    tagger_width: Width = 256
    latent_width: Width = 64
    kl_weight: Rate = 0.01

    codes: _Size = 64
    """The marginal model sums over this many of the most frequent slices."""
    reach: _Size = 32
    """It sums over attachments to this many earlier tokens."""
    supervision: Rate = 1.0
    """The weight of the gold structure in its loss."""
    control: Control = "none"
    """`wide` has no slices, and an adapter with as many parameters as the marginal model."""


def choose_settings(
    overrides: Mapping[str, Any] | None, epochs: int | None, finetune: bool = False
) -> Settings:
    values = {**(overrides or {}), **({} if epochs is None else {"epochs": epochs})}
    settings = resolve(Settings, values, read_presets(__file__), "finetune" if finetune else None)
    if finetune and settings.negative_samples:
        cause = "negative samples are drawn from a frozen model, so --finetune cannot use them"
        raise InputError(cause, "Leave out --set negative_samples.")
    return settings
