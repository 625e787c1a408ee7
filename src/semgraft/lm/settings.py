"""What a language model is made of, and how it is trained."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from semgraft.errors import InputError, log
from semgraft.slices.relatives import FIRST_RULES, NEWEST_RULES
from semgraft.store.settings import (
    Count,
    Rate,
    Share,
    Width,
    only_when,
    read_presets,
    resolve,
    unless,
)

Control = Literal["none", "wide", "unsupervised", "shuffled"]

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


class Design(msgspec.Struct, frozen=True):
    lm: str
    slices: str = "none"
    finetune: bool = False
    tagged: bool = False
    """The predicted slices come from the user's files."""


class Settings(msgspec.Struct, frozen=True):
    """Stored models hold every value, so a default may change."""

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
    flags = {name: flag for name, flag in {"epochs": epochs, **flags}.items() if flag is not None}
    if isinstance(overrides, Settings):
        return resolve(Settings, flags, {"whole": msgspec.structs.asdict(overrides)})
    for name, value in (overrides or {}).items():
        if str(flags.get(name, value)) != str(value):
            log.warning("--set %s=%s is not used, as a flag gives %s", name, value, flags[name])
    values = {**(overrides or {}), **flags}
    if "rivals" in values:
        rivals = values.pop("rivals")
        if str(values.setdefault("negative_samples", rivals)) != str(rivals):
            cause = "'rivals' is another name for 'negative_samples', and they differ"
            raise InputError(cause, "Give only one of them.")
    model = "wide" if values.get("control") == "wide" and model == "none" else model
    # A head that a user has added may read any setting.
    facts = {"finetune": finetune, "tagged": tagged} | (
        {_MODEL: model} if model in _BUILT_IN else {}
    )
    preset = "finetune" if finetune else None
    settings = resolve(Settings, values, read_presets(__file__), preset, facts if model else {})
    if finetune and settings.negative_samples:
        cause = "negative samples are drawn from a frozen model, so --finetune cannot use them"
        raise InputError(cause, "Leave out --set negative_samples.")
    return settings
