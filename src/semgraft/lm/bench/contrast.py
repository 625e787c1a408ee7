"""The effect of a manipulation: conditions compared item by item, in each region."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress, groupby
from pathlib import Path

import numpy as np
from msgspec import Struct
from scipy.stats import t

from semgraft.errors import InputError, log, unknown_name
from semgraft.io.sheets import Record, Role, Sheet, Table, read_sheet
from semgraft.io.tables import write_records
from semgraft.lm.bench import layout, outputs
from semgraft.lm.bench.layout import CONDITION
from semgraft.lm.bench.stimuli import TEXT, Labels, Stimuli
from semgraft.lm.models import Model
from semgraft.lm.protocol import Precision
from semgraft.lm.scoring import Extras, Scorer
from semgraft.store.settings import several

_ITEM = Role("the item", "--group", ("item itemid itemnumber itemno itemnum", "set pair story"))
_FACTOR = Role("the second factor", "--by", ())
_MOST_NAMED = 20

Bits = dict[str, dict[str, dict[str, float]]]
"""Surprisals by condition, item and region."""


class Effect(Struct, frozen=True):
    difference: float
    """The mean over items, in bits."""
    interval: tuple[float, float] | None
    """A paired 95% t interval. One item has none."""
    items: int
    p: float | None
    means: dict[str, float]
    """Each condition's surprisal, over the same items."""


class Contrast(Struct, frozen=True, omit_defaults=True):
    contrast: str
    """`A - B`, or for an interaction, `(A - B) - (C - D)`."""
    regions: dict[str, Effect]
    effects: dict[str, dict[str, Effect]] = {}
    """The two differences that an interaction compares."""
    rows: list[Record] = []
    """The table's rows in these conditions, with their surprisals."""


def contrast(
    model: Model,
    data: Table,
    *,
    between: Sequence[str],
    by: str | None = None,
    regions: str | Sequence[str] = (),
    column: str | Sequence[str] = (),
    condition: str | None = None,
    group: str | Sequence[str] = (),
    across: str | None = None,
    subject: str | None = None,
    position: str | None = None,
    boundary: bool = True,
    rows: str | Path | None = None,
    plot: str | Path | None = None,
    precision: Precision = "float32",
    threads: int | None = None,
    device: str = "cpu",
) -> Contrast:
    """The surprisal of one condition less that of another, paired by item, in each region.

    Args:
        model: A causal model, its folder, or its name on the hub.
        data: A table of stimuli, long or wide, with a column for the item.
        between: Two conditions, A B; or four, for the interaction (A - B) - (C - D).
        by: A column with two values, for the interaction: A - B at its first, less at its second.
        regions: Report only this region.
        column: The column of text, if its name is not a usual one; or each of a wide sheet's.
        condition: The column of conditions, if several hold those names.
        group: The columns that tell one item from another, if not `item`.
        across: The column that names the regions, if it is not `region`.
        subject: The column of readers, where each has rows of their own.
        position: The column that orders a text's rows, or `none`.
        boundary: Charge the end of a word to that word (Pimentel and Meister 2024).
        rows: A file for the table's rows, with their surprisals.
        plot: A file for a chart of the conditions and of the effect.
        precision: `bfloat16` is quicker where the processor has it, and less exact.
        threads, device: CPU threads; a torch device.

    Example:
        >>> nouns = ["keys", "books", "cats"]
        >>> sheet = [{"is": f"The {n} is here.", "are": f"The {n} are here."} for n in nouns]
        >>> effect = contrast("gpt2", sheet, between=["is", "are"]).regions["sentence"]
        >>> effect.items, effect.difference > 0
        (3, True)
    """
    names = [*map(str, several(between))]
    if len({*names}) != len(names) or len(names) not in ((2,) if by else (2, 4)):
        fix = "Give two different ones, or for an interaction four, or two and --by COLUMN."
        raise InputError(f"cannot contrast the conditions {', '.join(names)}", fix)
    sheet = read_sheet(data, [*TEXT.keys, *_ITEM.keys, *names, *several(column)])
    sheet, factor = _in_conditions(sheet, names, condition)
    second = [sheet.require(_FACTOR, by)] if by else []
    levels = layout.joined(sheet, second)
    if by and len({*levels}) != 2:
        cause = f"the column '{by}' has {len({*levels})} values in these conditions"
        raise InputError(cause, "An interaction needs two.", path=sheet.path)
    found_item = None if group else sheet.require(_ITEM) if factor else sheet.find(_ITEM)
    item = sheet.require_all(_ITEM, found_item or group)
    columns, wide = (column, None) if factor else (names, "conditions")
    try:
        table = Stimuli(sheet, columns, item + factor + second, subject, position, wide)
    except InputError as error:
        error.fix += " A second factor goes in --by." * error.fix.startswith("Add --group")
        raise
    labels = table.labels(across, factor)
    order, wanted = _regions(table, labels, several(regions))
    outputs.check(rows, plot, data)
    scorer = Scorer(model, device, threads, precision, Extras(boundary))
    scorer.require_causal("the effect at a region")
    measured, items = table.measure(scorer), layout.joined(sheet, item)
    bits: Bits = {f"{name} {level}".strip(): {} for level in levels for name in names}
    for (row, name), profile in table.profiles(labels, measured).items():
        bits[f"{name} {levels[row]}".strip()][items[row] or str(row)] = profile
    bits, names = _paired(bits), [*bits]
    simple = {
        f"{a} - {b}": _effects({a: bits[a], b: bits[b]}, wanted)
        for a, b in zip(names[::2], names[1::2], strict=True)
    }
    title = "({}) - ({})".format(*simple) if names[2:] else " - ".join(names)
    found = _effects(bits, wanted)
    if not found or (regions and len(found) < len(wanted)):
        lacking = ", ".join(region for region in wanted if region not in found)
        cause = f"no item has all the conditions in these regions: {lacking}"
        fix = "Give an item's conditions the same item number, and the same names of regions."
        raise InputError(cause, fix, path=sheet.path)
    result = Contrast(title, found, simple if names[2:] else {}, table.records(measured))
    if rows is not None:
        write_records(rows, result.rows)
    if plot is not None:
        lines = {name: [*own.values()] for name, own in bits.items()}
        estimates = [(n, e.difference, e.interval or (e.difference,) * 2) for n, e in found.items()]
        outputs.profiles(plot, lines, order, (title, estimates))
    return result


def _in_conditions(sheet: Sheet, names: list[str], given: str | None) -> tuple[Sheet, list[str]]:
    """The rows of these conditions, and the column that names them. A wide sheet has none."""
    holders = [column for column in sheet.columns if {*names} <= {*sheet.texts(column)}]
    if not (given or holders) and {*names} <= {*sheet.columns}:
        return sheet, []
    column = holders[0] if len(holders) == 1 and not given else sheet.find(CONDITION, given)
    if column is None:
        cause = f"{len(holders) or 'no'} columns hold the conditions {', '.join(names)}"
        raise InputError(cause, sheet.choices(CONDITION), path=sheet.path)
    cells = sheet.texts(column)
    if missing := [name for name in names if name not in cells]:
        raise unknown_name("condition", missing[0], [*dict.fromkeys(cells)][:_MOST_NAMED])
    kept = [cell in names for cell in cells]
    rows, lines = [*compress(sheet.rows, kept)], [*compress(sheet.lines, kept)]
    return Sheet(sheet.path, sheet.columns, rows, lines), [column]


def _regions(table: Stimuli, labels: Labels, wanted: list[str]) -> tuple[list[str], list[str]]:
    """All the regions in their order, and those that are wanted."""
    runs = [[region for region, _ in groupby(name for _, name in text)] for text in labels]
    for text, own in zip(table.texts, runs, strict=True):
        if len(own) > 2 and own[: len(own) // 2] == own[len(own) // 2 :]:
            fix = "If two experiments share item numbers, give --group for the item and for them."
            raise table.sheet.error(text[0].rows[0], "this item has its regions twice", fix)
    order = outputs.merged(runs)
    if missing := [name for name in map(str, wanted) if name not in order]:
        raise unknown_name("region", missing[0], order[:_MOST_NAMED])
    return order, [name for name in order if not wanted or name in map(str, wanted)]


def _paired(bits: Bits) -> Bits:
    items = dict.fromkeys(item for own in bits.values() for item in own)
    complete = [item for item in items if all(item in own for own in bits.values())]
    if lacking := len(items) - len(complete):
        log.warning("%d of %d items lack a condition, and are left out", lacking, len(items))
    return {name: {item: own[item] for item in complete} for name, own in bits.items()}


def _effects(bits: Bits, regions: list[str]) -> dict[str, Effect]:
    """An item counts in a region if it has text there in every condition."""
    found, items = {}, [*zip(*(own.values() for own in bits.values()), strict=True)]
    for region in regions:
        rows = ([profile.get(region) for profile in item] for item in items)
        if paired := [row for row in rows if None not in row]:
            found[region] = _effect([*bits], np.array(paired))
    return found


def _effect(conditions: list[str], bits: np.ndarray) -> Effect:
    """`bits` is `[items, conditions]`."""
    differences = bits @ [1, -1, -1, 1][: len(conditions)]
    differences[np.abs(differences) < 1e-3] = 0  # Rounding, before the conditions have parted.
    mean, count = float(differences.mean()), len(differences)
    means = dict(zip(conditions, bits.mean(0).tolist(), strict=True))
    if count == 1:
        return Effect(mean, None, 1, None, means)
    error = float(differences.std(ddof=1)) / count**0.5
    arm = float(t.ppf(0.975, count - 1)) * error
    p = float(2 * t.sf(abs(mean) / error, count - 1)) if error else None
    return Effect(mean, (mean - arm, mean + arm), count, p, means)
