"""Scores as plain-text tables."""

from __future__ import annotations

from collections.abc import Sequence

from semgraft.scoring.accuracy import Scores
from semgraft.scoring.diagnosis import ERROR_KINDS

_COLUMNS = ("total", "correct", "accuracy", "95% interval", "composer", "solver", *ERROR_KINDS)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Align columns without ever wrapping or cutting a cell, whatever the terminal's width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        numbers = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print("  ".join([name.ljust(widths[0]), *numbers]).rstrip())


def print_scores(scores: Scores) -> None:
    depths = {f"depth {depth}": part for depth, part in scores.depths.items()}
    rows = [["", *_COLUMNS]]
    for group in (scores.categories, depths):
        if group:
            rows += [_row(name, part) for name, part in group.items()] + [[""] * len(rows[0])]
    print_table([*rows, _row("overall", scores)])


def _row(name: str, scores: Scores) -> list[str]:
    return [
        name,
        str(scores.total),
        str(scores.correct),
        f"{scores.accuracy:.2f}",
        "{:.1f}-{:.1f}".format(*scores.interval),
        f"{scores.composer_reward:.1f}",
        f"{scores.solver_reward:.1f}",
        *(str(scores.errors[kind]) for kind in ERROR_KINDS),
    ]
