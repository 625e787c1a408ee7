"""The Transformer's vocabulary, weights and greedy decoding."""

from __future__ import annotations

import re
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import GenerationConfig, PegasusConfig, PegasusForConditionalGeneration

from semgraft.formats import string
from semgraft.graph import Graph
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.tensors import padded
from semgraft.parsers.jobs import TABLES_FILE
from semgraft.parsers.logical.seq2seq import (
    UNANCHORED,
    Notation,
    parse_by_writing,
    plain_words,
    printed_notation,
)
from semgraft.parsers.transformer.settings import Settings
from semgraft.store.folder import StoredModel

SPECIAL = ["<pad>", "<start>", "<end>", "<unknown>"]
PAD, START, END, UNKNOWN = range(4)
MAX_TOKENS = 200
MAX_UNITS = 8 * (MAX_TOKENS + 2)

_UNITS_FOR_A_WORD = {"varfree": 8, "cogs": 8, "recogs": 8, "term": 12, "string": 24}
"""Bounds a form's length by its sentence's, so that one endless output does not hold up a batch."""
# A role with its punctuation, or a whole variable, is one unit, which halves a form's length.
_UNIT = re.compile(r"[(,] [^(),=]+ =|x _ \d+|\. [^(),=]+ \(|\S+")


def form_units(graph: Graph, notation: Notation) -> list[str]:
    form = graph.to(notation)
    return string.tokens(graph) if notation in UNANCHORED else _UNIT.findall(form)


class TransformerParser:
    """Words and form units share one vocabulary and one embedding, which helps it to copy."""

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        self.vocabulary, self.settings = vocabulary, settings
        self.notation = printed_notation(settings.notation)
        self.ids = {entry: number for number, entry in enumerate(vocabulary)}
        self._folded = {entry.casefold(): number for entry, number in sorted(self.ids.items())}
        # Pegasus is the library's plain Transformer: pre-norm layers and sinusoidal positions.
        config = PegasusConfig.from_dict(
            {
                "vocab_size": len(vocabulary),
                "d_model": settings.size,
                **{f"{side}_layers": settings.layers for side in ("encoder", "decoder")},
                **{f"{side}_attention_heads": settings.heads for side in ("encoder", "decoder")},
                **{f"{side}_ffn_dim": settings.feed_forward for side in ("encoder", "decoder")},
                "max_position_embeddings": MAX_UNITS,
                "activation_function": "relu",
                "dropout": settings.dropout,
                "init_std": 0.05,
                "scale_embedding": True,
                "pad_token_id": PAD,
                "decoder_start_token_id": START,
                "eos_token_id": END,
                "forced_eos_token_id": None,
            }
        )
        self.network = PegasusForConditionalGeneration(config).eval()
        for name, parameter in self.network.named_parameters():
            parameter.requires_grad_("embed_positions" not in name)

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> TransformerParser:
        parser = cls(stored.json(TABLES_FILE, list[str]), stored.settings(Settings))
        load_weights(parser.network, stored)
        parser.to(use_device(device))
        return parser

    def to(self, device: torch.device) -> None:
        torch.nn.Module.to(self.network, device)

    def encode(self, sentence: str) -> list[int]:
        found = (self._folded.get(word.casefold(), UNKNOWN) for word in plain_words(sentence))
        return [*found, END]

    def pad(self, sequences: list[list[int]]) -> Tensor:
        return padded(sequences, PAD).to(self.network.device)

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return parse_by_writing(sentences, self.write, self.settings.notation, 128, MAX_TOKENS)

    @torch.inference_mode()
    def write(self, sentences: list[str], use_cache: bool = True) -> list[str]:
        encoded = [self.encode(sentence) for sentence in sentences]
        source, each = self.pad(encoded), _UNITS_FOR_A_WORD[self.settings.notation]
        limits = [min(each * len(ids), MAX_UNITS) for ids in encoded]
        greedy = GenerationConfig(max_new_tokens=max(limits), use_cache=use_cache)
        output = self.network.generate(source, greedy, attention_mask=source != PAD)
        return [
            " ".join(self.vocabulary[unit] for unit in units[1 : limit + 1] if unit > END)
            for units, limit in zip(output.tolist(), limits, strict=True)
        ]
