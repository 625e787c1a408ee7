"""A model's accuracy on minimal pairs and on SyntaxGym's suites."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from semgraft.io.sheets import Record
from semgraft.io.tables import write_records
from semgraft.lm.bench import outputs
from semgraft.lm.bench.formulas import Region, Surprisals
from semgraft.lm.bench.suites import Item, Suites, read_items
from semgraft.lm.models import Model, open_model
from semgraft.lm.protocol import Precision
from semgraft.lm.scoring import PSEUDO, Extras, Scorer
from semgraft.nn import hub
from semgraft.scoring.pairing import grouped
from semgraft.scoring.significance import wilson_interval

_DRAWS = 10_000

Verdicts = Sequence[bool]
"""Whether each item of one suite is right."""


class Difference(Struct, frozen=True):
    """A model against a baseline on the same items, in percent and in points."""

    accuracy: float
    """The baseline's."""
    difference: float
    interval: tuple[float, float]
    p: float


class Accuracy(Struct, frozen=True, omit_defaults=True):
    total: int
    correct: int
    accuracy: float
    """The mean over suites, in percent."""
    interval: tuple[float, float]
    baseline: Difference | None = None


class Judgement(Accuracy, frozen=True, omit_defaults=True, kw_only=True):
    """Accuracies are percentages and means over suites, and intervals are at 95%."""

    suites: dict[str, Accuracy]
    phenomena: dict[str, Accuracy]
    precision: str
    """What the products were computed in."""
    method: str | None = None
    """`pseudo-log-likelihood`, for a masked model."""
    baseline_method: str | None = None
    items: list[Record] = []
    """A record for each item."""

    @property
    def parts(self) -> dict[str, Accuracy]:
        """What a chart shows: the phenomena if there are several, and otherwise the suites."""
        return self.phenomena if len(self.phenomena) > 1 else self.suites


def judge(
    model: Model,
    data: Suites,
    *,
    baseline: Model | None = None,
    limit: int | None = None,
    good: str | None = None,
    bad: str | None = None,
    boundary: bool = False,
    items: str | Path | None = None,
    plot: str | Path | None = None,
    precision: Precision = "float32",
    threads: int | None = None,
    device: str = "cpu",
) -> Judgement:
    """Count how often a model prefers the good sentence, or meets a suite's formulas.

    Args:
        model: A model that scores raw text, its folder, or a model's name on the hub. A
            masked one judges pairs, by pseudo-log-likelihood.
        data: `blimp`, `syntaxgym`, one suite as in `syntaxgym:npz_ambig`, a file in either
            format, a table of pairs, or a list of those. Pairs may be records or a data frame.
        baseline: A second model, to compare with on the same items.
        limit: Judge only the first items of each suite.
        good: The column of good sentences, if its name is not a usual one.
        bad: The column of bad sentences.
        boundary: Charge the space after a word to that word (Pimentel and Meister 2024).
        items: A file for a table with a row for each item.
        plot: A file for a chart of the accuracies.
        precision: `bfloat16` is quicker where the processor has it, and less exact.
        threads, device: CPU threads; a torch device.

    Example:
        >>> pairs = [{"good": "The keys are here.", "bad": "The keys is here."}]
        >>> result = judge("gpt2", pairs)
        >>> result.total, result.items[0]["good"]
        (1, 'The keys are here.')
    """
    chosen = read_items(data, limit, good, bad)
    outputs.check(items, plot, *(data if isinstance(data, list | tuple) else [data]))
    opened = [open_model(each, device, threads) for each in (model, baseline) if each is not None]
    if any(each.masked for each in opened) and not all(item.is_pair for item in chosen):
        raise hub.not_causal("a SyntaxGym suite")
    options = device, threads, precision, Extras(boundary)
    kinds = {item.is_pair for item in chosen}
    # SyntaxGym's authors put no start token before a sentence, and BLiMP's did.
    scorers = [{pair: Scorer(each, *options, start=pair) for pair in kinds} for each in opened]
    found = zip(chosen, _surprisals(scorers[0], chosen, "judging"), strict=True)
    records = [_record(item, surprisals) for item, surprisals in found]
    if baseline is not None:
        theirs = _surprisals(scorers[1], chosen, "judging the baseline")
        for record, item, surprisals in zip(records, chosen, theirs, strict=True):
            record |= {f"baseline_{k}": v for k, v in _verdict(item, surprisals).items()}
    result = Judgement(
        **asdict(_accuracy(records)),
        suites=_accuracies(records, "suite"),
        phenomena=_accuracies(records, "phenomenon"),
        precision=scorers[0][chosen[0].is_pair].model.precision,
        method=PSEUDO if opened[0].masked else None,
        baseline_method=PSEUDO if baseline is not None and opened[1].masked else None,
        items=records,
    )
    if items is not None:
        write_records(items, records)
    if plot is not None:
        parts = [*result.parts.items(), ("overall", result)]
        others = [part.baseline.accuracy for _, part in parts if part.baseline]
        outputs.accuracies(plot, [(n, part.accuracy, part.interval) for n, part in parts], others)
    return result


def _surprisals(scorers: dict[bool, Scorer], items: Sequence[Item], task: str) -> list[Surprisals]:
    """There is a scorer for pairs, and one for the rest."""
    measured = {}
    for pair, scorer in scorers.items():
        conditions = (c for item in items if item.is_pair == pair for c in item.conditions.values())
        texts = [[region and f" {region}" for region in regions.values()] for regions in conditions]
        measured[pair] = iter(scorer.regions(texts, task))
    found: list[Surprisals] = []
    for item in items:
        bits: dict[Region, float] = {}
        for condition, regions in item.conditions.items():
            own = next(measured[item.is_pair])
            spans = {None: own} | {n: [region] for n, region in zip(regions, own, strict=True)}
            for number, span in spans.items():
                tokens = sum(region["tokens"] for region in span) if item.averaged else 1
                bits[condition, number] = sum(each["surprisal"] for each in span) / max(tokens, 1)
        found.append(bits)
    return found


def _record(item: Item, surprisals: Surprisals) -> Record:
    record: Record = {"suite": item.suite, "phenomenon": item.phenomenon, "item": item.name}
    record |= _verdict(item, surprisals)
    for side in ("good", "bad"):
        record[side] = item.conditions[side][1] if item.is_pair else None
        record[f"{side}_surprisal"] = surprisals[side, None] if item.is_pair else None
    return record


def _verdict(item: Item, surprisals: Surprisals) -> Record:
    margin = round(item.margin(surprisals), 4)  # Rounding noise must not break a tie.
    return {"correct": margin > 0, "margin": None if math.isnan(margin) else margin}


def _accuracies(records: list[Record], column: str) -> dict[str, Accuracy]:
    groups = grouped(records, itemgetter(column))
    return {name: _accuracy(own) for name, own in groups.items() if name}


def _accuracy(records: list[Record]) -> Accuracy:
    suites = grouped(records, itemgetter("suite")).values()
    columns = [name for name in ("correct", "baseline_correct") if name in records[0]]
    return accuracy(*([[record[name] for record in own] for own in suites] for name in columns))


def accuracy(suites: Sequence[Verdicts], baseline: Sequence[Verdicts] | None = None) -> Accuracy:
    """Each suite has Wilson's 95% interval. For their mean, the arms add as variances do."""
    shares = np.array([_percent(suite) for suite in suites])
    ends = np.array([wilson_interval(sum(suite), len(suite)) for suite in suites])
    below, above = np.linalg.norm(ends - shares[:, None], axis=0) / len(suites)
    mean = float(shares.mean())
    return Accuracy(
        sum(map(len, suites)),
        sum(map(sum, suites)),
        mean,
        (max(0.0, mean - float(below)), min(100.0, mean + float(above))),
        None if baseline is None else _difference(suites, baseline),
    )


def _difference(suites: Sequence[Verdicts], baseline: Sequence[Verdicts]) -> Difference:
    """The interval resamples items within suites. The test swaps the two models' verdicts."""
    rng = np.random.default_rng(0)
    observed, resampled, swapped = 0.0, np.zeros(_DRAWS), np.zeros(_DRAWS)
    for ours, theirs in zip(suites, baseline, strict=True):
        losses, ties, wins = np.bincount(np.array(ours, int) - np.array(theirs, int) + 1, None, 3)
        points = 100 / len(ours) / len(suites)
        drawn = rng.multinomial(len(ours), np.array([losses, ties, wins]) / len(ours), _DRAWS)
        observed += points * float(wins - losses)
        resampled += points * (drawn[:, 2] - drawn[:, 0])
        swapped += points * (2 * rng.binomial(wins + losses, 0.5, _DRAWS) - wins - losses)
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    as_large = int((np.abs(swapped) >= abs(observed) - 1e-9).sum())
    mean = math.fsum(map(_percent, baseline)) / len(baseline)
    return Difference(mean, observed, (low, high), (as_large + 1) / (_DRAWS + 1))


def _percent(suite: Verdicts) -> float:
    return 100 * sum(suite) / len(suite)
