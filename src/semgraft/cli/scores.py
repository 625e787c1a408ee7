"""Commands that score parsers, and the tables that they print."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import semgraft
from semgraft.cli.flags import HYPHEN, Data, Json, flags_of, print_json
from semgraft.errors import log
from semgraft.io.tables import print_table
from semgraft.scoring.accuracy import ERROR_KINDS, Scores
from semgraft.scoring.measures import headline
from semgraft.scoring.overlap import GraphScores, SmatchScores, TreeScores

_COLUMNS = ("total", "correct", "accuracy", "95% interval", "composer", "solver", *ERROR_KINDS)


@flags_of("evaluate")
def evaluate(
    data: Data, /, *, model: str | None = None, json: Json = False, **options: Any
) -> None:
    """Parse the sentences of gold data, and score the result."""
    (print_json if json else _print_scores)(semgraft.evaluate(model, data, **options))


@flags_of("score")
def score(
    gold: Data, predicted: Annotated[str, HYPHEN], /, *, json: Json = False, **options: Any
) -> None:
    """Score any system's predictions against gold forms, trees or graphs.

    Args:
        predicted: A file like the gold one, or one bare form a line. An empty line is a missing
            answer.
        examples: Write a row for each sentence to this file: TSV, or .csv, .md, .tex or .jsonl.
    """
    (print_json if json else _print_scores)(semgraft.score(gold, predicted, **options))


@flags_of("compare")
def compare(
    gold: Data,
    /,
    *systems: str,
    to: Literal["md", "tex", "csv"] = "md",
    json: Json = False,
    **options: Any,
) -> None:
    """Compare systems by category: mean, deviation over seeds, and paired tests.

    Args:
        systems: NAME=FILE for predictions, or NAME=DIR for a model. For more seeds, repeat the
            name, or give a pattern such as 'NAME=runs/t5-*'.
        to: Markdown, LaTeX or CSV.
    """
    result = semgraft.compare(gold, systems, **options)
    if json:
        return print_json(result)
    print(result.to(to), end="")
    if to != "csv":
        log.info("%s", result.caption)


def _print_scores(scores: Scores | GraphScores) -> None:
    if isinstance(scores, GraphScores):
        return _print_breakdown(scores)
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
    accuracy = f"{scores.accuracy:.2f}", "{:.1f}-{:.1f}".format(*scores.interval)
    rewards = f"{scores.composer_reward:.1f}", f"{scores.solver_reward:.1f}"
    errors = (str(scores.errors[kind]) for kind in ERROR_KINDS)
    return [name, str(scores.total), str(scores.correct), *accuracy, *rewards, *errors]
