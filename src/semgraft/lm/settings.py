"""What a language model is made of, and how it is trained."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import asdict

from semgraft.errors import InputError, log
from semgraft.slices.relatives import FIRST_RULES, NEWEST_RULES
from semgraft.store.settings import (
    Count,
    Rate,
    Share,
    Whole,
    Width,
    only_when,
    read_presets,
    resolve,
    unless,
)

LSTM, STACK = "lstm", "stack"

Control = Literal["none", "wide", "unsupervised", "shuffled"]
TreeControl = Literal["none", "words", "left", "right", "shuffled"]

_Size = Annotated[int, msgspec.Meta(ge=0, le=8192)]
_Rules = Annotated[int, msgspec.Meta(ge=FIRST_RULES, le=NEWEST_RULES)]
_MODEL = "the kind of model"
_VAE = ("predicted", "probe", "noise")
_SLICED = ("binary", "full", "marginal", *_VAE)
_BUILT_IN = ("none", "wide", *_SLICED)


def _only(*models: str) -> object:
    """Marks a setting that only these built-in models and studies use."""
    return only_when(**{_MODEL: models})


_NOT_PROBE = unless(**{_MODEL: "probe"})
_OWN_TAGS = unless(tagged=True)
_STACK = only_when(lm=STACK)


class Design(msgspec.Struct, frozen=True):
    lm: str
    slices: str = "none"
    finetune: bool = False
    tagged: bool = False
    """The predicted slices come from the user's files."""


class Settings(msgspec.Struct, frozen=True):
    """For a pretrained model. Stored models hold every value, so a default may change."""

    epochs: Annotated[Count, _NOT_PROBE] = 2
    patience: Count = 2
    batch_size: Count = 24
    """Sentences."""
    rate: Annotated[Rate, _NOT_PROBE, unless(adapter_width=0)] = 4e-4
    """The adapter's learning rate."""
    slice_rate: Annotated[Rate, _only(*_SLICED)] = 3e-3
    """That of every network that reads or predicts slices."""
    lm_rate: Annotated[Rate, only_when(finetune=True)] = 1e-6
    weight_decay: Rate = 0.1
    dropout: Annotated[Share, _NOT_PROBE, unless(adapter_width=0)] = 0.5
    slice_dropout: Annotated[Share, _only("full", "marginal", *_VAE), _OWN_TAGS] = 0.1
    adapter_width: Annotated[_Size, _NOT_PROBE] = 768
    slice_width: Annotated[Width, _only("binary", "full", "predicted", "noise")] = 64
    """The hidden layer that encodes a binary slice. A full slice's is four times as wide."""
    rank: Annotated[Width, _only("full", "marginal", "wide")] = 64
    """Word embeddings are projected to this width in full slices and in the marginal model."""
    negative_samples: Annotated[_Size, _NOT_PROBE] = 64
    """Words in the sampled softmax of training. With 0 it is the full softmax. Also `rivals`."""

    layer: Annotated[_Size | None, _only("predicted", "marginal", "noise"), _OWN_TAGS] = None
    """The layer that slices are predicted from. By default, two thirds of the way up."""
    tagger_epochs: Annotated[Count, _only(*_VAE), _OWN_TAGS] = 4
    tagger_width: Annotated[Width, _only("marginal", "wide", *_VAE), _OWN_TAGS] = 256
    latent_width: Annotated[Width, _only(*_VAE), _OWN_TAGS] = 64
    kl_weight: Annotated[Rate, _only(*_VAE), _OWN_TAGS] = 0.01

    codes: Annotated[_Size, _only("marginal", "wide")] = 64
    """The marginal model sums over this many of the most frequent slices."""
    reach: Annotated[_Size, _only("marginal", "wide")] = 32
    """It sums over attachments to this many earlier tokens."""
    supervision: Annotated[Rate, _only("marginal"), unless(control="unsupervised")] = 1.0
    """The weight of the gold structure in its loss."""
    control: Annotated[Control, unless(**{_MODEL: ("probe", "noise")})] = "none"
    """`wide` has no slices, and an adapter with as many parameters as the marginal model."""
    slice_rules: Annotated[_Rules | None, _only(*_SLICED)] = None
    """Their version. If it is not given, training settles it."""


class ScratchSettings(msgspec.Struct, frozen=True):
    """For the LSTM and the stack model. On EWT's dev set, both chose these defaults."""

    vocabulary: Annotated[int, msgspec.Meta(ge=257, le=100_000)] = 3000
    """Pieces at most. The 256 bytes and the sentence's end are always among them."""
    plain_quotes: bool = False
    """Whether curly quotes and apostrophes are read as straight ones."""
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
    """Pieces drawn for training's softmax, beside a few hundred targets. With 0 it has all."""

    control: TreeControl = "none"
    labels: Annotated[bool, _STACK] = False
    """A join also names its arc's label."""
    reads: Annotated[Literal["stack", "both"], _STACK] = "stack"
    """With `both`, a second LSTM reads the pieces in their order."""
    beam: Annotated[Count, _STACK] = 10
    """The most partial trees that predict a piece."""
    merge: Annotated[bool, _STACK] = True
    """Whether partial trees that differ only inside their phrases count as one."""


Overrides = Mapping[str, Any] | Settings | None
"""Whole `Settings` are taken as they are."""


def choose_settings(
    overrides: Overrides,
    epochs: int | None,
    finetune: bool = False,
    model: str = "",
    tagged: bool = False,
    **flags: Any,
) -> Settings:
    """Check the overrides, and warn of those that `model` does not use. Flags win over them."""
    if isinstance(overrides, Settings):
        flags = with_flags({}, epochs=epochs, **flags)
        return resolve(Settings, flags, {"whole": asdict(overrides)})
    values = with_flags(overrides, epochs=epochs, **flags)
    if "rivals" in values:
        rivals = values.pop("rivals")
        if str(values.setdefault("negative_samples", rivals)) != str(rivals):
            cause = "'rivals' is another name for 'negative_samples', and they differ"
            raise InputError(cause, "Give only one of them.")
    model = "wide" if values.get("control") == "wide" and model == "none" else model
    # A head that a user has added may read any setting.
    facts: dict[str, Any] = {_MODEL: model} if model in _BUILT_IN else {}
    facts |= {"finetune": finetune, "tagged": tagged} if model else {}
    preset = "finetune" if finetune else None
    settings = resolve(Settings, values, read_presets(__file__), preset, facts)
    if finetune and settings.negative_samples:
        cause = "negative samples are drawn from a frozen model, so --finetune cannot use them"
        raise InputError(cause, "Leave out --set negative_samples.")
    return settings


def with_flags(overrides: Overrides, **flags: Any) -> dict[str, Any]:
    values = asdict(overrides) if isinstance(overrides, msgspec.Struct) else dict(overrides or {})
    flags = {name: flag for name, flag in flags.items() if flag is not None}
    for name, flag in flags.items():
        if str(values.get(name, flag)) != str(flag):
            log.warning("--set %s=%s is not used, as a flag gives %s", name, values[name], flag)
    return values | flags


def from_scratch(lm: str | Path) -> bool:
    """Whether `--lm` names the LSTM or the stack model. A folder of that name comes first."""
    return lm in (LSTM, STACK) and not Path(lm, "config.json").is_file()
