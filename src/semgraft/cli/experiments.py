"""Commands that run many models, and report on them."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from semgraft.errors import InputError, SemgraftError, log

_Repeated = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]


def sweep(
    file: str,
    /,
    *,
    out: str,
    engine: str = "local",
    address: str | None = None,
    workers: int | None = None,
) -> None:
    """Train and evaluate every run of a TOML grid. Finished runs are not repeated.

    Parameters
    ----------
    out
        The folder for the runs and for the tables, in CSV, Markdown and LaTeX.
    engine
        local, or ray.
    address
        A Ray cluster. Without it, --engine ray starts one on this machine.
    workers
        Runs at a time. The default fills the cores.
    """
    from semgraft.experiments import sweep as sweeps
    from semgraft.experiments.sweep.summary import results_table
    from semgraft.io.tables import to_markdown

    outcome = sweeps.sweep(file, out, engine, address, workers)
    print(to_markdown(results_table(outcome.rows)), end="")
    _fail_if_any(outcome.failures)


def reproduce_dear(
    *,
    out: str,
    quick: Annotated[bool, Parameter(negative="")] = False,
    system: _Repeated = (),
    seeds: int | None = None,
    predictions: _Repeated = (),
    workers: int | None = None,
) -> None:
    """The DEAR paper's tables and figure on SLOG, ours beside the published ones.

    Parameters
    ----------
    out
        The folder for runs, tables and charts. The same command resumes.
    quick
        Scale down to a few minutes.
    system
        Run only this one: grammar, am, dear, dear-authors, lear, transformer or llm. May be
        repeated.
    seeds
        Seeds for each trained system. The default is 3, or 1 with --quick.
    predictions
        NAME=FILE, an outside system's output for slog:gen. May be repeated.
    workers
        Runs at a time. The default fills the cores.
    """
    from semgraft.experiments.dear import reproduce

    document, failures = reproduce(out, quick, system, seeds, _named_files(predictions), workers)
    print(document.read_text("utf-8"), end="")
    log.info("the tables and charts are in %s", out)
    _fail_if_any(failures)


def report(
    *folders: str,
    out: str,
    data: str | None = None,
    limit: int | None = None,
    predictions: _Repeated = (),
) -> None:
    """Write one HTML file about models and sweeps, with an example browser.

    Parameters
    ----------
    out
        The file to write.
    data
        Evaluate on this. The default is what a sweep stored, or the corpus's gen or dev set.
    limit
        Evaluate on a seeded sample of this many sentences.
    predictions
        NAME=FILE, an outside system's output for all of the data. May be repeated.
    """
    from semgraft.report import write_report

    write_report(folders, out, data, limit, _named_files(predictions))
    log.info("the report is in %s", out)


def _named_files(predictions: tuple[str, ...]) -> dict[str, str]:
    files = {name: file for name, _, file in (each.partition("=") for each in predictions)}
    if not all([*files, *files.values()]):
        raise InputError("--predictions needs a name and a file", "Write it as NAME=FILE.")
    if len(files) < len(predictions):
        raise InputError("two --predictions have one name", "Give each system its own.")
    return files


def _fail_if_any(failures: dict[str, str]) -> None:
    if failures:
        causes = "\n".join(f"  {run}: {cause}" for run, cause in failures.items())
        fix = "The same command tries only these again."
        raise SemgraftError(f"{len(failures)} runs failed:\n{causes}", fix)
