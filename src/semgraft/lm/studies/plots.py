"""The paper's Figures 4, 5 and 6, as PNG."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from msgspec.structs import astuple

from semgraft.lm.studies.results import Box, NoiseStudy, Probe

_NOISES = {"anchors": "shuffled anchors (oracle)", "bits": "switched bits (oracle)"}


def layers(probes: Mapping[str, Probe]) -> bytes:
    """Precision, recall and F by layer, with a panel for each corpus."""
    figure = Figure((4.8 * len(probes), 3.4), layout="constrained")
    panels = figure.subplots(1, len(probes), squeeze=False, sharey=True)[0]
    for axes, (name, probe) in zip(panels, probes.items(), strict=True):
        for key, label in (("precision", "precision"), ("recall", "recall"), ("f1", "F")):
            scores = [getattr(quality, key) for quality in probe.layers.values()]
            axes.plot(list(probe.layers), scores, marker="o", markersize=3, label=label)
        axes.set(xlabel="layer", ylabel="% on dev", title=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    return _png(figure)


def perplexities(study: NoiseStudy) -> bytes:
    """Perplexity against p_gold. The bands are 95% intervals, paired with the baseline."""
    figure = Figure((6.4, 4), layout="constrained")
    axes, baseline = figure.subplots(), study.baseline_perplexity
    for kind, label in _NOISES.items():
        found = [outcome for outcome in study.outcomes if outcome.condition.kind in (kind, "gold")]
        ratios = {1 if o.condition.p_gold is None else o.condition.p_gold: o.ratio for o in found}
        p_gold = sorted(ratios)
        middle, low, high = baseline * np.array([astuple(ratios[p]) for p in p_gold]).T
        axes.plot(p_gold, middle, marker="o", markersize=3, label=label)
        axes.fill_between(p_gold, low, high, alpha=0.2)
    axes.axhline(baseline, color="black", label="baseline")
    for outcome in study.outcomes:
        if outcome.condition.kind in ("predicted", "tagged"):
            colour = "tab:red" if outcome.condition.kind == "predicted" else "tab:green"
            axes.axhline(outcome.perplexity, color=colour, ls="--", label=outcome.condition.label)
    axes.set(xlabel="p_gold", ylabel="dev perplexity")
    axes.legend()
    return _png(figure)


def boxes(study: NoiseStudy) -> bytes:
    """Slice quality and change of surprisal, by the baseline's surprisal."""
    figure = Figure((4.2 * (1 + len(study.details)), 5.6), layout="constrained")
    grid = figure.add_gridspec(2, 1 + len(study.details))
    label = "baseline surprisal (bits)"
    counts = figure.add_subplot(grid[:, 0], xlabel=label, ylabel="tokens")
    counts.bar(list(study.bins), list(study.bins.values()))
    counts.tick_params(axis="x", labelsize=8)
    for column, detail in enumerate(study.details, 1):
        upper = figure.add_subplot(grid[0, column], title=detail.condition.label, ylabel="F (%)")
        lower = figure.add_subplot(grid[1, column], xlabel=label, ylabel="change (bits)")
        lower.axhline(0, color="grey", linewidth=0.5)
        _draw_boxes(upper, detail.f1, list(study.bins))
        _draw_boxes(lower, detail.change, list(study.bins))
    return _png(figure)


def _draw_boxes(axes: Any, found: Sequence[Box | None], bins: list[str]) -> None:
    keys = ("whislo", "q1", "med", "q3", "whishi")
    statistics = [
        {**dict(zip(keys, box.percentiles, strict=True)), "mean": box.mean, "label": name}
        for name, box in zip(bins, found, strict=True)
        if box
    ]
    cross = {"marker": "x", "markeredgecolor": "black"}
    axes.bxp(statistics, showmeans=True, showfliers=False, meanprops=cross)
    axes.tick_params(axis="x", labelsize=8)


def _png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=100)
    return stream.getvalue()
