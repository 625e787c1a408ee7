"""A model's accuracy on minimal pairs and on SyntaxGym's suites."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from semgraft.io.tables import Cell
from semgraft.lm.bench import outputs, plots
from semgraft.lm.bench.accuracies import Accuracy, Difference, accuracy
from semgraft.lm.bench.formulas import Region, Surprisals
from semgraft.lm.bench.measuring import Meter
from semgraft.lm.bench.options import Precision
from semgraft.lm.bench.sheets import Record
from semgraft.lm.bench.suites import Item, Suites, read_items
from semgraft.lm.models.loading import Model


class Judgement(Struct, frozen=True, omit_defaults=True):
    """Accuracies are percentages and means over suites, and intervals are at 95%."""

    total: int
    correct: int
    accuracy: float
    interval: tuple[float, float]
    suites: dict[str, Accuracy]
    phenomena: dict[str, Accuracy]
    precision: str
    """What the products were computed in."""
    baseline: Difference | None = None
    items: list[Record] = []
    """A record for each item."""

    @property
    def overall(self) -> Accuracy:
        return Accuracy(self.total, self.correct, self.accuracy, self.interval, self.baseline)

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
        model: A model that scores raw text, its folder, or a causal model's name on the hub.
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
        threads: CPU threads.
        device: A torch device.

    Example:
        >>> pairs = [{"good": "The keys are here.", "bad": "The keys is here."}]
        >>> result = judge("gpt2", pairs)
        >>> result.total, result.items[0]["good"]
        (1, 'The keys are here.')
    """
    chosen = read_items(data, limit, good, bad)
    outputs.check(items, plot, inputs=data)
    meter = Meter(model, precision, device, threads)
    other = None if baseline is None else Meter(baseline, precision, device, threads)
    found = zip(chosen, _surprisals(meter, chosen, boundary, "judging"), strict=True)
    records = [_record(item, surprisals) for item, surprisals in found]
    if other:
        theirs = _surprisals(other, chosen, boundary, "judging the baseline")
        for record, item, surprisals in zip(records, chosen, theirs, strict=True):
            record |= {f"baseline_{k}": v for k, v in _verdict(item, surprisals).items()}
    result = Judgement(
        **asdict(_accuracy(records)),
        suites=_accuracies(records, "suite"),
        phenomena=_accuracies(records, "phenomenon"),
        precision=meter.precision,
        items=records,
    )
    if items is not None:
        outputs.write_records(items, records)
    if plot is not None:
        plots.accuracies(plot, [*result.parts.items(), ("overall", result.overall)])
    return result


def judgement_table(result: Judgement) -> list[list[Cell]]:
    """Suites, then phenomena, then the mean over all suites."""
    header: list[Cell] = ["suite", "total", "correct", "accuracy", "95% interval"]
    if result.baseline:
        header += ["baseline", "difference", "95% interval", "p"]
    gap: list[Cell] = [""] * len(header)
    table = [header, *(_row(name, part) for name, part in result.suites.items()), gap]
    if result.phenomena and result.phenomena != result.suites:
        table.append(["phenomenon", *header[1:]])
        table += [*(_row(name, part) for name, part in result.phenomena.items()), gap]
    return [*table, _row("overall", result.overall)]


def _row(name: str, part: Accuracy) -> list[Cell]:
    row: list[Cell] = [name, part.total, part.correct, f"{part.accuracy:.1f}"]
    row.append("{:.1f}-{:.1f}".format(*part.interval))
    if other := part.baseline:
        row += [f"{other.accuracy:.1f}", f"{other.difference:+.1f}"]
        row += ["{:+.1f} to {:+.1f}".format(*other.interval), f"{other.p:.4f}"]
    return row


def _surprisals(meter: Meter, items: Sequence[Item], boundary: bool, task: str) -> list[Surprisals]:
    texts = [list(regions.values()) for item in items for regions in item.conditions.values()]
    measured = iter(meter.regions(texts, boundary=boundary, task=task))
    found: list[Surprisals] = []
    for item in items:
        bits: dict[Region, float] = {}
        for condition, regions in item.conditions.items():
            own = next(measured)
            spans = {None: own} | {n: [region] for n, region in zip(regions, own, strict=True)}
            for number, span in spans.items():
                tokens = sum(region.tokens for region in span) if item.averaged else 1
                bits[condition, number] = sum(region.surprisal for region in span) / max(tokens, 1)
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


def _groups(records: Iterable[Record], column: str) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record[column]].append(record)
    return groups


def _accuracies(records: list[Record], column: str) -> dict[str, Accuracy]:
    return {name: _accuracy(own) for name, own in _groups(records, column).items() if name}


def _accuracy(records: list[Record]) -> Accuracy:
    def verdicts(column: str) -> list[list[bool]]:
        return [[record[column] for record in own] for own in _groups(records, "suite").values()]

    compared = "baseline_correct" in records[0]
    return accuracy(verdicts("correct"), verdicts("baseline_correct") if compared else None)
