"""The DEAR paper's tables and charts from our runs, with the published figures apart."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from itertools import product
from math import comb
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from semgraft.draw import charts
from semgraft.formats.logical import positions
from semgraft.graph import Graph
from semgraft.io.files import write_file
from semgraft.io.tables import Table, to_markdown, write_table
from semgraft.results.evaluations import Example
from semgraft.scoring.accuracy import ERROR_KINDS, Scores
from semgraft.scoring.measures import by_category
from semgraft.scoring.seeds import Figure, Score, tabulate
from semgraft.store.folder import StoredModel

PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))

_INTRODUCTION = f"""\
# DEAR and its rivals on SLOG

Our figures are whole-form accuracies on SLOG's generalisation set, as mean ± deviation over
seeds. Whatever is marked *published* is from {PUBLISHED["source"]}; they
take the Transformer and AM-Parser from Li et al. (2023). The 7B and 8B models were not run here.

DEAR-authors is the paper's method. Our DEAR adds a distance score that the paper does not have.
That score, the grammar and our AM parser were designed knowing SLOG's categories.
"""
_CHART_NAMES = {"DEAR": "DEAR with a distance score", "DEAR-authors": "DEAR, the paper's method"}
_SCALED_DOWN = "**Scaled down (`--quick`): less data and one seed. These are not our results.**\n"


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


def write_document(
    out: Path, systems: list[System], examples: dict[str, list[Example]], quick: bool
) -> Path:
    dears, lears = (
        [system for system in systems if system.models and system.models[0].recipe.kind == kind]
        for kind in ("dear", "lear")
    )
    parts: list[tuple[str, str, Table]] = [("table1", "Table 1: accuracy", table_1(systems))]
    if dears:
        parts.append(("table2", "Table 2: DEAR by recursion depth", table_2(dears)))
    parts += [
        ("table3", "Table 3: search spaces", table_3()),
        ("table5", "Table 5: training time", table_5(systems)),
        ("section5", "Section 5: errors, as % of a category", section_5(examples)),
        ("errors", "Wrong forms by their kind of error, as % of a category", error_kinds(systems)),
    ]
    charts.save(headline(systems), out / "headline.png")
    page = [_INTRODUCTION, *[_SCALED_DOWN] * quick, "![Overall accuracy](headline.png)\n"]
    for stem, title, table in parts:
        write_table(table, out / stem)
        page += [f"## {title}\n", to_markdown(table)]
    if learners := lears + dears:
        charts.save(figure_4(learners), out / "figure4.png")
        page += ["## Figure 4: training\n", "![Reward and diversity](figure4.png)\n"]
    write_file(out / "dear.md", "\n".join(page))
    return out / "dear.md"


def table_1(systems: Sequence[System]) -> Table:
    ours = {
        system.title: [by_category(s) | {"overall": Score(s.accuracy)} for s in system.scores]
        for system in systems
    }
    lines = {line.category: line.systems for line in tabulate(ours)}
    theirs = [f"{name} (published)" for name in PUBLISHED["systems"]]
    table: Table = [["category", *ours, *theirs]]
    for name, figures in PUBLISHED["table_1"].items():
        cells = [lines.get(name, {}).get(title, "") for title in ours]
        table.append([name, *map(str, (*cells, *figures))])
    return [*table, ["seeds", *map(len, ours.values()), *[""] * len(theirs)]]


def table_2(dears: Sequence[System]) -> Table:
    depths = PUBLISHED["depths"]
    table: Table = [["category", "measure", "source", *depths]]
    for name, measures in PUBLISHED["table_2"].items():
        for measure, figures in measures.items():
            row = name, measure.replace("_", " ")
            for dear in dears:
                seeds = [own.depths for own in dear.category(name)]
                found = ([getattr(s[d], measure) for s in seeds if d in s] for d in depths)
                cells = (str(Figure.of(values)) if values else "" for values in found)
                table.append([*row, dear.title, *cells])
            table.append([*row, "published", *map(str, figures)])
    return table


def table_3() -> Table:
    """The paper counts unrooted trees; a derivation also picks the root."""
    header = ["content words", "LEAR: binary trees", "DEAR: rooted trees", "DEAR (published)"]
    counts = ((n, comb(2 * n - 2, n - 1) // n, n ** (n - 1), n ** (n - 2)) for n in range(2, 15))
    rows: Table = [[f"{count:,}" for count in row] for row in counts]
    return [[*header], *rows]


def table_5(systems: Sequence[System]) -> Table:
    header = "system", "rows", "epochs", "minutes", "epochs (published)", "minutes (published)"
    table: Table = [[*header]]
    for system in systems:
        if summaries := [model.manifest.summary for model in system.models]:
            minutes = fmean(summary["seconds"] for summary in summaries) / 60
            theirs = PUBLISHED["table_5"].get(system.name, (None, None))
            size = summaries[0]["rows"], summaries[0].get("epochs")
            table.append([system.title, *size, minutes, *theirs])
    return table


def error_kinds(systems: Sequence[System]) -> Table:
    table: Table = [["system", "category", *ERROR_KINDS]]
    for system in systems:
        for name in PUBLISHED["table_1"]:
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
    for system, own in examples.items():
        for category, theirs in PUBLISHED["section_5"][system].items():
            found = (each for each in own if each.gold.category == category)
            if faults := [_faults(each.gold, each.predicted or Graph("")) for each in found]:
                shares = (100 * fmean(column) for column in zip(*faults, strict=True))
                table.append([system, category, *shares, theirs])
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


def headline(systems: list[System]) -> Any:
    rows = []
    for system in (s._replace(name=_CHART_NAMES.get(s.name, s.name)) for s in systems):
        scaled = system.remark.startswith("scaled")
        name = f"{system.name} (scaled down)" if scaled else system.title
        figure = Figure.of(scores.accuracy for scores in system.scores)
        rows.append((name, figure.mean, figure.deviation or 0, "#93b4f5"))
    theirs = sorted(
        zip(PUBLISHED["table_1"]["overall"], PUBLISHED["systems"], strict=True), reverse=True
    )
    rows += [(f"{name} (published)", value, 0, "#9ca3af") for value, name in theirs]
    names, means, arms, colours = zip(*rows, strict=True)
    (axes,) = charts.panels(7.5, 1.1 + 0.32 * len(rows))
    axes.bar_label(charts.bars(axes, names, means, arms, color=colours), fmt="%.1f", padding=3)
    axes.set(xlabel="accuracy on SLOG's generalisation set", xlim=(0, 108))
    return axes


def figure_4(systems: list[System]) -> Any:
    panels = charts.panels(max(6.0, 3.8 * len(systems)), 6, 2, len(systems))
    shown = product(("composer_reward", "diversity"), systems)
    for axes, (measure, system) in zip(panels, shown, strict=True):
        for model in system.models:
            if points := [(r["examples"], r[measure]) for r in model.metrics() if measure in r]:
                charts.line(axes, model.recipe.seed, points, f"seed {model.recipe.seed}")
                axes.legend(frameon=False)
        axes.set(title=f"{system.name}: {measure.replace('_', ' ')}", xlabel="sentences seen")
    return panels[0]
