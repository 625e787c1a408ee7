"""The reproduction's files: each table, the two charts, and one page that holds them all."""

from __future__ import annotations

from pathlib import Path
from statistics import fmean

from semgraft.draw import charts
from semgraft.experiments.dear import published, tables
from semgraft.experiments.dear.tables import System
from semgraft.experiments.sweep.summary import mean_and_deviation
from semgraft.io.files import write_file
from semgraft.io.tables import Table, to_markdown, write_table
from semgraft.results.evaluations import Example

_INTRODUCTION = f"""\
# DEAR and its rivals on SLOG

Our figures are whole-form accuracies on SLOG's generalisation set, as mean ± deviation over
seeds. Whatever is marked *published* is from {published.SOURCE}; they take
the Transformer and AM-Parser from Li et al. (2023). The 7B and 8B models were not run here.

DEAR-authors is the paper's method. Our DEAR adds a distance score that the paper does not have.
That score, the grammar and our AM parser were designed knowing SLOG's categories.
"""
_CHART_NAMES = {"DEAR": "DEAR with a distance score", "DEAR-authors": "DEAR, the paper's method"}
_SCALED_DOWN = "**Scaled down (`--quick`): less data and one seed. These are not our results.**\n"


def write_document(
    out: Path, systems: list[System], examples: dict[str, list[Example]], quick: bool
) -> Path:
    dears, lears = (
        [system for system in systems if system.models and system.models[0].recipe.kind == kind]
        for kind in ("dear", "lear")
    )
    parts: list[tuple[str, str, Table]] = [("table1", "Table 1: accuracy", tables.table_1(systems))]
    if dears:
        parts.append(("table2", "Table 2: DEAR by recursion depth", tables.table_2(dears)))
    parts += [
        ("table3", "Table 3: search spaces", tables.table_3()),
        ("table5", "Table 5: training time", tables.table_5(systems)),
        ("section5", "Section 5: errors, as % of a category", tables.section_5(examples)),
        (
            "errors",
            "Each wrong form by its kind of error, as % of a category",
            tables.error_kinds(systems),
        ),
    ]
    write_file(out / "headline.png", _headline(systems))
    page = [_INTRODUCTION, *[_SCALED_DOWN] * quick, "![Overall accuracy](headline.png)\n"]
    for stem, title, table in parts:
        write_table(table, out / stem)
        page += [f"## {title}\n", to_markdown(table)]
    if learners := lears + dears:
        write_file(out / "figure4.png", _figure_4(learners))
        page += ["## Figure 4: training\n", "![Reward and diversity](figure4.png)\n"]
    write_file(out / "dear.md", "\n".join(page))
    return out / "dear.md"


def _headline(systems: list[System]) -> bytes:
    ours = {}
    for system in (s._replace(name=_CHART_NAMES.get(s.name, s.name)) for s in systems):
        values = [scores.accuracy for scores in system.scores]
        name = (
            f"{system.name} (scaled down)" if system.remark.startswith("scaled") else system.title
        )
        ours[name] = fmean(values), mean_and_deviation(values)[1]
    figures = sorted(zip(published.OVERALL, published.SYSTEMS, strict=True), reverse=True)
    theirs = {name: (value, None) for value, name in figures}
    return charts.bars(
        {"semgraft": ours, "published": theirs}, "accuracy on SLOG's generalisation set", "png"
    )


def _figure_4(systems: list[System]) -> bytes:
    panels = {
        f"{system.name}: {measure.replace('_', ' ')}": {
            f"seed {model.recipe.seed}": [
                (r["examples"], r[measure]) for r in model.metrics() if measure in r
            ]
            for model in system.models
        }
        for measure in ("composer_reward", "diversity")
        for system in systems
    }
    return charts.lines(panels, "sentences seen", "png", columns=len(systems))
