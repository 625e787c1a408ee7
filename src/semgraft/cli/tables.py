"""Scores as plain-text tables."""

from __future__ import annotations

from semgraft.io.tables import print_table
from semgraft.scoring.accuracy import Scores
from semgraft.scoring.diagnosis import ERROR_KINDS
from semgraft.scoring.measures import headline
from semgraft.scoring.overlap import GraphScores, SmatchScores, TreeScores

_COLUMNS = ("total", "correct", "accuracy", "95% interval", "composer", "solver", *ERROR_KINDS)


def print_scores(scores: Scores | GraphScores) -> None:
    if isinstance(scores, GraphScores):
        _print_breakdown(scores)
        return
    depths = {f"depth {depth}": part for depth, part in scores.depths.items()}
    rows = [["", *_COLUMNS]]
    for group in (scores.categories, depths if any(scores.depths) else {}):
        if group:
            rows += [_row(name, part) for name, part in group.items()] + [[""] * len(rows[0])]
    print_table([*rows, _row("overall", scores)])


def _print_breakdown(scores: GraphScores) -> None:
    rows = [["", "gold", "predicted", "precision", "recall", "F1"]]
    for name, part in scores.breakdown.items():
        shares = (f"{share:.2f}" for share in (part.precision, part.recall, part.f1))
        rows.append([name, str(part.gold), str(part.predicted), *shares])
    print_table(rows)
    for name, own in (*scores.categories.items(), ("\noverall", scores)):
        figure = "{} {:.2f}".format(*headline(own))
        if isinstance(own, TreeScores):
            figure = f"UAS {own.uas:.2f}, {figure}"
        if isinstance(own, SmatchScores) and own.unsolved:
            figure += f" (at most {own.f1_bound:.2f}: the solver's limit stopped {own.unsolved})"
        print(f"{name}: {figure}; {own.correct} of {own.total} sentences wholly right")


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
