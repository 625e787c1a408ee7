"""DEAR's Composer: the states of a batch's content words, with their types and distances."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from semgraft.decoding.forest import Forest, Pairs
from semgraft.nn.composition import Composition
from semgraft.nn.tensors import Ints, on
from semgraft.parsers.dear.network import Network
from semgraft.parsers.dear.tables import Encoded


class Composer(Composition):
    COMPILED = False
    """Whether the encoder runs in compiled loops."""

    def __init__(
        self,
        network: Network,
        batch: Sequence[Encoded],
        keep: NDArray[np.float32] | None = None,
    ) -> None:
        """`keep` holds each sentence's dropout mask."""
        self.network = network
        lengths = np.array([len(sentence.tokens) for sentence in batch])
        sizes = np.array([len(sentence.content) for sentence in batch])
        self.types: Ints = np.concatenate([sentence.types for sentence in batch])
        content = np.concatenate([sentence.content for sentence in batch])
        content += np.repeat(np.cumsum(lengths) - lengths, sizes)
        tokens = np.concatenate([sentence.tokens for sentence in batch])
        leaves = network.leaves(tokens, lengths, content, self.COMPILED)
        mask = None if keep is None else on(keep, leaves.hidden)
        super().__init__(network.cell, network.query, leaves, sizes, mask)
        self.first: Ints = self.word
        self.last: Ints = self.word
        """The outermost words that each state holds."""

    def forest(self, sentences: Ints) -> Forest:
        """Empty rollouts of these sentences, with the arcs that the settings allow."""
        settings = self.network.settings
        return Forest(self.sizes, sentences, settings.attached_heads, settings.projective)

    def type_pairs(self, pairs: Pairs) -> Ints:
        return 2 * self.types[self.word[pairs.heads]] + self.types[self.word[pairs.dependents]]

    def scores(self, pairs: Pairs) -> Tensor:
        scores = super().scores(pairs)
        if not self.network.settings.distance_bias:
            return scores
        return scores + self.distance_scores(pairs)

    def distance_scores(self, pairs: Pairs) -> Tensor:
        return self.network.distance_scores(self.type_pairs(pairs), self._offsets(pairs))

    def _offsets(self, pairs: Pairs) -> Ints:
        heads, dependents = pairs
        if self.network.settings.distance_between == "words":
            return self.word[dependents] - self.word[heads]
        after: Ints = np.maximum(self.first[dependents] - self.last[heads], 0)
        before: Ints = np.minimum(self.last[dependents] - self.first[heads], 0)
        return after + before

    def add_states(self, pairs: Pairs) -> None:
        super().add_states(pairs)
        self.first = np.concatenate([self.first, self.first[np.stack(pairs)].min(0)])
        self.last = np.concatenate([self.last, self.last[np.stack(pairs)].max(0)])
