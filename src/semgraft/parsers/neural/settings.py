"""The real-text parser's hyper-parameters."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

from semgraft.runs.settings import Count, Rate, Share

Decoder = Literal["projective", "mh4", "unrestricted", "composer"]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    encoder: str = "intfloat/e5-small-v2"
    """A name on the Hugging Face hub, or a folder."""
    layers: Annotated[int, Meta(ge=0)] = 0
    """Keep only this many of the encoder's layers. 0 keeps them all."""
    decoder: Decoder = "unrestricted"
    """For trees. Only `composer` changes what is learned, and its model has the others too."""
    composer_size: Count = 64
    attached_heads: bool = False
    """Whether, in the Composer, a word that has a head may still take dependents."""
    size: Count = 256
    """Width of the scorers."""
    node_layers: Annotated[int, Meta(ge=0)] = 2
    """Transformer layers over a graph's nodes, before its edges are scored."""
    dropout: Share = 0.2
    encoder_dropout: Share = 0.1

    epochs: Count = 6
    batch_words: Count = 500
    rate: Rate = 2e-3
    encoder_rate: Rate = 2e-4
    warmup: Share = 0.06
    weight_decay: Rate = 0.05
    bfloat16: bool = True
    """Whether the encoder trains in bfloat16, on hardware that computes in it."""
