"""The bench's charts. Every error bar is a 95% interval."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semgraft.io.files import write_file
from semgraft.lm.bench.accuracies import Accuracy

Estimate = tuple[float, tuple[float, float]]


def accuracies(path: str | Path, parts: Sequence[tuple[str, Accuracy]]) -> None:
    axes = _bars([(name, (part.accuracy, part.interval)) for name, part in parts], "accuracy (%)")
    axes.set_xlim(0, 101)
    if others := [part.baseline.accuracy for _, part in parts if part.baseline]:
        axes.plot(others, range(len(others)), "D", color="C1", label="baseline", zorder=3)
        axes.figure.legend(loc="outside lower center", frameon=False)
    _save(axes, path)


def gains(path: str | Path, parts: Sequence[tuple[str, Estimate]]) -> None:
    axes = _bars(parts, "held-out log-likelihood gain (nats a word)")
    axes.axvline(0, color="black", linewidth=0.6)
    _save(axes, path)


def profiles(
    path: str | Path,
    lines: Mapping[str, Mapping[str, Sequence[float]]],
    places: Sequence[str],
    label: str,
) -> None:
    """A line for each condition, through the mean of its surprisals at each place."""
    from scipy.stats import sem, t

    axes = _axes(min(16.0, max(6.0, 1.1 * len(places))), 3.8)
    drawn = []
    for number, values in enumerate(lines.values()):
        shift = 0.04 * (number - (len(lines) - 1) / 2)
        found = [(at + shift, values[place]) for at, place in enumerate(places) if place in values]
        means = [np.mean(own) for _, own in found]
        arms = [t.ppf(0.975, len(own) - 1) * sem(own) if len(own) > 1 else 0 for _, own in found]
        drawn.append(axes.errorbar([x for x, _ in found], means, arms, marker="o", capsize=3))
    axes.set_xticks(range(len(places)), places, parse_math=False)
    axes.set_xlabel(label, parse_math=False)
    axes.set_ylabel("surprisal (bits)")
    if any(lines):
        for text in axes.legend(drawn, list(lines), frameon=False).get_texts():
            text.set_parse_math(False)
    _save(axes, path)


def _bars(parts: Sequence[tuple[str, Estimate]], label: str) -> Any:
    axes = _axes(7.5, min(100.0, 1.2 + 0.28 * len(parts)))
    values = np.array([value for _, (value, _) in parts])
    arms = np.abs(np.array([interval for _, (_, interval) in parts]).T - values)
    axes.barh(range(len(parts)), values, xerr=arms, color="#93b4f5")
    axes.set_yticks(range(len(parts)), [name for name, _ in parts], parse_math=False)
    axes.set(xlabel=label, ylim=(len(parts) - 0.4, -0.6))
    return axes


def _axes(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _save(axes: Any, path: str | Path) -> None:
    picture = io.BytesIO()
    axes.figure.savefig(picture, format=Path(path).suffix[1:].lower(), dpi=120)
    write_file(Path(path), picture.getvalue())
