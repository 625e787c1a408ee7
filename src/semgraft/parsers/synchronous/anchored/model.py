"""The weights of anchored rules: a conditional random field over derivations."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.parsers.synchronous.anchored.chart import Floats, Ints, expected_uses, inside, trace
from semgraft.parsers.synchronous.anchored.expansion import ROLES, SILENT, Expander, Expansion
from semgraft.parsers.synchronous.anchored.features import place_features, shared_weights
from semgraft.parsers.synchronous.anchored.inventory import Inventory
from semgraft.parsers.synchronous.pairs import Tokens

Singles = NDArray[np.float32]


class Encoded(NamedTuple):
    ids: Ints
    values: Singles
    """`[ids, places]`."""


class Chart:
    """The derivations of one sentence under an expansion."""

    def __init__(
        self, expansion: Expansion, biases: Floats, weights: Floats, best: bool = False
    ) -> None:
        if len(expansion.pinned):
            columns, places = expansion.pinned.T
            at_place = places[:, None] == np.arange(weights.shape[1])
            weights = np.vstack([weights, weights[columns] * at_place])
        self.expansion = expansion
        first, second = expansion.bias_ids.T
        bias = np.exp(expansion.prior + biases[first] + biases[second])
        cells = inside(expansion.rules, bias, weights, best)
        self.total = float(cells[-1, expansion.top, 0])
        self._parts = (expansion.rules, bias, weights, cells, expansion.top)

    def expected(self, biases: int) -> tuple[Floats, Floats]:
        """The gradient of the log of `total`, for the biases and for the columns' scores."""
        rules, columns = expected_uses(*self._parts)
        pinned = self.expansion.pinned[:, 0]
        own = len(columns) - len(pinned)
        np.add.at(columns, pinned, columns[own:].copy())
        uses = np.bincount(self.expansion.bias_ids.ravel(), rules.repeat(2), biases)
        return np.asarray(uses, float), columns[:own]

    def derivation(self, chances: Floats | None = None) -> list[tuple[int, int]]:
        return trace(*self._parts, np.empty(0) if chances is None else chances)


class Model:
    def __init__(self, inventory: Inventory, features: list[str]) -> None:
        self.expander = Expander(inventory)
        self.features = {name: at for at, name in enumerate(features)}
        self.sharing, self.traits = shared_weights(inventory.productions)
        self.weights: Singles = np.zeros((len(features), len(self.traits)), np.float32)
        self.biases: Floats = np.zeros(len(self.expander.biases))
        self._reads_word = np.arange(self.expander.neutral) % len(ROLES) != SILENT

    def encode(self, words: Tokens) -> Encoded:
        places = place_features(words)
        names = list(dict.fromkeys(n for place in places for n in place if n in self.features))
        values = np.array([[place.get(name, 0) for place in places] for name in names], np.float32)
        return Encoded(np.array([self.features[name] for name in names]), values)

    def columns(self, sentence: Encoded) -> Floats:
        """`[columns, places]` weights."""
        scores = (self.sharing @ (self.weights[sentence.ids].T @ sentence.values)).astype(float)
        # Every derivation reads each word once, so this changes no probability. It stops overflow.
        scores[self._reads_word] -= scores[self._reads_word].max(0)
        return np.vstack([np.exp(scores), np.ones(scores.shape[1])])
