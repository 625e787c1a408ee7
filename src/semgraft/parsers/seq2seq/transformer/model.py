"""The Transformer: its vocabulary, its greedy decoding and its teacher-forced loss."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import GenerationConfig, PegasusConfig, PegasusForConditionalGeneration

from semgraft.errors import InputError
from semgraft.formats import string
from semgraft.graph import Graph
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.optimisers import take_step, warm_cosine
from semgraft.nn.tensors import padded
from semgraft.nn.training import Batch
from semgraft.parsers.jobs import TABLES_FILE, trainable
from semgraft.parsers.seq2seq import MAX_TOKENS, UNANCHORED, WritingParser, plain_words
from semgraft.parsers.seq2seq.transformer import Settings
from semgraft.parsers.torch_training import ParserLearner
from semgraft.store.folder import StoredModel

SPECIAL = ["<pad>", "<start>", "<end>", "<unknown>"]
PAD, START, END, UNKNOWN = range(4)
MAX_UNITS = 8 * (MAX_TOKENS + 2)

_UNITS_FOR_A_WORD = {"varfree": 8, "cogs": 8, "recogs": 8, "term": 12, "string": 24}
"""Bounds a form's length by its sentence's, so that one endless output does not hold up a batch."""
# A role with its punctuation, or a whole variable, is one unit, which halves a form's length.
_UNIT = re.compile(r"[(,] [^(),=]+ =|x _ \d+|\. [^(),=]+ \(|\S+")


def form_units(graph: Graph, notation: str) -> list[str]:
    form = graph.to(notation)
    return string.tokens(graph) if notation in UNANCHORED else _UNIT.findall(form)


class TransformerParser(WritingParser):
    """Words and form units share one vocabulary and one embedding, which helps it to copy."""

    def __init__(self, vocabulary: list[str], settings: Settings, device: torch.device) -> None:
        super().__init__(settings.notation, batch_size=128)
        self.vocabulary, self.settings = vocabulary, settings
        self.ids = {entry: number for number, entry in enumerate(vocabulary)}
        self._folded = {entry.casefold(): number for entry, number in sorted(self.ids.items())}
        # Pegasus is the library's plain Transformer: pre-norm layers and sinusoidal positions.
        shape = {"layers": settings.layers, "attention_heads": settings.heads}
        shape["ffn_dim"] = settings.feed_forward
        sides: Any = {f"{s}_{key}": shape[key] for s in ("encoder", "decoder") for key in shape}
        config = PegasusConfig(
            vocab_size=len(vocabulary),
            d_model=settings.size,
            max_position_embeddings=MAX_UNITS,
            activation_function="relu",
            dropout=settings.dropout,
            init_std=0.05,
            scale_embedding=True,
            pad_token_id=PAD,
            decoder_start_token_id=START,
            eos_token_id=END,
            forced_eos_token_id=None,
            **sides,
        )
        self.network: Any = PegasusForConditionalGeneration(config).eval()
        self.network.to(device)
        for name, parameter in self.network.named_parameters():
            parameter.requires_grad_("embed_positions" not in name)

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> TransformerParser:
        vocabulary = stored.json(TABLES_FILE, list[str])
        parser = cls(vocabulary, stored.settings(Settings), use_device(device))
        load_weights(parser.network, stored)
        return parser

    def encode(self, sentence: str) -> list[int]:
        return [*(self._folded.get(w.casefold(), UNKNOWN) for w in plain_words(sentence)), END]

    def pad(self, sequences: list[list[int]]) -> Tensor:
        return padded(sequences, PAD).to(self.network.device)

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


class TransformerLearner(ParserLearner):
    parser: TransformerParser
    pool = 6

    def __init__(self, train: list[Graph], settings: Settings, device: torch.device) -> None:
        train = trainable(train, MAX_TOKENS)
        forms = [form_units(graph, settings.notation) for graph in train]
        for graph, form in zip(train, forms, strict=True):
            if len(form) >= MAX_UNITS:
                cause = f"the form of training row {graph.id} has over {MAX_UNITS - 1:,} tokens"
                raise InputError(cause, "Leave that row out.")
        units = {unit for form in forms for unit in form}
        words = {word.casefold() for graph in train for word in plain_words(graph.text)}
        vocabulary = SPECIAL + sorted(units | (words - {unit.casefold() for unit in units}))
        self.settings, self.tables = settings, vocabulary
        self.parser = TransformerParser(vocabulary, settings, device)
        self.module = self.parser.network
        self.sources = [self.parser.encode(graph.text) for graph in train]
        self.targets = [[START, *(self.parser.ids[unit] for unit in form), END] for form in forms]
        self.lengths = [*map(len, self.targets)]
        learned = [parameter for parameter in self.module.parameters() if parameter.requires_grad]
        rate, decay = settings.learning_rate, settings.weight_decay
        self.optimiser = torch.optim.AdamW(
            learned, rate, (0.9, 0.98), weight_decay=decay, fused=True
        )

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        source = self.parser.pad([self.sources[number] for number in batch])
        target = self.parser.pad([self.targets[number] for number in batch])
        states = self.module.model(
            source, source != PAD, decoder_input_ids=target[:, :-1], use_cache=False
        ).last_hidden_state
        real = target[:, 1:] != PAD
        smoothing = self.settings.label_smoothing
        logits = self.module.lm_head(states[real])
        loss = cross_entropy(logits, target[:, 1:][real], label_smoothing=smoothing)
        loss.backward()
        take_step(self.optimiser, warm_cosine(done, self.settings.warmup), clip=1.0)
        return {"loss": loss.item()}
