"""The report's tables and charts."""

from __future__ import annotations

import base64
from statistics import fmean
from typing import NamedTuple

from semgraft.draw.charts import Points, lines
from semgraft.report.collect import Run
from semgraft.scoring.accuracy import Scores

_NOT_CURVES = ("epoch", "examples")


class Section(NamedTuple):
    """All parsers on one data set. Each figure is a mean over a configuration's seeds."""

    title: str
    systems: list[str]
    categories: dict[str, list[float]]
    depth_chart: str


def section(title: str, systems: dict[str, list[Scores]]) -> Section:
    first = next(iter(systems.values()))[0]
    categories = {
        name: [fmean(s.categories[name].accuracy for s in seeds) for seeds in systems.values()]
        for name in first.categories
        if all(name in s.categories for seeds in systems.values() for s in seeds)
    }
    categories["overall"] = [fmean(s.accuracy for s in seeds) for seeds in systems.values()]
    by_depth: dict[str, Points] = {
        name: [(depth, fmean(s.depths[depth].accuracy for s in seeds)) for depth in seeds[0].depths]
        for name, seeds in systems.items()
    }
    chart = lines({"accuracy by recursion depth": by_depth}, "depth", "svg")
    return Section(title, list(systems), categories, _address(chart))


def curves(runs: list[Run]) -> str:
    """One chart of everything that training logged, for the first seed of each configuration."""
    panels: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for run in {run.group: run for run in reversed(runs)}.values():
        oracle = " (oracle)" if run.model.manifest.summary.get("oracle") else ""
        for record in run.model.metrics():
            for name, value in record.items():
                if name not in _NOT_CURVES and value is not None:
                    series = panels.setdefault(name.replace("_", " "), {})
                    series.setdefault(run.group + oracle, []).append((record["examples"], value))
    return _address(lines(panels, "examples seen", "svg")) if panels else ""


def _address(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
