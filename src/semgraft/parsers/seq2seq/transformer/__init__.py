"""An encoder-decoder Transformer, trained from scratch to write forms."""

from __future__ import annotations

from msgspec import Struct

from semgraft.errors import InputError
from semgraft.parsers.jobs import deferred
from semgraft.parsers.seq2seq import Notation, in_notation_of
from semgraft.store.settings import Count, Layers, Rate, Share, Width, read_presets


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    notation: Notation = "varfree"
    """For logical forms. Terms and strings are written as they are."""
    size: Width = 128
    layers: Layers = 2
    """In the encoder, and again in the decoder."""
    heads: Count = 4
    feed_forward: Count = 256
    dropout: Share = 0.0
    epochs: Count = 8
    batch_size: Count = 64
    learning_rate: Rate = 2e-3
    warmup: Share = 0.05
    weight_decay: Rate = 0.1
    label_smoothing: Share = 0.1

    def __post_init__(self) -> None:
        if self.size % self.heads:
            cause = f"size {self.size} is not a multiple of heads {self.heads}"
            raise InputError(cause, "Change one of the two settings.")


SETTINGS = Settings
PRESETS = read_presets(__file__)
adapt = in_notation_of
train = deferred(f"{__name__}.model:TransformerLearner.train")
load = deferred(f"{__name__}.model:TransformerParser.load")
