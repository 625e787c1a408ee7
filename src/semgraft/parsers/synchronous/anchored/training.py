"""Training anchored rules, so that the derivations of the right target are likeliest.

The weights start from word alignments, learned by EM (IBM model 1).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from semgraft.parsers.synchronous import Settings
from semgraft.parsers.synchronous.anchored.chart import Floats
from semgraft.parsers.synchronous.anchored.expansion import SILENT, Expansion
from semgraft.parsers.synchronous.anchored.model import (
    ALWAYS,
    ANCHOR,
    Chart,
    Encoded,
    Model,
    place_features,
    shared_weights,
    word_feature,
)
from semgraft.parsers.synchronous.anchored.productions import Inventory, Tree
from semgraft.parsers.synchronous.pairs import Tokens

_ALIGNMENT_ROUNDS = 10
MAX_WEIGHTS = 30_000_000
"""Past this, the rarest features are left out."""

_ALIGNED_START, _USE_START = 6.0, -1.0
_EVIDENCE_BONUS, _ANCHOR_BONUS = 0.2, 0.7
_FIRST_SQUARES = 0.1
_LEARNED = 0.99
"""A row whose target is this likely is not worth a step."""
_UNDERFLOW = 1e-290

Row = tuple[Tokens, Tree]


class Alignments(NamedTuple):
    words: list[str]
    symbols: list[str]
    agreement: Floats
    """`[words, symbols]`: the geometric mean of P(word | symbol) and P(symbol | word)."""
    evidence: Floats
    """`[words, symbols]`: the log of how much likelier a word is with a symbol than with none."""


def align(sentences: Sequence[Tokens], targets: Sequence[Tokens]) -> Alignments:
    words, sources = _numbered(sentences)
    symbols, outputs = _numbered(targets)
    forward, backward = _translation_table(sources, outputs), _translation_table(outputs, sources)
    agreement = np.sqrt(forward[:-1] * backward[:-1].T)
    return Alignments(words, symbols, agreement, np.log1p(backward[:-1] / backward[-1]).T)


def _numbered(rows: Sequence[Tokens]) -> tuple[list[str], list[list[int]]]:
    ids: dict[str, int] = {}
    numbered = [[ids.setdefault(token, len(ids)) for token in row] for row in rows]
    return list(ids), numbered


def _translation_table(given: Sequence[list[int]], produced: Sequence[list[int]]) -> Floats:
    """`[given, produced]` probabilities. The last row is for what nothing given produces."""
    table = np.ones((max(map(max, given)) + 2, max(map(max, produced)) + 1))
    rows, columns, tokens, count = [], [], [], 0
    for causes, effects in zip(given, produced, strict=True):
        for effect in effects:
            rows += [*causes, len(table) - 1]
            columns += [effect] * (len(causes) + 1)
            tokens += [count] * (len(causes) + 1)
            count += 1
    cells, token = np.ravel_multi_index((rows, columns), table.shape), np.array(tokens)
    for _ in range(_ALIGNMENT_ROUNDS):
        shares = table.flat[cells]
        shares /= np.bincount(token, shares)[token]
        table[:] = np.bincount(cells, shares, table.size).reshape(table.shape) + 0.01
        table /= table.sum(1, keepdims=True)
    return table


def fit(inventory: Inventory, rows: Sequence[Row], settings: Settings, random: Generator) -> Model:
    counts = Counter(name for words, _ in rows for place in place_features(words) for name in place)
    room = MAX_WEIGHTS // len(shared_weights(inventory.productions)[1])
    model = Model(inventory, [name for name, _ in counts.most_common(room)])
    symbols = [tuple(node.production.symbol for node in tree.nodes()) for _, tree in rows]
    alignments = align([words for words, _ in rows], symbols)
    _favour(model, alignments, _ALIGNED_START * alignments.agreement, _USE_START)
    for silent in model.traits.keys() & {(SILENT, 1), (SILENT, 2)}:
        model.weights[model.features[ALWAYS], model.traits[silent]] = _USE_START
    examples = [(model.encode(words), model.expander.only(tree, words)) for words, tree in rows]
    _Adagrad(model, settings, random).run(examples)
    # Trained weights would sooner skip a word than use it in a new place.
    bonus = settings.coverage * _EVIDENCE_BONUS * alignments.evidence
    _favour(model, alignments, bonus, settings.coverage * _ANCHOR_BONUS)
    return model


def _favour(model: Model, alignments: Alignments, scores: NDArray[Any], any_anchor: float) -> None:
    """Add `[words, symbols]` scores to the weights of anchors, and one more score to them all."""
    columns = [model.traits[ANCHOR, symbol] for symbol in alignments.symbols]
    for word, row in zip(alignments.words, scores, strict=True):
        if (feature := model.features.get(word_feature(word))) is not None:
            model.weights[feature, columns] += row
    model.weights[model.features[ALWAYS], model.traits[ANCHOR]] += any_anchor


class _Adagrad:
    def __init__(self, model: Model, settings: Settings, random: Generator) -> None:
        self.model, self.settings, self.random = model, settings, random
        self.squares = np.full_like(model.weights, _FIRST_SQUARES)
        self.bias_squares = np.full_like(model.biases, _FIRST_SQUARES)
        self.to_traits = model.sharing.T.tocsr()

    def run(self, examples: list[tuple[Encoded, Expansion]]) -> None:
        """Leaves the model with its mean weights over the later half of the epochs."""
        model, epochs = self.model, self.settings.epochs
        weights, biases = np.zeros_like(model.weights), np.zeros_like(model.biases)
        averaged = epochs - epochs // 2
        for epoch in range(epochs):
            for at in self.random.permutation(len(examples)):
                self._step(*examples[at])
            if epoch >= epochs - averaged:
                weights += model.weights / np.float32(averaged)
                biases += model.biases / averaged
        model.weights, model.biases = weights, biases

    def _step(self, sentence: Encoded, right: Expansion) -> None:
        model, rate, dropout = self.model, self.settings.rate, self.settings.dropout
        kept = self.random.random(len(sentence.ids)) >= dropout
        ids, values = sentence.ids[kept], sentence.values[kept] / np.float32(1 - dropout)
        columns = model.columns(Encoded(ids, values))
        wanted = Chart(right, model.biases, columns)
        every = Chart(model.expander.whole, model.biases, columns)
        if not _UNDERFLOW < wanted.total < _LEARNED * every.total < np.inf:
            return
        good, usual = (chart.expected(len(model.biases)) for chart in (wanted, every))
        bias_gradient, column_gradient = good[0] - usual[0], good[1] - usual[1]
        # Rounding keeps out subnormal numbers, which are slow.
        gradient = values @ (self.to_traits @ column_gradient[:-1].round(6).astype(np.float32)).T
        self.squares[ids] = squares = self.squares[ids] + gradient**2
        model.weights[ids] += rate * gradient / np.sqrt(squares)
        self.bias_squares += bias_gradient**2
        model.biases[1:] += (rate * bias_gradient / np.sqrt(self.bias_squares))[1:]
