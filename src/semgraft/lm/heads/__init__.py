"""A head turns a batch of hidden states, and slices if it reads any, into scores and a loss."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from semgraft.errors import unknown_name

if TYPE_CHECKING:
    from semgraft.lm.heads.baseline import Head

HEADS = {
    "none": "semgraft.lm.heads.baseline:Head",
    "full": "semgraft.lm.heads.sliced:FullHead",
    "binary": "semgraft.lm.heads.sliced:BinaryHead",
    "predicted": "semgraft.lm.heads.sliced:PredictedHead",
    "marginal": "semgraft.lm.heads.marginal:MarginalHead",
}
"""The choices of `--slices`. Each is imported when it is used, and declares its own traits."""

_TAGGED = "semgraft.lm.heads.sliced:TaggedHead"
_WIDE = "semgraft.lm.heads.marginal:WideHead"


def head_class(slices: str, tagged: bool = False, control: str = "none") -> type[Head]:
    if slices not in HEADS:
        raise unknown_name("kind of slices", slices, list(HEADS))
    name = _TAGGED if tagged else _WIDE if control == "wide" else HEADS[slices]
    return cast("type[Head]", resolve_name(name))
