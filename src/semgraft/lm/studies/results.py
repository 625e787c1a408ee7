"""What a probe and the noise study find, as they are stored."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from semgraft.lm.evaluation.statistics import Ratio
from semgraft.slices.bits import Quality

FORMAT_VERSION = 1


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
