"""The charts that the bench writes to files. An error bar is a 95% interval."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semgraft.draw import charts
from semgraft.errors import InputError
from semgraft.io.files import check_output

_PICTURES = (".png", ".svg", ".pdf")
_MOST_PLACES = 60

Estimates = Sequence[tuple[str, float, tuple[float, float]]]
"""Names, each with a value and its interval."""


def check(table: str | Path | None, plot: str | Path | None, *inputs: object) -> None:
    """Refuse a bad place before the model runs, and never write over the data."""
    if plot is not None and Path(plot).suffix.lower() not in _PICTURES:
        fix = f"End its name in {', '.join(_PICTURES)}."
        raise InputError("is no kind of picture that can be drawn", fix, path=plot)
    for path in (table, plot):
        if path is not None:
            check_output(path, *inputs)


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
    lines: Mapping[str, Sequence[Mapping[str, float]]],
    places: Sequence[str],
    effect: tuple[str, Estimates] | None = None,
) -> None:
    """A line for each condition, through its texts' mean at each place, and an effect below."""
    from scipy.stats import sem, t

    if max(len(places), len(lines)) > _MOST_PLACES:
        cause = f"a plot has room for {_MOST_PLACES} regions or conditions at most"
        raise InputError(cause, "Choose columns with fewer values for them.")
    width, count = min(16.0, max(6.0, 1.1 * len(places))), 2 if effect else 1
    axes, *below = charts.panels(width, 1.8 + 2 * count, count, sharex=True)
    drawn = []
    for number, texts in enumerate(lines.values()):
        shift = 0.04 * (number - (len(lines) - 1) / 2)
        values = ([text[place] for text in texts if place in text] for place in places)
        found = [(at + shift, own) for at, own in enumerate(values) if own]
        means = [np.mean(own) for _, own in found]
        arms = [t.ppf(0.975, len(own) - 1) * sem(own) if len(own) > 1 else 0 for _, own in found]
        marker = charts.style(number)[1]
        drawn.append(axes.errorbar([x for x, _ in found], means, arms, marker=marker, capsize=3))
    axes.set_xticks(range(len(places)), places)
    axes.set_ylabel("surprisal (bits)")
    if any(lines):
        axes.legend(drawn, list(lines), frameon=False)
    if effect:
        names, differences, arms = _with_arms(effect[1])
        below[0].errorbar([*map(places.index, names)], differences, arms, fmt="ko", capsize=3)
        below[0].axhline(0, color="black", linewidth=0.6)
        below[0].set(ylabel="difference (bits)", title=effect[0])
    charts.save(axes, path)


def merged(sequences: Iterable[Sequence[str]]) -> list[str]:
    """All their values in one order. One that is new goes after the value that it follows."""
    order: list[str] = []
    for sequence in dict.fromkeys(map(tuple, sequences)):
        after = len(order) if len(sequence) == 1 else 0
        for value in sequence:
            if value not in order:
                order.insert(after, value)
            after = order.index(value) + 1
    return order


def _bars(parts: Estimates, **options: Any) -> Any:
    [axes] = charts.panels(7.5, min(100.0, 1.2 + 0.28 * len(parts)))
    charts.bars(axes, *_with_arms(parts))
    axes.set(**options)
    return axes


def _with_arms(parts: Estimates) -> tuple[Sequence[str], Any, Any]:
    names, values, intervals = zip(*parts, strict=True)
    return names, values, np.abs(np.transpose(intervals) - values)
