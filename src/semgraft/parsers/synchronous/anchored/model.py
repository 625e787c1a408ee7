"""The weights of anchored rules: a conditional random field over derivations.

They start from word alignments, learned by EM (IBM model 1), and are trained so that the
derivations of the right target are likeliest.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from semgraft.parsers.synchronous import Settings
from semgraft.parsers.synchronous.anchored.chart import Floats, Ints, expected_uses, inside, trace
from semgraft.parsers.synchronous.anchored.expansion import (
    ANCHORS,
    ROLES,
    SILENT,
    SKIP,
    Expander,
    Expansion,
)
from semgraft.parsers.synchronous.anchored.productions import Inventory, Production, Tree
from semgraft.parsers.synchronous.pairs import Tokens

ALWAYS = "always"
ANCHOR = "anchor"

_STEM = 4
_ALIGNMENT_ROUNDS = 10
MAX_WEIGHTS = 30_000_000
"""Past this, the rarest features are left out."""

_ALIGNED_START, _USE_START = 6.0, -1.0
_EVIDENCE_BONUS, _ANCHOR_BONUS = 0.2, 0.7
_FIRST_SQUARES = 0.1
_LEARNED = 0.99
"""A row whose target is this likely is not worth a step."""
_UNDERFLOW = 1e-290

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


def fit(
    inventory: Inventory, rows: Sequence[tuple[Tokens, Tree]], settings: Settings, random: Generator
) -> Model:
    counts = Counter(name for words, _ in rows for place in place_features(words) for name in place)
    room = MAX_WEIGHTS // len(shared_weights(inventory.productions)[1])
    model = Model(inventory, [name for name, _ in counts.most_common(room)])
    symbols = [tuple(node.production.symbol for node in tree.nodes()) for _, tree in rows]
    alignments = align([words for words, _ in rows], symbols)
    _favour(model, alignments, _ALIGNED_START * alignments.agreement, _USE_START)
    for silent in model.traits.keys() & {(SILENT, 1), (SILENT, 2)}:
        model.weights[model.features[ALWAYS], model.traits[silent]] = _USE_START
    examples = [(model.encode(words), model.expander.only(tree, words)) for words, tree in rows]
    _adagrad(model, examples, settings, random)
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


def _adagrad(
    model: Model, examples: list[tuple[Encoded, Expansion]], settings: Settings, random: Generator
) -> None:
    """Leaves the model with its mean weights over the later half of the epochs."""
    rate, dropout, to_traits = settings.rate, settings.dropout, model.sharing.T.tocsr()
    squares, bias_squares = (np.full_like(x, _FIRST_SQUARES) for x in (model.weights, model.biases))
    mean_weights, mean_biases = np.zeros_like(model.weights), np.zeros_like(model.biases)
    averaged = settings.epochs - settings.epochs // 2
    for epoch in range(settings.epochs):
        for at in random.permutation(len(examples)):
            sentence, right = examples[at]
            kept = random.random(len(sentence.ids)) >= dropout
            ids, values = sentence.ids[kept], sentence.values[kept] / np.float32(1 - dropout)
            columns = model.columns(Encoded(ids, values))
            wanted = Chart(right, model.biases, columns)
            every = Chart(model.expander.whole, model.biases, columns)
            if not _UNDERFLOW < wanted.total < _LEARNED * every.total < np.inf:
                continue
            good, usual = (chart.expected(len(model.biases)) for chart in (wanted, every))
            bias_gradient, column_gradient = good[0] - usual[0], good[1] - usual[1]
            # Rounding keeps out subnormal numbers, which are slow.
            gradient = values @ (to_traits @ column_gradient[:-1].round(6).astype(np.float32)).T
            squares[ids] = summed = squares[ids] + gradient**2
            model.weights[ids] += rate * gradient / np.sqrt(summed)
            bias_squares += bias_gradient**2
            model.biases[1:] += (rate * bias_gradient / np.sqrt(bias_squares))[1:]
        if epoch >= settings.epochs - averaged:
            mean_weights += model.weights / np.float32(averaged)
            mean_biases += model.biases / averaged
    model.weights, model.biases = mean_weights, mean_biases
