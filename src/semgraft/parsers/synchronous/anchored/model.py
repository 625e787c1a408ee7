"""The weights of anchored rules: a conditional random field over derivations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from semgraft.parsers.synchronous.anchored.chart import Floats, Ints, expected_uses, inside, trace
from semgraft.parsers.synchronous.anchored.expansion import (
    ANCHORS,
    ROLES,
    SILENT,
    SKIP,
    Expander,
    Expansion,
)
from semgraft.parsers.synchronous.anchored.productions import Inventory, Production
from semgraft.parsers.synchronous.pairs import Tokens

ALWAYS = "always"
ANCHOR = "anchor"

_STEM = 4
Singles = NDArray[np.float32]


def word_feature(word: str) -> str:
    return f"word {word}"


def place_features(words: Tokens) -> list[dict[str, float]]:
    """The features of each place, with their values. Words further off count for less."""
    padded = ("", "", *words, "", "")
    places = []
    for at, word in enumerate(words):
        second_last, last, _, following, second_next = padded[at : at + 5]
        features = {
            ALWAYS: 1.0,
            word_feature(word): 1.0,
            f"stem {word[:_STEM]}": 1.0,
            f"last {last}": 0.5,
            f"next {following}": 0.5,
            f"with last {last} {word}": 0.5,
            f"with next {word} {following}": 0.5,
            f"second last {second_last}": 0.3,
            f"second next {second_next}": 0.3,
        }
        features |= {f"earlier {other}": 0.2 for other in words[:at]}
        features |= {f"later {other}": 0.2 for other in words[at + 1 :]}
        places.append(features | {f"anywhere {other}": 0.15 for other in words})
    return places


def shared_weights(productions: Sequence[Production]) -> tuple[csr_array, dict[Hashable, int]]:
    """`[columns, traits]`: a column's weights are the sum of those of its traits."""
    traits: dict[Hashable, int] = defaultdict(lambda: len(traits))
    rows: list[list[Hashable]] = []
    for production in productions:
        for role in ROLES:
            own: list[Hashable] = [(role, production.slots), (role, production)]
            if role in ANCHORS:
                own += [ANCHOR, (ANCHOR, production.symbol)]
                if not production.template:
                    own.append(("copy", role))
            if role != SKIP:
                own.append(("use", production.symbol))
            rows.append(own)
    rows.append(["margin"])
    cells = [(column, traits[trait]) for column, row in enumerate(rows) for trait in row]
    return csr_array((np.ones(len(cells), np.float32), np.transpose(cells))), dict(traits)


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
