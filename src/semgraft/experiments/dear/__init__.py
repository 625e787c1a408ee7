"""`reproduce dear`: the DEAR paper's comparison on SLOG, ours beside the published figures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from semgraft.errors import InputError, log, unknown_name
from semgraft.experiments.dear.document import System, write_document
from semgraft.experiments.sweep import run_jobs, runs_in
from semgraft.experiments.sweep.grid import check
from semgraft.experiments.sweep.jobs import Job
from semgraft.results import evaluations
from semgraft.results.scores import score
from semgraft.scoring.accuracy import Scores
from semgraft.scoring.pairing import grouped
from semgraft.store.folder import StoredModel
from semgraft.store.settings import several

__all__ = ["reproduce"]

_GEN = "slog:gen"
_BASE = Job("", "slog:train", "slog:dev", (_GEN,))
_SYSTEMS = {
    "grammar": replace(_BASE, kind="grammar", name="Grammar"),
    "am": replace(_BASE, kind="am", name="AM"),
    "dear": replace(_BASE, kind="dear", name="DEAR"),
    "dear-authors": replace(_BASE, kind="dear", name="DEAR-authors", preset="authors"),
    "lear": replace(_BASE, kind="lear", name="LEAR"),
    "transformer": replace(_BASE, kind="transformer", name="Transformer"),
    "llm": replace(_BASE, kind="llm", name="SmolLM2-135M", limit=1600, evaluate_limit=340),
}
_MAX_SEEDS = 1000
_ONE_SEED = ("grammar", "llm")
"""The grammar has nothing random in it, and the language model is too slow for more."""
_QUICK: dict[str, dict[str, int | None]] = {
    "grammar": {},
    "am": {"limit": 8000, "epochs": 1, "dev": None},
    "dear": {"limit": 12_000, "epochs": 1, "dev": None},
    "dear-authors": {"limit": 8000, "epochs": 1, "dev": None, "evaluate_limit": 2000},
    "lear": {"limit": 8000, "dev": None},
    "transformer": {"limit": 8000, "epochs": 3, "dev": None, "evaluate_limit": 1000},
    "llm": {"limit": 200, "dev": None, "evaluate_limit": 32},
}


def reproduce(
    out: str | Path,
    quick: bool = False,
    systems: str | Iterable[str] = (),
    seeds: int | None = None,
    predictions: Mapping[str, str | Path] | None = None,
    workers: int | None = None,
) -> tuple[Path, dict[str, str]]:
    """Train, evaluate and tabulate. Returns the document's path, and why any run failed.

    Args:
        out: The folder for runs, tables and charts. The same call resumes.
        quick: Scale down to a few minutes.
        systems: Only these of grammar, am, dear, dear-authors, lear, transformer and llm.
        seeds: Seeds for each trained system. The default is 3, or 1 if `quick`.
        predictions: Outside systems by name, each with its output file for `slog:gen`.
        workers: Runs at a time. The default fills the cores.

    Example:
        >>> page, failures = reproduce("paper", quick=True, systems=["dear"])  # doctest: +SKIP

        Every argument is checked before the first run starts:

        >>> reproduce("paper", systems=["deer"])
        Traceback (most recent call last):
        semgraft.errors.InputError: unknown system 'deer'
        Did you mean 'dear'? ...
    """
    jobs = _jobs(several(systems), seeds, quick)
    check(jobs)
    given = {name: cast(Scores, score(_GEN, path)) for name, path in (predictions or {}).items()}
    outside = [System(name, [own], [], "from a prediction file") for name, own in given.items()]
    out = Path(out)
    if {run.name for run in runs_in(out)} - {job.name for job in _SYSTEMS.values()}:
        raise InputError("holds another sweep", "Choose a new or empty folder for --out.", path=out)
    failures = run_jobs(jobs, out, workers=workers).failures
    ours, examples = [], {}
    finished = (job for job in jobs if job.finished(out))
    for name, done in grouped(finished, lambda job: job.name).items():
        paths = [job.result_paths(out)[_GEN] for job in done]
        scores = [s for path in paths if (s := evaluations.read_result(path).scores)]
        models = [StoredModel(out / job.folder) for job in done]
        ours.append(System(name, scores, models, _scale(done[0])))
        if name in ("DEAR", "LEAR"):
            examples[name] = evaluations.read_examples(paths[0])
    return write_document(out, ours + outside, examples, quick), failures


def _jobs(systems: Sequence[str], seeds: int | None, quick: bool) -> list[Job]:
    if seeds is not None and not 1 <= seeds <= _MAX_SEEDS:
        raise InputError(f"cannot run {seeds} seeds", f"Give --seeds from 1 to {_MAX_SEEDS}.")
    chosen = list(systems or _SYSTEMS)
    if not systems and find_spec("peft") is None:
        log.warning('leaving out the language model, which needs: pip install ".[llm]"')
        chosen.remove("llm")
    jobs = []
    for system in dict.fromkeys(chosen):
        if system not in _SYSTEMS:
            raise unknown_name("system", system, list(_SYSTEMS))
        job = replace(_SYSTEMS[system], **(_QUICK[system] if quick else {}))
        count = 1 if system in _ONE_SEED else seeds or (1 if quick else 3)
        if seeds and count < seeds:
            log.warning("%s runs with one seed, whatever --seeds says", system)
        jobs += [replace(job, seed=seed) for seed in range(count)]
    return jobs


def _scale(job: Job) -> str:
    parts = [f"{job.limit:,} training rows"] if job.limit else []
    parts += [f"{job.evaluate_limit:,} test sentences"] if job.evaluate_limit else []
    return f"scaled down: {', '.join(parts)}" if parts else ""
