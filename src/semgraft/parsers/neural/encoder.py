"""A pretrained encoder's state for each word."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from semgraft.errors import InputError, log
from semgraft.nn import hub
from semgraft.nn.tensors import on
from semgraft.parsers.english.pieces import SHAPES, TOKENIZER_FILE, Reader, Reading
from semgraft.parsers.neural.settings import Settings
from semgraft.store.folder import StoredModel
from semgraft.text.tokens import Words

CONFIG_FILE = "encoder.json"

_DROPOUTS = ("hidden_dropout_prob", "dropout")
_ATTENTION_DROPOUTS = ("attention_probs_dropout_prob", "attention_dropout")


class WordStates(NamedTuple):
    states: Tensor
    """`[sentences, words, width]`"""
    present: Tensor
    """`[sentences, words]`, false in the padding."""


class Encoder(nn.Module):
    def __init__(self, model: Any, tokenizer: Tokenizer, settings: Settings, trees: bool) -> None:
        super().__init__()
        self.model, self.width = model, int(model.config.hidden_size)
        model.pooler = None
        # Words that training lacks stay comparable with those that it has.
        pieces = model.get_input_embeddings().requires_grad_(False)
        # Many small encoders are blind to capitals.
        self.shapes = nn.Embedding(SHAPES, pieces.embedding_dim, padding_idx=0)
        nn.init.zeros_(self.shapes.weight)
        # Some encoders count positions from 2.
        positions = min(getattr(model.config, "max_position_embeddings", 512) - 2, 512)
        reading = Reading(positions, settings.by_units or not trees, settings.by_units)
        self.reader = Reader(tokenizer, reading)
        self.masking = 0.0
        """The share of the pieces that training hides behind BERT's `[MASK]`."""

    @classmethod
    def pretrained(cls, settings: Settings, trees: bool) -> Encoder:
        name = settings.encoder
        tokenizer, config = hub.tokenizer(name), hub.config(name)
        if config.is_encoder_decoder or not tokenizer.is_fast:
            fix = "Name an encoder with a fast tokenizer, such as FacebookAI/roberta-base."
            kind = "is an encoder-decoder" if config.is_encoder_decoder else "has a slow tokenizer"
            raise InputError(kind, fix, path=name)
        if settings.layers > config.num_hidden_layers:
            message = "the setting 'layers' is %d, but %s has only %d, and keeps them all"
            log.warning(message, settings.layers, name, config.num_hidden_layers)
        config.num_hidden_layers = min(settings.layers or 1000, config.num_hidden_layers)
        # Dropout inside attention would cost more random numbers than all the rest.
        for keys, share in ((_DROPOUTS, settings.encoder_dropout), (_ATTENTION_DROPOUTS, 0.0)):
            config.update({key: share for key in keys if key in config.to_dict()})
        # On a CPU, the fused attention's backward pass is several times as slow.
        model = hub.encoder(name, config=config, attn_implementation="eager")
        return cls(model, tokenizer.backend_tokenizer, settings, trees)

    @classmethod
    def untrained(cls, stored: StoredModel, settings: Settings, trees: bool) -> Encoder:
        """The shape that a stored model's weights fit."""
        model = hub.encoder_from_config(json.loads(stored.file(CONFIG_FILE).read_bytes()))
        model.set_attn_implementation("eager")
        return cls(model, Tokenizer.from_file(str(stored.file(TOKENIZER_FILE))), settings, trees)

    def freeze(self, layers: int) -> None:
        """Stop the lowest layers from learning, and all below them. It must be of BERT's family."""
        if layers:
            for part in (self.shapes, self.model.embeddings, *self.model.encoder.layer[:layers]):
                part.requires_grad_(False)

    def files(self) -> dict[str, bytes]:
        config, tokenizer = self.model.config.to_json_string(), self.reader.tokenizer.to_str()
        return {CONFIG_FILE: config.encode(), TOKENIZER_FILE: tokenizer.encode()}

    def forward(self, sentences: Sequence[Words]) -> WordStates:
        inputs = self.reader.inputs(sentences)
        pieces, shapes, places, pooling = (on(each, self.shapes.weight) for each in inputs)
        if self.training and self.masking:
            hidden = (torch.rand_like(shapes.float()) < self.masking) & (shapes > 0)
            pieces = pieces.masked_fill(
                hidden, cast(int, self.reader.tokenizer.token_to_id("[MASK]"))
            )
        return WordStates(self.encode(pieces, shapes, places, pooling).float(), pooling.any(2))

    def encode(self, pieces: Tensor, shapes: Tensor, places: Tensor, pooling: Tensor) -> Tensor:
        embedded = self.model.get_input_embeddings()(pieces.clamp(min=0)) + self.shapes(shapes)
        states: Tensor = self.model(inputs_embeds=embedded, attention_mask=pieces >= 0)[0]
        return pooling @ nn.functional.embedding(places, states.flatten(0, 1))
