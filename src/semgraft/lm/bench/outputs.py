"""The tables and charts that the bench writes to files. An error bar is a 95% interval."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semgraft.draw import charts
from semgraft.errors import InputError
from semgraft.io.files import write_file
from semgraft.io.sheets import Record
from semgraft.io.tables import rows_of, to_csv

_PICTURES = (".png", ".svg", ".pdf")

Estimates = Sequence[tuple[str, float, tuple[float, float]]]
"""Names, each with a value and its interval."""


def check(table: str | Path | None, plot: str | Path | None, inputs: object) -> None:
    """Refuse a bad place before the model runs, and never write over the data."""
    if plot is not None and Path(plot).suffix.lower() not in _PICTURES:
        fix = f"End its name in {', '.join(_PICTURES)}."
        raise InputError("is no kind of picture that can be drawn", fix, path=plot)
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    read = {Path(name).resolve() for name in given if isinstance(name, str | Path)}
    for path in (Path(name) for name in (table, plot) if name is not None):
        if path.resolve() in read:
            raise InputError("is the data, and would be lost", "Choose another name.", path=path)
        if path.is_dir() or not path.parent.is_dir():
            cause = "is a folder" if path.is_dir() else "lies in a folder that does not exist"
            raise InputError(cause, "Give a file's name in an existing folder.", path=path)


def write_records(path: str | Path, records: Iterable[Record]) -> None:
    """With commas if the name ends in .csv, and otherwise with tabs."""
    delimiter = "," if Path(path).suffix.lower() == ".csv" else "\t"
    write_file(Path(path), to_csv(rows_of(records), delimiter))


def accuracies(path: str | Path, parts: Estimates, baseline: Sequence[float]) -> None:
    axes = _bars(parts, xlabel="accuracy (%)", xlim=(0, 101))
    if baseline:
        axes.plot(baseline, range(len(baseline)), "D", color="C1", label="baseline", zorder=3)
        axes.figure.legend(loc="outside lower center", frameon=False)
    charts.save(axes, path)


def gains(path: str | Path, parts: Estimates) -> None:
    axes = _bars(parts, xlabel="held-out log-likelihood gain (nats a word)")
    axes.axvline(0, color="black", linewidth=0.6)
    charts.save(axes, path)


def profiles(
    path: str | Path,
    lines: Mapping[str, Mapping[str, Sequence[float]]],
    places: Sequence[str],
    label: str,
) -> None:
    """A line for each condition, through the mean of its surprisals at each place."""
    from scipy.stats import sem, t

    [axes] = charts.panels(min(16.0, max(6.0, 1.1 * len(places))), 3.8)
    drawn = []
    for number, values in enumerate(lines.values()):
        shift = 0.04 * (number - (len(lines) - 1) / 2)
        found = [(at + shift, values[place]) for at, place in enumerate(places) if place in values]
        means = [np.mean(own) for _, own in found]
        arms = [t.ppf(0.975, len(own) - 1) * sem(own) if len(own) > 1 else 0 for _, own in found]
        drawn.append(axes.errorbar([x for x, _ in found], means, arms, marker="o", capsize=3))
    axes.set_xticks(range(len(places)), places)
    axes.set(xlabel=label, ylabel="surprisal (bits)")
    if any(lines):
        axes.legend(drawn, list(lines), frameon=False)
    charts.save(axes, path)


def _bars(parts: Estimates, **options: Any) -> Any:
    [axes] = charts.panels(7.5, min(100.0, 1.2 + 0.28 * len(parts)))
    names, values, intervals = zip(*parts, strict=True)
    charts.bars(axes, names, values, np.abs(np.transpose(intervals) - values))
    axes.set(**options)
    return axes
