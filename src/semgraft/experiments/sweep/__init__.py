"""Many runs from one TOML grid, and their results over seeds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from semgraft.errors import InputError, log
from semgraft.experiments.sweep.grid import read_grid
from semgraft.experiments.sweep.jobs import Job, in_processes, on_ray
from semgraft.io.tables import Table, write_table
from semgraft.results.evaluations import (
    SWEEP_FILE,
    Listed,
    Result,
    read_result,
    read_sweep,
    write_sweep,
)
from semgraft.scoring.seeds import Figure, tabulate
from semgraft.scoring.significance import holm, paired_p_value
from semgraft.store.engines import check_engine, cores

__all__ = ["Outcome", "sweep"]


class Row(NamedTuple):
    """One configuration on one data set."""

    name: str
    data: str
    results: dict[int, Result]
    """By seed."""
    planned: int
    """How many seeds were asked for."""

    @property
    def metric(self) -> str:
        return next((result.metric for result in self.results.values()), "")

    @property
    def values(self) -> list[float]:
        return [result.value for result in self.results.values()]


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
    write_sweep(out, list(dict.fromkeys(listed)))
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
    rows = _rows(jobs, out)
    write_table(results_table(rows), out / "results")
    write_table(_categories_table(rows), out / "categories")
    write_table(_comparisons_table(rows), out / "comparisons")
    return Outcome(rows, failures)


def _run(
    jobs: list[Job], out: Path, engine: str, address: str | None, workers: int | None
) -> Iterator[tuple[Job, str]]:
    """Jobs that share a model take turns: the first trains it, and the others only evaluate."""
    sharing: dict[Path, list[Job]] = {}
    for job in jobs:
        sharing.setdefault(job.folder, []).append(job)
    for turn in zip_longest(*sharing.values()):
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


def _rows(jobs: Sequence[Job], out: Path) -> list[Row]:
    found: dict[tuple[str, str, int | None], dict[int, Path]] = {}
    for job in jobs:
        for data, path in job.result_paths(out).items():
            found.setdefault((job.name, data, job.evaluate_limit), {})[job.seed] = path
    rows = []
    for (name, data, _), paths in found.items():
        results = {seed: read_result(path) for seed, path in paths.items() if path.exists()}
        rows.append(Row(name, next((r.title for r in results.values()), data), results, len(paths)))
    return rows


def results_table(rows: Sequence[Row]) -> Table:
    table: Table = [["run", "data", "metric", "seeds", "failed", "mean", "deviation"]]
    for row in rows:
        seeds = len(row.results), row.planned - len(row.results)
        figure = Figure.of(row.values) if row.results else None
        spread = (figure.mean, figure.deviation) if figure else (None, None)
        table.append([row.name, row.data, row.metric, *seeds, *spread])
    return table


def _categories_table(rows: Sequence[Row]) -> Table:
    table: Table = [["run", "data", "category", "mean", "deviation"]]
    for name, data, results, _ in rows:
        for line in tabulate({name: [result.by_part() for result in results.values()]}):
            figure = line.systems[name]
            table.append([name, data, line.category, figure.mean, figure.deviation])
    return table


def _comparisons_table(rows: Sequence[Row]) -> Table:
    """Each two runs on the same data, by paired t-tests over their seeds and over the examples."""
    table: Table = []
    tests = []
    for first, second in combinations([row for row in rows if row.results], 2):
        metrics = sorted({first.metric, second.metric})
        if first.data != second.data or len({m.removeprefix("oracle ") for m in metrics}) > 1:
            continue
        seeds = sorted(first.results.keys() & second.results.keys())
        by_seed = ([row.results[seed].value for seed in seeds] for row in (first, second))
        tests.append((paired_p_value(*by_seed), paired_p_value(*map(_by_example, (first, second)))))
        difference = fmean(first.values) - fmean(second.values)
        table.append([first.name, second.name, first.data, " and ".join(metrics), difference])
    for column in zip(*tests, strict=True):
        corrected = iter(holm([p for p in column if p is not None]))
        for cells, p in zip(table, column, strict=True):
            cells.append(None if p is None else f"{next(corrected):.2g}")
    header = "first", "second", "data", "metric", "difference", "p over seeds", "p over examples"
    return [[*header], *table]


def _by_example(row: Row) -> list[float]:
    """The share of seeds that get each example right."""
    answers = zip(*(result.correct for result in row.results.values()), strict=True)
    return [marks.count("1") / len(marks) for marks in answers]
