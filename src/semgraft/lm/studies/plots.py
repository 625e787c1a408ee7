"""The paper's Figures 4, 5 and 6, as PNG."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import astuple

from semgraft.draw import charts
from semgraft.lm.studies.results import Box, NoiseStudy, Probe

_NOISES = {"anchors": "shuffled anchors (oracle)", "bits": "switched bits (oracle)"}


def layers(probes: Mapping[str, Probe]) -> bytes:
    """Precision, recall and F by layer, with a panel for each corpus."""
    panels = charts.panels(4.8 * len(probes), 3.4, 1, len(probes), sharey=True)
    for axes, (name, probe) in zip(panels, probes.items(), strict=True):
        for number, key in enumerate(("precision", "recall", "f1")):
            points = ((layer, getattr(quality, key)) for layer, quality in probe.layers.items())
            charts.line(axes, number, points, key.replace("f1", "F"))
        axes.set(xlabel="layer", ylabel="% on dev", title=name)
        axes.legend()
    return charts.render(panels[0])


def perplexities(study: NoiseStudy) -> bytes:
    """Perplexity against p_gold. The bands are 95% intervals, paired with the baseline."""
    (axes,), baseline = charts.panels(6.4, 4), study.baseline_perplexity
    for kind, label in _NOISES.items():
        found = [outcome for outcome in study.outcomes if outcome.condition.kind in (kind, "gold")]
        ratios = {1 if o.condition.p_gold is None else o.condition.p_gold: o.ratio for o in found}
        p_gold = sorted(ratios)
        middle, low, high = baseline * np.array([astuple(ratios[p]) for p in p_gold]).T
        axes.plot(p_gold, middle, marker="o", markersize=3, label=label)
        axes.fill_between(p_gold, low, high, alpha=0.2)
    axes.axhline(baseline, color="black", label="baseline")
    predicted = study.outcomes[-1]
    axes.axhline(predicted.perplexity, color="grey", ls="--", label=predicted.condition.label)
    axes.set(xlabel="p_gold", ylabel="dev perplexity")
    axes.legend()
    return charts.render(axes)


def boxes(study: NoiseStudy) -> bytes:
    """Slice quality and change of surprisal, by the baseline's surprisal."""
    columns, label = 1 + len(study.details), "baseline surprisal (bits)"
    counts, *panels = charts.panels(4.2 * columns, 5.6, 2, columns)
    panels.pop(columns - 1).remove()
    counts.bar(list(study.bins), list(study.bins.values()))
    counts.set(xlabel=label, ylabel="tokens")
    for detail, upper, lower in zip(study.details, panels, panels[columns - 1 :], strict=False):
        upper.set(title=detail.condition.label, ylabel="F (%)")
        lower.set(xlabel=label, ylabel="change (bits)")
        lower.axhline(0, color="grey", linewidth=0.5)
        _draw_boxes(upper, detail.f1, list(study.bins))
        _draw_boxes(lower, detail.change, list(study.bins))
    for axes in (counts, *panels):
        axes.tick_params(axis="x", labelsize=8)
    return charts.render(counts)


def _draw_boxes(axes: Any, found: Sequence[Box | None], bins: list[str]) -> None:
    keys = ("whislo", "q1", "med", "q3", "whishi")
    statistics = [
        {**dict(zip(keys, box.percentiles, strict=True)), "mean": box.mean, "label": name}
        for name, box in zip(bins, found, strict=True)
        if box
    ]
    cross = {"marker": "x", "markeredgecolor": "black"}
    axes.bxp(statistics, showmeans=True, showfliers=False, meanprops=cross)
