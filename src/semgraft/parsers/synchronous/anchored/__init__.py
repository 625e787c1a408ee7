"""Rules that hang each target symbol on one word and skip the others, for natural language."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from math import inf

import msgspec
import numpy as np
from msgspec import Struct
from safetensors.numpy import load_file, save

from semgraft.errors import InputError
from semgraft.parsers.synchronous import Settings
from semgraft.parsers.synchronous.anchored import productions
from semgraft.parsers.synchronous.anchored.expansion import Placed, place
from semgraft.parsers.synchronous.anchored.model import Chart, Model, fit, word_feature
from semgraft.parsers.synchronous.anchored.productions import Inventory, Tree
from semgraft.parsers.synchronous.pairs import Analysis, Learned, Pair, Tokens
from semgraft.store.folder import StoredModel

FILE = "anchored.json"
WEIGHTS_FILE = "weights.safetensors"

MAX_TARGET_TOKENS = 250
_CHOICES_PER_WORD = 32


class _Stored(Struct, frozen=True):
    inventory: Inventory
    features: list[str]


class AnchoredGrammar:
    def __init__(self, model: Model, samples: int) -> None:
        self.model, self.samples = model, samples

    def analyse(self, sentences: Sequence[Tokens], count: int) -> list[list[Analysis]]:
        return [self._analyse(words, count) for words in sentences]

    def _analyse(self, words: Tokens, count: int) -> list[Analysis]:
        """Rank the targets of the best derivation and of sampled ones, by all their derivations."""
        model, expander = self.model, self.model.expander
        unknown = tuple(word for word in words if word_feature(word) not in model.features)
        columns = model.columns(model.encode(words))
        every = Chart(expander.whole, model.biases, columns)
        if unknown == words or not 0 < every.total < inf:
            return []
        shape = self.samples * count, _CHOICES_PER_WORD * len(words)
        derivations = [Chart(expander.whole, model.biases, columns, best=True).derivation()]
        derivations += map(every.derivation, np.random.default_rng(0).random(shape))
        placed = (place(expander, expander.whole, steps) for steps in derivations)
        trees: dict[Tokens, Tree] = {}
        shares: dict[Tokens, float] = defaultdict(float)
        for tree in dict.fromkeys(top.tree(words) for top in placed):
            trees.setdefault(tree.tokens(), tree)
            total = Chart(expander.only(tree, words), model.biases, columns).total
            shares[tree.tokens()] += total / every.total
        return [
            Analysis(top.tree(words).tokens(), min(1.0, shares[tokens]), top.step(words), unknown)
            for tokens in nlargest(count, shares, shares.__getitem__)
            if (top := self.derive(words, trees[tokens]))
        ]

    def derive(self, words: Tokens, tree: Tree) -> Placed | None:
        """A tree's best derivation, within the frame that all targets share."""
        model, expansion = self.model, self.model.expander.only(tree, words)
        chart = Chart(expansion, model.biases, model.columns(model.encode(words)), best=True)
        if not 0 < chart.total < inf:
            return None
        top = place(model.expander, expansion, chart.derivation())
        for production in reversed(model.expander.inventory.frame):
            top = Placed(production, children=[top])
        return top

    def files(self) -> dict[str, bytes]:
        model = self.model
        stored = _Stored(model.expander.inventory, list(model.features))
        arrays = {"weights": model.weights.astype("float16"), "biases": model.biases}
        return {FILE: msgspec.json.encode(stored), WEIGHTS_FILE: save(arrays)}


def learn(pairs: Sequence[Pair], terms: bool, settings: Settings, seed: int) -> Learned:
    random = np.random.default_rng(seed)
    usable = [pair for pair in pairs if len(pair.target) <= MAX_TARGET_TOKENS]
    if not usable:
        cause = f"every target is past {MAX_TARGET_TOKENS} tokens, the limit for anchored rules"
        raise InputError(cause, "Give --set rules=exact.")
    as_trees = productions.term_trees if terms else productions.string_trees
    frame, trees = productions.shared_frame(as_trees(usable))
    rows = [(pair.words, tree) for pair, tree in zip(usable, trees, strict=True)]
    inventory = productions.take_inventory(frame, trees, settings.types, random)
    model = fit(inventory, rows, settings, random)
    # The weights are stored in half precision, and a stored model must parse as this one does.
    model.weights = model.weights.astype(np.float16).astype(np.float32)
    grammar = AnchoredGrammar(model, settings.samples)
    tops = {pair: grammar.derive(*row) for pair, row in zip(usable, rows, strict=True)}
    return Learned(grammar, {pair: top.step(pair.words) for pair, top in tops.items() if top})


def load(stored: StoredModel, settings: Settings) -> AnchoredGrammar:
    content, arrays = stored.json(FILE, _Stored), load_file(stored.file(WEIGHTS_FILE))
    model = Model(content.inventory, content.features)
    model.weights, model.biases = arrays["weights"].astype(np.float32), arrays["biases"]
    return AnchoredGrammar(model, settings.samples)
