"""Batches of sentences with their hidden states, from the cache or from the model itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semgraft.lm.backbones import LAST, Backbone
from semgraft.lm.backbones.cache import NegativeCache, StateCache
from semgraft.lm.backbones.softmax import Negatives
from semgraft.lm.sentences import Sentence, present
from semgraft.nn.batching import in_groups
from semgraft.slices.bits import Codes, bit_matrix
from semgraft.slices.encodings import Terms
from semgraft.slices.relatives import SLOTS

_SCORING_TOKENS = 512
_CALIBRATION_SENTENCES = 200


@dataclass
class Batch:
    """Sentences laid end to end, without padding."""

    sentences: Sequence[Sentence]
    layers: Tensor
    """`[layers, tokens, width]`. The last layer comes last."""
    negatives: Negatives | None = None

    def __post_init__(self) -> None:
        self.states = self.layers[-1]
        self.lengths = [len(sentence) for sentence in self.sentences]
        ends = zip(accumulate(self.lengths), self.lengths, strict=True)
        self.rows = [slice(end - length, end) for end, length in ends]
        self.ids = self.tensor(np.concatenate([each.ids for each in self.sentences])).long()

    def tensor(self, values: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self.layers.device)

    def codes(self) -> Codes:
        return np.concatenate([present(sentence.codes) for sentence in self.sentences])

    def bits(self) -> Tensor:
        return self.tensor(bit_matrix(self.codes())).float()

    def terms(self) -> tuple[Terms, Terms]:
        """The sentences' `mean_terms`, with cells and tokens counted through the batch."""
        labels, words = [], []
        for sentence, rows in zip(self.sentences, self.rows, strict=True):
            named, found = (terms.copy() for terms in present(sentence.terms))
            named["cell"] += rows.start * SLOTS
            found["cell"] += rows.start * SLOTS
            found["item"] += rows.start
            labels.append(named)
            words.append(found)
        return np.concatenate(labels), np.concatenate(words)


class BatchLoader:
    def __init__(
        self,
        backbone: Backbone,
        layers: Sequence[int] = (LAST,),
        cached: bool = False,
        negative_samples: int = 0,
    ) -> None:
        self.backbone, self.layers, self.cached = backbone, layers, cached
        self._states = StateCache(backbone, layers) if cached else None
        self._negatives = NegativeCache(backbone, negative_samples) if negative_samples else None

    def prepare(self, sentences: Sequence[Sentence], training: bool = False) -> None:
        """Fill the caches in large batches, with progress shown."""
        for cache in (self._states, self._negatives if training else None):
            if cache:
                cache.fill([sentence.ids for sentence in sentences])

    def batch(self, sentences: Sequence[Sentence], training: bool = False) -> Batch:
        ids, negatives = [sentence.ids for sentence in sentences], None
        if self._states:
            states = [*map(self._states.states, ids)]
        else:
            states = self.backbone.states(ids, self.layers)
        if self._negatives and training:
            drawn = map(self._negatives.negatives, ids)
            negatives = Negatives(*map(torch.cat, zip(*drawn, strict=True)))
        return Batch(sentences, torch.cat(states, dim=1), negatives)

    def batches(
        self, sentences: Iterable[Sentence], tokens: int = _SCORING_TOKENS
    ) -> Iterator[Batch]:
        """For scoring, in the sentences' order."""
        return map(self.batch, in_groups(sentences, len, tokens))

    @torch.no_grad()
    def sample(self, sentences: Sequence[Sentence]) -> Batch:
        """Sentences from all over a training set, to take the scale of its states from."""
        return self.batch(sentences[:: 1 + len(sentences) // _CALIBRATION_SENTENCES])
