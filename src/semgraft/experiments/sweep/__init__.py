"""Many runs from one TOML grid, on local processes or on Ray."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.experiments.sweep.grid import read_grid
from semgraft.experiments.sweep.jobs import Job, in_processes, on_ray
from semgraft.experiments.sweep.tables import Row, read_rows, write_tables
from semgraft.results.evaluations import SWEEP_FILE, Listed, read_sweep, write_sweep
from semgraft.scoring.pairing import grouped
from semgraft.store.engines import check_engine, cores
from semgraft.store.migrations import FORMER_DATA

__all__ = ["Outcome", "sweep"]


class Outcome(NamedTuple):
    """A sweep's results: a row for each configuration and data set."""

    rows: list[Row]
    failures: dict[str, str]
    """Why each failed run failed, by its name and seed."""


def sweep(
    file: str | Path,
    out: str | Path,
    engine: str = "local",
    address: str | None = None,
    workers: int | None = None,
) -> Outcome:
    """Run a grid into the folder `out`, and write its tables there. Finished runs are kept.

    Args:
        file: The grid, in TOML.
        out: The folder for the runs and the tables.
        engine: `local` processes, or `ray`.
        address: A Ray cluster. Without it, that engine starts one on this machine.
        workers: Runs at a time. The default fills the cores.

    Example:
        >>> _ = Path("grid.toml").write_text('kind="grammar"\\ntrain="demo:dev"\\ndev="demo:dev"')
        >>> [(row.name, row.values) for row in sweep("grid.toml", "runs").rows]
        [('grammar', [100.0])]
    """
    return run_jobs(read_grid(Path(file)), Path(out), engine, address, workers)


def run_jobs(
    jobs: Sequence[Job],
    out: Path,
    engine: str = "local",
    address: str | None = None,
    workers: int | None = None,
) -> Outcome:
    check_engine(engine, address, workers)
    runs_in(out)
    out = out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    listed = (Listed(job.name, job.seed, job.folder.as_posix()) for job in jobs)
    if write_sweep(out, list(dict.fromkeys(listed))):
        jobs = [replace(job, aliases=FORMER_DATA) for job in jobs]
    waiting = [job for job in jobs if not job.finished(out)]
    log.info("%d runs, of which %d are finished", len(jobs), len(jobs) - len(waiting))
    failures, warned = {}, set()
    for number, (job, failure) in enumerate(_run(waiting, out, engine, address, workers), 1):
        title = f"{job.name}, seed {job.seed}"
        log.info("[%d/%d] %s: %s", number, len(waiting), title, failure or "done")
        for warning in job.warnings(out):
            if warning not in warned:
                warned.add(warning)
                log.warning("%s: %s", title, warning)
        if failure:
            failures[title] = failure
    rows = read_rows(jobs, out)
    write_tables(rows, out)
    return Outcome(rows, failures)


def _run(
    jobs: list[Job], out: Path, engine: str, address: str | None, workers: int | None
) -> Iterator[tuple[Job, str]]:
    """Jobs that share a model take turns: the first trains it, and the others only evaluate."""
    for turn in zip_longest(*grouped(jobs, lambda job: job.folder).values()):
        now = [job for job in turn if job]
        count = min(len(now), int(workers or max(1, cores() // max(job.threads for job in now))))
        if engine == "local":
            yield from in_processes(now, out, count)
        else:
            yield from on_ray(now, out, count, address)


def runs_in(out: Path) -> list[Listed]:
    """What an earlier sweep left in the folder. Any other folder that holds files is refused."""
    if (out / SWEEP_FILE).exists():
        return read_sweep(out)
    # The grid's own file may live in the folder; anything else could be written over.
    foreign = [p for p in out.glob("*") if p.suffix != ".toml" and not p.name.startswith(".")]
    if out.is_file() or foreign:
        fix = "Choose a new or empty folder for --out."
        raise InputError("already exists and is not a sweep's folder", fix, path=out)
    return []
