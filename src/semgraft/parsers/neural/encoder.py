"""A pretrained encoder's state for each word, whatever the sentence's length."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from semgraft.errors import InputError
from semgraft.nn import hub
from semgraft.nn.tensors import on, padded
from semgraft.parsers.neural.settings import Settings
from semgraft.slices import tokens
from semgraft.text.words import Words

CONFIG_FILE = "encoder.json"
TOKENIZER_FILE = "tokenizer.json"

_WORD_PIECES = 8
"""A longer word, an address for one, is shown by the pieces at its two ends."""
_CASES = 5
_DROPOUTS = ("hidden_dropout_prob", "dropout")
_ATTENTION_DROPOUTS = ("attention_probs_dropout_prob", "attention_dropout")


class Encoded(NamedTuple):
    states: Tensor
    """`[sentences, words, width]`"""
    present: Tensor
    """`[sentences, words]`, false in the padding."""


class Encoder(nn.Module):
    def __init__(self, model: Any, tokenizer: Tokenizer, spacing: bool) -> None:
        """With `spacing`, words are also told whether they touch their neighbours."""
        super().__init__()
        self.model, self.tokenizer, self.spacing = model, tokenizer, spacing
        self.width = int(model.config.hidden_size)
        self.trains_in_bfloat16 = False
        if hasattr(model, "pooler"):
            model.pooler = None
        # Words that training lacks stay comparable with those that it has.
        pieces = model.get_input_embeddings().requires_grad_(False)
        # Many small encoders are blind to capitals.
        self.shapes = nn.Embedding(1 + 4 * _CASES, pieces.embedding_dim, padding_idx=0)
        nn.init.zeros_(self.shapes.weight)

        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        framed = tokenizer.encode("a")
        inner = [at for at, owner in enumerate(framed.sequence_ids) if owner is not None]
        self._before, self._after = framed.ids[: inner[0]], framed.ids[inner[-1] + 1 :]
        self._blank = framed.ids[0]
        # Some encoders count positions from 2.
        positions = getattr(model.config, "max_position_embeddings", 512) - 2
        self.window = min(positions, 512) - len(self._before) - len(self._after)
        self.pieces = lru_cache(100_000)(self._pieces)

    @classmethod
    def pretrained(cls, settings: Settings, spacing: bool) -> Encoder:
        name = settings.encoder
        tokenizer = tokens.Tokenizer(name).backend.backend_tokenizer
        config = hub.config(name)
        if config.is_encoder_decoder:
            fix = "Name an encoder, such as FacebookAI/roberta-base."
            raise InputError("is an encoder-decoder, not an encoder", fix, path=name)
        config.num_hidden_layers = min(settings.layers or 1000, config.num_hidden_layers)
        # Dropout inside attention would cost more random numbers than all the rest.
        for keys, share in ((_DROPOUTS, settings.encoder_dropout), (_ATTENTION_DROPOUTS, 0.0)):
            config.update({key: share for key in keys if hasattr(config, key)})
        # On a CPU, the fused attention's backward pass is several times as slow.
        model = hub.encoder(name, config=config, attn_implementation="eager")
        return cls(model, tokenizer, spacing)

    @classmethod
    def untrained(cls, config: str, tokenizer: str, spacing: bool) -> Encoder:
        """The shape that stored weights fit, from the text of `files`."""
        model = hub.encoder_from_config(json.loads(config))
        return cls(model, Tokenizer.from_str(tokenizer), spacing)

    def files(self) -> dict[str, bytes]:
        config = self.model.config.to_json_string()
        return {CONFIG_FILE: config.encode(), TOKENIZER_FILE: self.tokenizer.to_str().encode()}

    def length(self, words: Words) -> int:
        return sum(len(self.pieces(form)) for form in words.forms)

    def forward(self, sentences: Sequence[Words]) -> Encoded:
        """A word's state is the mean of its pieces'."""
        longest = max(len(words.forms) for words in sentences)
        ids: list[list[int]] = []
        shapes, rows, columns, owners = [], [], [], []
        for number, words in enumerate(sentences):
            cut = [self.pieces(form) for form in words.forms]
            word = np.repeat(np.arange(len(cut)), [*map(len, cut)])
            flat = [piece for pieces in cut for piece in pieces]
            shape = np.array(self._shapes(words))[word].tolist()
            starts, chosen = windows(len(flat), self.window)
            rows.append(len(ids) + chosen)
            columns.append(len(self._before) + np.arange(len(flat)) - starts[chosen])
            owners.append(number * longest + word)
            for start in starts:
                ids.append([*self._before, *flat[start : start + self.window], *self._after])
                shapes.append([0] * len(self._before) + shape[start : start + self.window])
                shapes[-1] += [0] * len(self._after)
        states = self._run(ids, shapes)
        place = np.concatenate(rows) * states.shape[1] + np.concatenate(columns)
        owner = on(np.concatenate(owners), states)
        sums = states.new_zeros(len(sentences) * longest, self.width)
        sums = sums.index_add(0, owner, states.flatten(0, 1).index_select(0, on(place, states)))
        counts = torch.bincount(owner, minlength=len(sums)).view(len(sentences), longest)
        return Encoded(sums.view(*counts.shape, -1) / counts.clamp(min=1)[..., None], counts > 0)

    def _run(self, ids: list[list[int]], shapes: list[list[int]]) -> Tensor:
        device = self.shapes.weight.device
        pieces = padded(ids, -1).to(device)
        inputs = self.model.get_input_embeddings()(pieces.clamp(min=0))
        inputs = inputs + self.shapes(padded(shapes, 0).to(device))
        halved = self.trains_in_bfloat16 and self.training
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            states: Tensor = self.model(inputs_embeds=inputs, attention_mask=pieces >= 0)[0]
        return states.float()

    def _pieces(self, form: str) -> list[int]:
        # An argument that was not UTF-8 holds halves of characters, which the tokenizer refuses.
        text = f" {form}".encode(errors="replace").decode()
        ids: list[int] = self.tokenizer.encode(text, add_special_tokens=False).ids
        if len(ids) > _WORD_PIECES:
            return ids[: _WORD_PIECES // 2] + ids[-_WORD_PIECES // 2 :]
        return ids or [self._blank]

    def _shapes(self, words: Words) -> list[int]:
        shapes = [1 + _case(form) for form in words.forms]
        for at in range(1, len(shapes) if self.spacing else 0):
            if words.spans[at - 1][1] == words.spans[at][0]:
                shapes[at - 1] += _CASES
                shapes[at] += 2 * _CASES
        return shapes


def windows(length: int, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the half-overlapping windows start, and which has each piece nearest its middle."""
    last = max(0, length - window)
    starts = np.array([*range(0, last, max(1, window // 2)), last])
    return starts, np.abs(np.arange(length)[:, None] - starts - (window - 1) / 2).argmin(1)


def _case(form: str) -> int:
    if form.islower():
        return 0
    if form.istitle():
        return 1
    return 2 if form.isupper() else 3 if form != form.lower() else 4
