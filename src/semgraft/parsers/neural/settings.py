"""The real-text parser's hyper-parameters."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

from semgraft.store.settings import Count, Rate, Share, Whole, Width, only_when

Decoder = Literal["projective", "mh4", "unrestricted", "composer"]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    encoder: str = "intfloat/e5-small-v2"
    """A name on the Hugging Face hub, or a folder."""
    layers: Whole = 0
    """Keep only this many of the encoder's layers. 0 keeps them all."""
    decoder: Decoder = "unrestricted"
    """For trees. Only `composer` changes what is learned, and its model has the others too."""
    composer_size: Annotated[Width, only_when(decoder="composer")] = 64
    attached_heads: Annotated[bool, only_when(decoder="composer")] = False
    """Whether, in the Composer, a word that has a head may still take dependents."""
    morphology: Annotated[bool, only_when(data="trees")] = False
    """Whether a tree model learns lemmas, XPOS and features as well as UPOS."""
    by_units: bool = False
    """Whether the encoder reads each word as its units, and is told which of them touch."""
    size: Width = 256
    """Width of the scorers."""
    node_layers: Annotated[int, Meta(ge=0, le=64), only_when(data="graphs")] = 2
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
    """Whether the network trains in bfloat16, on hardware that computes in it."""
