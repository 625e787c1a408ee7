"""Batches of hidden states, from the cache or from the model itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import torch

from semgraft.lm.backbone import LAST, Backbone, in_groups
from semgraft.lm.cache import RivalCache, StateCache
from semgraft.lm.examples import Batch, Example
from semgraft.lm.softmax import Rivals

SCORING_TOKENS = 512


class Feed:
    def __init__(
        self,
        backbone: Backbone,
        layers: Sequence[int] = (LAST,),
        cached: bool = False,
        rivals: int = 0,
    ) -> None:
        self.backbone, self.layers, self.cached = backbone, layers, cached
        self._states = StateCache(backbone, layers) if cached else None
        self._rivals = RivalCache(backbone, rivals) if rivals else None

    def prepare(self, examples: Sequence[Example], training: bool = False) -> None:
        """Fill the caches in large batches, with progress shown."""
        sentences = [example.ids for example in examples]
        if self._states:
            self._states.fill(sentences)
        if self._rivals and training:
            self._rivals.fill(sentences)

    def batch(self, examples: Sequence[Example], training: bool = False) -> Batch:
        if self._states:
            states = [self._states.states(example.ids) for example in examples]
        else:
            states = self.backbone.states([example.ids for example in examples], self.layers)
        rivals = None
        if self._rivals and training:
            drawn = [self._rivals.rivals(example.ids) for example in examples]
            rivals = Rivals(*map(torch.cat, zip(*drawn, strict=True)))
        return Batch(examples, torch.cat(states, dim=1), rivals)

    def batches(self, examples: Iterable[Example], tokens: int = SCORING_TOKENS) -> Iterator[Batch]:
        """For scoring, in the examples' order."""
        return map(self.batch, in_groups(examples, len, tokens))
