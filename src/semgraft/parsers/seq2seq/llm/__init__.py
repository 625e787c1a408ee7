"""A pretrained causal language model, tuned with LoRA to write forms."""

from __future__ import annotations

from typing import Annotated

from msgspec import Struct

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.parsers.jobs import deferred
from semgraft.parsers.seq2seq import Notation, in_notation_of
from semgraft.store.settings import Count, Rate, Share, Width, only_when, read_presets


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    lm: str = "HuggingFaceTB/SmolLM2-135M"
    """A causal language model: its name on the Hugging Face hub, or a folder."""
    notation: Notation = "varfree"
    """For logical forms. Terms and strings are written as they are."""
    rank: Width = 16
    alpha: Rate = 32.0
    """A whole number."""
    dropout: Share = 0.05
    modules: str = "all-linear"
    """The layers that get adapters, by name and separated by commas."""
    four_bit: bool = False
    """NF4 weights with double quantisation. It applies on CUDA only, and needs bitsandbytes."""
    gradient_checkpointing: bool = False
    epochs: Count = 1
    batch_size: Count = 8
    """Examples for each update."""
    micro_batch: Count = 8
    """Examples in memory at once."""
    learning_rate: Rate = 1e-3
    warmup: Share = 0.03
    max_length: Count = 512
    """The most model tokens of a training example. Longer ones are left out, with a warning."""
    decoding_batch: Count = 32
    max_new_tokens: Count = 1024
    dev_limit: Annotated[Count, only_when(dev="given")] = 100
    """Dev sentences that are parsed after each epoch, since decoding is slow."""


def adapt(settings: Settings, train: list[Graph]) -> Settings:
    if not (alpha := round(settings.alpha)):
        cause = f"alpha {settings.alpha:g} rounds to 0, so the adapters would learn nothing"
        raise InputError(cause, "Give --set alpha a whole number, 1 or more.")
    if alpha != settings.alpha:
        log.warning("the setting 'alpha' is rounded to %d", alpha)
    return in_notation_of(settings, train)


SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.model:LlmLearner.train", "peft")
load = deferred(f"{__name__}.model:LlmParser.load", "peft")
