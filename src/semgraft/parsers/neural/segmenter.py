"""Convolutions over characters say where words begin."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu

from semgraft.nn.tensors import on
from semgraft.parsers.english import characters
from semgraft.text.tokens import Words


class Segmenter(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(characters.FEATURES, width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.layers = nn.ModuleList(
            nn.Conv1d(width, width, 5, padding=2 * step, dilation=step) for step in (1, 1, 3)
        )
        self.output = nn.Conv1d(width, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        states = self.embedding(features).sum(1).T[None]
        for layer in self.layers:
            states = states + gelu(layer(states))
        scores: Tensor = self.output(states)[0, 0]
        return scores

    def loss(self, sentences: Sequence[Words]) -> Tensor:
        features, places = characters.laid_out([words.text for words in sentences])
        wanted, counted = np.zeros((2, len(features)), np.float32)
        for words, place in zip(sentences, places, strict=True):
            counted[place] = 1
            wanted[[place.start + start for start, _ in words.spans]] = 1
        scores = self(on(features, self.embedding.weight)).float()
        return binary_cross_entropy_with_logits(
            scores, on(wanted, scores), on(counted, scores), reduction="sum"
        )
