"""Commands that run many models, and report on them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import semgraft
from semgraft.cli.flags import MANY, flags_of
from semgraft.errors import InputError, SemgraftError, log
from semgraft.io.tables import to_markdown


@flags_of("sweep")
def sweep(file: str, /, **options: Any) -> None:
    """Train and evaluate every run of a TOML grid. Finished runs are not repeated."""
    from semgraft.experiments.sweep.tables import results_table

    outcome = semgraft.sweep(file, **options)
    print(to_markdown(results_table(outcome.rows)), end="")
    _fail_if_any(outcome.failures)


@flags_of("report.write_report")
def report(*folders: str, out: str, **options: Any) -> None:
    """Write one HTML file about models and sweeps, with an example browser."""
    semgraft.report.write_report(folders, out, **options)
    log.info("the report is in %s", out)


@flags_of("experiments.dear.reproduce", systems="--system")
def reproduce_dear(*, out: str, **options: Any) -> None:
    """The DEAR paper's tables and figure on SLOG, ours beside the published ones."""
    document, failures = semgraft.experiments.dear.reproduce(out, **options)
    print(document.read_text("utf-8"), end="")
    log.info("the tables and charts are in %s", out)
    _fail_if_any(failures)


@flags_of("experiments.slices.reproduce", corpus=None)
def reproduce_slices(
    *,
    out: str,
    only: Annotated[tuple[Literal["wescience", "ewt", "paper", "marginal"], ...], MANY] = (),
    train: str | None = None,
    dev: str | None = None,
    test: str | None = None,
    **options: Any,
) -> None:
    """Every table and figure of the graph-slice paper, and the marginal model with its controls.

    Args:
        quick: A run of a few minutes on small samples, which shows the method and not the results.
        train: Your own graphs instead of WeScience and EWT. Give --dev and --test with it.
    """
    if len({train is None, dev is None, test is None}) > 1:
        raise InputError("your own corpus needs three splits", "Give --train, --dev and --test.")
    corpus = (train, dev, test) if train and dev and test else None
    document = semgraft.experiments.slices.reproduce(out, only=only, corpus=corpus, **options)
    print(document.read_text("utf-8"), end="")
    log.info("the report and its figures are in %s", out)


@flags_of("experiments.english.reproduce")
def reproduce_english(**options: Any) -> None:
    """Train and export the shipped English models. The same command resumes."""
    log.info("the models are in %s", semgraft.experiments.english.reproduce(**options))


def _fail_if_any(failures: dict[str, str]) -> None:
    if failures:
        causes = "\n".join(f"  {run}: {cause}" for run, cause in failures.items())
        fix = "The same command tries only these again."
        raise SemgraftError(f"{len(failures)} runs failed:\n{causes}", fix)
