"""The DEAR paper's tables from our runs, with the published figures in columns or rows apart."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import comb
from statistics import fmean
from typing import NamedTuple

from semgraft.experiments.dear import published
from semgraft.experiments.sweep.summary import mean_and_deviation
from semgraft.formats.logical import positions
from semgraft.graph import Graph
from semgraft.io.tables import Table
from semgraft.results.evaluations import Example
from semgraft.scoring.accuracy import Scores
from semgraft.scoring.diagnosis import ERROR_KINDS
from semgraft.store.folder import StoredModel


class System(NamedTuple):
    name: str
    scores: list[Scores]
    """One for each seed."""
    models: list[StoredModel]
    remark: str = ""
    """How the run was scaled down, or where it came from."""

    @property
    def title(self) -> str:
        return f"{self.name} ({self.remark})" if self.remark else self.name

    def category(self, name: str) -> list[Scores]:
        return [scores.categories[name] for scores in self.scores if name in scores.categories]


def spread(values: Iterable[float]) -> str:
    mean, deviation = mean_and_deviation(list(values))
    if mean is None:
        return ""
    return f"{mean:.1f}" if deviation is None else f"{mean:.1f} ± {deviation:.1f}"


def table_1(systems: Sequence[System]) -> Table:
    theirs = [f"{name} (published)" for name in published.SYSTEMS]
    table: Table = [["category", *(system.title for system in systems), *theirs]]
    for name, figures in published.TABLE_1.items():
        ours = (spread(s.accuracy for s in system.category(name)) for system in systems)
        table.append([name, *ours, *map(str, figures)])
    overall = (spread(s.accuracy for s in system.scores) for system in systems)
    table.append(["overall", *overall, *map(str, published.OVERALL)])
    table.append(["seeds", *(len(system.scores) for system in systems), *[""] * len(theirs)])
    return table


def table_2(dears: Sequence[System]) -> Table:
    table: Table = [["category", "measure", "source", *published.DEPTHS]]
    for name, measures in published.TABLE_2.items():
        for measure, figures in measures.items():
            row = name, measure.replace("_", " ")
            for dear in dears:
                ours = (_at_depth(dear.category(name), d, measure) for d in published.DEPTHS)
                table.append([*row, dear.title, *ours])
            table.append([*row, "published", *map(str, figures)])
    return table


def _at_depth(seeds: list[Scores], depth: int, measure: str) -> str:
    values = [getattr(s.depths[depth], measure) for s in seeds if depth in s.depths]
    return f"{fmean(values):.1f}" if values else ""


def table_3() -> Table:
    """The paper counts unrooted trees; a derivation also picks the root."""
    header = ["content words", "LEAR: binary trees", "DEAR: rooted trees", "DEAR (published)"]
    counts = ((n, comb(2 * n - 2, n - 1) // n, n ** (n - 1), n ** (n - 2)) for n in range(2, 15))
    rows: Table = [[f"{count:,}" for count in row] for row in counts]
    return [[*header], *rows]


def table_5(systems: Sequence[System]) -> Table:
    table: Table = [
        ["system", "rows", "epochs", "minutes", "epochs (published)", "minutes (published)"]
    ]
    for system in systems:
        if summaries := [model.manifest.summary for model in system.models]:
            minutes = fmean(summary["seconds"] for summary in summaries) / 60
            theirs = published.TABLE_5.get(system.name, (None, None))
            table.append(
                [system.title, summaries[0]["rows"], summaries[0].get("epochs"), minutes, *theirs]
            )
    return table


def error_kinds(systems: Sequence[System]) -> Table:
    table: Table = [["system", "category", *ERROR_KINDS]]
    for system in systems:
        for name in published.TABLE_1:
            if (parts := system.category(name)) and any(p.correct < p.total for p in parts):
                shares = (
                    fmean(100 * p.errors[kind] / p.total for p in parts) for kind in ERROR_KINDS
                )
                table.append([system.title, name, *shares])
    return table


def section_5(examples: dict[str, list[Example]]) -> Table:
    """The paper's own error counts, on the first seed of each system."""
    ours = ["Composer error", "Solver error", "only forced errors", "question word misplaced"]
    table: Table = [["system", "category", *ours, "published"]]
    for (system, category), theirs in published.ERROR_SHARES.items():
        found = [e for e in examples.get(system, ()) if e.gold.category == category]
        if found:
            faults = [_faults(e.gold, e.predicted or Graph("")) for e in found]
            table.append(
                [system, category, *(100 * fmean(c) for c in zip(*faults, strict=True)), theirs]
            )
    return table


def _faults(gold: Graph, predicted: Graph) -> tuple[bool, bool, bool, bool]:
    wanted, found = _arcs(gold), _arcs(predicted)
    # A relative clause's two arcs are the ones that LEAR cannot make.
    cycles = {frozenset(arc) for arc in wanted if arc[::-1] in wanted}
    unforced = {arc: role for arc, role in wanted.items() if frozenset(arc) not in cycles}
    return (
        wanted.keys() != found.keys(),
        any(wanted[arc] != found[arc] for arc in wanted.keys() & found.keys()),
        bool(cycles) and wanted != found and unforced.items() <= found.items(),
        any(arc[1] == "?" and arc not in found for arc in wanted),
    )


def _arcs(graph: Graph) -> dict[tuple[object, object], str | None]:
    places = positions(graph)
    names = {n.id: n.label if n.get("constant") else places.get(n.id) for n in graph.nodes}
    return {(names[edge.source], names[edge.target]): edge.label for edge in graph.edges}
