"""What a probe and the noise study find, down to which tokens slices help (section 6.3)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from semgraft.lm.perplexity import Ratio
from semgraft.lm.protocol import Floats
from semgraft.slices.bits import Quality
from semgraft.slices.tokens import Tokens

FORMAT_VERSION = 1
_EDGES = (3, 6, 9, 12, 15, 18)
_BINS = (*(f"{low}–{low + 3}" for low in (0, *_EDGES[:-1])), f"{_EDGES[-1]}+")
_WORDS = 10
_CONTEXT_WORDS = 4


class Probe(Struct, frozen=True):
    train_sentences: int
    dev_sentences: int
    layers: dict[int, Quality]
    format_version: int = FORMAT_VERSION

    @property
    def best_layer(self) -> int:
        return max(self.layers, key=lambda layer: self.layers[layer].f1)

    def rows(self) -> list[dict[str, Any]]:
        return [{"layer": layer, **asdict(quality)} for layer, quality in self.layers.items()]


class Condition(Struct, frozen=True):
    kind: str
    """gold, anchors, bits, predicted or tagged."""
    p_gold: float | None = None
    oracle: bool = True

    @property
    def name(self) -> str:
        return self.kind if self.p_gold is None else f"{self.kind} {self.p_gold:g}"

    @property
    def label(self) -> str:
        return f"{self.name} (oracle)" if self.oracle else self.name


class Outcome(Struct, frozen=True):
    condition: Condition
    quality: Quality
    perplexity: float
    ratio: Ratio
    verdict: str


class Box(Struct, frozen=True):
    """One box of a box plot. The whiskers end at the 5th and 95th percentiles."""

    mean: float
    percentiles: tuple[float, float, float, float, float]


class Word(Struct, frozen=True):
    word: str
    context: str
    baseline: float
    change: float
    """The condition's surprisal less the baseline's."""


class Detail(Struct, frozen=True):
    """Section 6.3 for one condition. Surprisal is in bits."""

    condition: Condition
    f1: list[Box | None]
    """Of each token's slice, for each bin of baseline surprisal."""
    change: list[Box | None]
    helped: list[Word]
    hurt: list[Word]


class NoiseStudy(Struct, frozen=True):
    train_sentences: int
    dev_sentences: int
    tokens: int
    baseline_perplexity: float
    outcomes: list[Outcome]
    bins: dict[str, int]
    """The number of tokens in each bin of baseline surprisal."""
    details: list[Detail]
    format_version: int = FORMAT_VERSION

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                **asdict(outcome.condition),
                **asdict(outcome.quality),
                "perplexity": outcome.perplexity,
                **asdict(outcome.ratio),
                "verdict": outcome.verdict,
            }
            for outcome in self.outcomes
        ]

    def word_rows(self) -> list[dict[str, Any]]:
        return [
            {"condition": detail.condition.name, "oracle": detail.condition.oracle, **asdict(word)}
            for detail in self.details
            for word in (*detail.helped, *detail.hurt)
        ]


def bin_sizes(baseline: Floats) -> dict[str, int]:
    counts = np.bincount(np.digitize(baseline, _EDGES), minlength=len(_BINS))
    return dict(zip(_BINS, counts.tolist(), strict=True))


def detail(
    condition: Condition, sentences: Sequence[Tokens], baseline: Floats, own: Floats, f1: Floats
) -> Detail:
    """The three arrays hold a value for each token of the sentences."""
    bins, change = np.digitize(baseline, _EDGES), own - baseline
    words = sorted(_words(sentences, baseline, change), key=lambda word: word.change)
    return Detail(
        condition,
        [_box(f1[bins == number]) for number in range(len(_BINS))],
        [_box(change[bins == number]) for number in range(len(_BINS))],
        _distinct([word for word in words if word.change < 0]),
        _distinct([word for word in reversed(words) if word.change > 0]),
    )


def _box(values: Floats) -> Box | None:
    if not len(values):
        return None
    return Box(float(values.mean()), tuple(np.percentile(values, [5, 25, 50, 75, 95]).tolist()))


def _words(sentences: Sequence[Tokens], baseline: Floats, change: Floats) -> list[Word]:
    found, start = [], 0
    for tokens in sentences:
        words = tokens.words()
        for number, (text, span) in enumerate(words):
            rows = slice(start + span.start, start + span.stop)
            before = " ".join(word for word, _ in words[max(0, number - _CONTEXT_WORDS) : number])
            found.append(Word(text, before, float(baseline[rows].sum()), float(change[rows].sum())))
        start += len(tokens.ids)
    return found


def _distinct(words: list[Word]) -> list[Word]:
    """The first few, each once. Formulas and addresses would otherwise fill the list."""
    first: dict[str, Word] = {}
    for word in words:
        if (letters := word.word.strip("\"'()[].,;:!?").lower()).isalpha():
            first.setdefault(letters, word)
    return list(first.values())[:_WORDS]
