"""The AM parser: a constant for each word, an operation for each arc, and types to join them."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

from semgraft.parsers.jobs import deferred
from semgraft.store.settings import Count, Rate, Share, Width, read_presets

Decoder = Literal["crossing", "projective"]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    encoder: Literal["local", "bilstm"] = "local"
    """A word is seen with its function words only, or through two BiLSTM layers as published."""
    size: Width = 64
    constants: Literal["parts", "whole", "both"] = "both"
    """A constant's score is the sum of its parts' scores, a score of its own, or both."""
    stranding: bool = True
    """A marker with no word to mark, like a final `to`, bars its role to the phrases before it."""

    decoder: Decoder = "crossing"
    """The one that `--dev` is parsed with, and the default of `--decoder`."""
    crossing_cost: Rate = 2.0
    """What each two arcs that cross take from a tree's log-probability. Where training trees
    often cross, a tree pays it only once."""
    search_steps: Count = 20_000
    """After this many, the `crossing` decoder answers with the best tree so far."""
    time_limit: Annotated[float, Meta(gt=0, le=1e6)] = 10.0
    """Seconds of processor time for one sentence's chart, after which it has no parse."""

    epochs: Count = 4
    least_steps: Count = 200
    """An epoch goes through a small corpus as often as it takes to make this many updates."""
    batch_size: Count = 64
    rate: Rate = 1e-2
    weight_decay: Rate = 0.01
    dropout: Share = 0.1
    word_dropout: Share = 0.1
    """How often a word's lemma is hidden, as an unknown word's is. Its affix is hidden apart."""


SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.model:AMLearner.train")
load = deferred(f"{__name__}.model:AMParser.load")
