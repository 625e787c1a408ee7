"""Rules that account for every word, found by shortening the description of the data."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import exp

import msgspec
from msgspec import Struct

from semgraft.parsers.synchronous import Settings
from semgraft.parsers.synchronous.exact.induction import induce
from semgraft.parsers.synchronous.exact.rules import (
    Alphabet,
    Derivation,
    Link,
    Rule,
    RuleSet,
    Search,
    Weights,
    derive,
    fit_weights,
)
from semgraft.parsers.synchronous.pairs import Analysis, Learned, Pair, Step, Tokens
from semgraft.store.folder import StoredModel

FILE = "exact.json"

_WEIGHT_ROWS = 2000
_SHORT_ROWS = 200
_MAX_SKIPS = 2
_MAX_WORDS_TO_SKIP_IN = 25


class _Stored(Struct, frozen=True):
    rules: list[tuple[tuple[str | int, ...], tuple[str | int, ...]]]
    """Each side is tokens, and the numbers of slots."""
    links: list[tuple[int | None, int, int, int, float]]
    """A parent rule or None, its slot, the rule there, how often it was, and a correction."""


class ExactGrammar:
    def __init__(self, alphabet: Alphabet, rules: list[Rule], weights: Weights) -> None:
        self.alphabet, self.rules, self.weights = alphabet, rules, weights
        self._known = {token for rule in rules for token in alphabet.decode(rule.source)}
        self._copies = sum(len(source) == 1 and source == target for source, target in rules) > 1

    def analyse(self, sentences: Sequence[Tokens], count: int) -> list[list[Analysis]]:
        """Where the grammar copies words, an unknown word is copied too."""
        unknown = dict.fromkeys(w for words in sentences for w in words if w not in self._known)
        alphabet = Alphabet([*self.alphabet.tokens, *unknown])
        copying = [Rule(code, code) for code in alphabet.encode(unknown if self._copies else ())]
        search = Search(RuleSet([*self.rules, *copying]), self.weights, count)
        return [[*self._analyse(words, alphabet, search)] for words in sentences]

    def _analyse(self, words: Tokens, alphabet: Alphabet, search: Search) -> Iterator[Analysis]:
        for options in self._omissions(words):
            kept = ([w for at, w in enumerate(words) if at not in omitted] for omitted in options)
            texts = dict(zip(options, map(alphabet.encode, kept), strict=True))
            best = {
                key: top for key, text in texts.items() if text for top in search.best(text)[:1]
            }
            if covered := [key for key in best if best[key].output]:
                omitted = max(covered, key=lambda key: best[key].score)
                left_out = tuple(words[at] for at in omitted)
                guessed = tuple(w for w in words if w not in self._known and w not in left_out)
                for found in (each for each in search.best(texts[omitted]) if each.output):
                    share = min(1.0, exp(found.score - search.total(found.text)))
                    target, step = alphabet.spell(found.output), _step(found, alphabet)
                    yield Analysis(target, share, step, guessed, left_out)
                return

    def _omissions(self, words: Tokens) -> Iterator[list[tuple[int, ...]]]:
        """The sets of places to try leaving out: none, then unknown words, then others too."""
        yield [()]
        known = [at for at, word in enumerate(words) if word in self._known]
        unknown = [at for at, word in enumerate(words) if word not in self._known]
        for skips in range(_MAX_SKIPS + 1 if len(known) <= _MAX_WORDS_TO_SKIP_IN else 1):
            yield [tuple(sorted([*unknown, *others])) for others in combinations(known, skips)]

    def files(self) -> dict[str, bytes]:
        number = {rule: at for at, rule in enumerate(self.rules)}
        counts, corrections = self.weights.counts, self.weights.corrections
        links = []
        for link in dict.fromkeys([*counts, *corrections]):
            parent, slot = (number[link[0][0]], link[0][1]) if link[0] else (None, 0)
            links.append((parent, slot, number[link[1]], counts[link], corrections.get(link, 0.0)))
        decode = self.alphabet.decode
        rules = [(decode(rule.source), decode(rule.target)) for rule in self.rules]
        return {FILE: msgspec.json.encode(_Stored(rules, links))}


def learn(pairs: Sequence[Pair], terms: bool, settings: Settings, seed: int) -> Learned:
    alphabet = Alphabet(token for pair in pairs for side in pair for token in side)
    rows = [Rule(*map(alphabet.encode, pair)) for pair in pairs]
    rules = induce(rows, terms, settings.slots)
    # The shortest rows may be the only ones with their words, and the least ambiguous.
    shortest = sorted(rows, key=lambda row: len(row.source))[:_SHORT_ROWS]
    drawn = random.Random(seed).sample(rows, min(len(rows), _WEIGHT_ROWS))
    weights = fit_weights(rules, list(dict.fromkeys([*drawn, *shortest])))
    search = Search(rules, weights)
    derivations = {}
    for pair, row in zip(pairs, rows, strict=True):
        best = [found for found in search.best(row.source) if found.output == row.target]
        if found := best[0] if best else derive(rules, weights, row):
            derivations[pair] = _step(found, alphabet)
    return Learned(ExactGrammar(alphabet, list(rules), weights), derivations)


def load(stored: StoredModel, settings: Settings) -> ExactGrammar:
    content = stored.json(FILE, _Stored)
    tokens = (token for sides in content.rules for side in sides for token in side)
    alphabet = Alphabet(token for token in tokens if isinstance(token, str))
    rules = [Rule(*map(alphabet.encode, sides)) for sides in content.rules]
    counts, corrections = Counter[Link](), dict[Link, float]()
    for parent, slot, child, count, correction in content.links:
        link = None if parent is None else (rules[parent], slot), rules[child]
        counts[link], corrections[link] = count, correction
    return ExactGrammar(alphabet, rules, Weights(+counts, corrections))


def _step(found: Derivation, alphabet: Alphabet) -> Step:
    fillers = tuple(_step(filler, alphabet) for filler in found.fillers)
    source, target, words = map(alphabet.spell, (*found.rule, found.text))
    return Step(source, target, words, fillers)
