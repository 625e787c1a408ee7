"""A synchronous grammar, induced from pairs of a sentence and a term or string."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from semgraft.parsers.jobs import deferred
from semgraft.store.settings import Count, Share, only_when

_EXACT = only_when(rules=("auto", "exact"))
_ANCHORED = only_when(rules=("auto", "anchored"))


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    rules: Literal["auto", "exact", "anchored"] = "auto"
    """`auto` takes the kind that gets more held-out rows right."""
    slots: Annotated[int, Meta(ge=1, le=4), _EXACT] = 3
    """The most that one rule may have."""
    epochs: Annotated[Count, _ANCHORED] = 12
    rate: Annotated[float, Meta(gt=0, le=2), _ANCHORED] = 0.2
    dropout: Annotated[Share, _ANCHORED] = 0.5
    """The share of a sentence's features that each training step hides."""
    types: Annotated[int, Meta(ge=0, le=64), _ANCHORED] = 6
    """How many argument types to learn. With 0, a slot takes only the symbols seen in it."""
    coverage: Annotated[float, Meta(ge=0, le=10), _ANCHORED] = 0.5
    """How much a parse gains from each word that it uses, after training."""
    samples: Annotated[int, Meta(ge=0, le=1000), _ANCHORED] = 20
    """How many derivations to draw, to find targets that are likelier than the best one's."""


SETTINGS = Settings
PRESETS: dict[str, dict[str, Any]] = {"default": {}}
USES_TORCH = False

train = deferred(f"{__name__}.model:train")
load = deferred(f"{__name__}.model:load")
