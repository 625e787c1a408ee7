"""A sweep's runs. Each trains and evaluates in a process of its own, which may die alone."""

from __future__ import annotations

import hashlib
import logging
import os
import subprocess
import sys
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import redirect_stderr
from pathlib import Path
from threading import Event, Thread
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from semgraft import datasets
from semgraft.errors import SemgraftError, log
from semgraft.io.text import using_encoding
from semgraft.parsers.training import train_parser
from semgraft.results import evaluations
from semgraft.store.engines import TRIES, open_ray, restore_home
from semgraft.store.folder import MODEL_FILE
from semgraft.store.settings import Count


class Job(Struct, frozen=True, forbid_unknown_fields=True):
    kind: str
    """A kind of parser, or `lm`."""
    train: str
    dev: str | None = None
    evaluate: tuple[str, ...] = ()
    evaluate_limit: Count | None = None
    name: str = ""
    preset: str | None = None
    seed: int = 0
    epochs: Count | None = None
    limit: Count | None = None
    settings: dict[str, Any] = msgspec.field(default_factory=dict, name="set")
    lm: str = "gpt2"
    slices: str = "none"
    finetune: bool = False
    device: str = "cpu"
    threads: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 1
    encoding: str | None = None
    variant: str = ""
    """Sets apart runs that differ only in device or threads. It is no key of a grid."""
    aliases: dict[str, str] = {}
    """What a named split was when the sweep began, if it has changed since. Nor is this a key."""

    def source(self, data: str) -> str:
        if data in self.aliases:
            log.warning("this sweep began when %s was %s, and keeps that", data, self.aliases[data])
        return self.aliases.get(data, data)

    @property
    def overrides(self) -> dict[str, Any]:
        return self.settings | ({"epochs": self.epochs} if self.epochs else {})

    @property
    def folder(self) -> Path:
        """Named by what is trained, so that it stays the same when the grid grows."""
        data = [datasets.identity(name) for name in (self.train, self.dev) if name]
        model = (self.lm, self.slices, self.finetune) if self.kind == "lm" else self.preset
        traits = [data, model, self.limit, self.overrides]
        traits += filter(None, [self.encoding, self.variant])
        described = msgspec.json.encode(traits, order="sorted")
        digest = hashlib.sha256(described).hexdigest()[:8]
        return Path("runs", f"{self.kind}-{digest}-seed{self.seed}")

    def result_paths(self, out: Path) -> dict[str, Path]:
        folder, names = out / self.folder, self.evaluate or ((self.dev,) if self.dev else ())
        return {data: evaluations.place(folder, data, self.evaluate_limit) for data in names}

    def finished(self, out: Path) -> bool:
        results = map(evaluations.is_stored, self.result_paths(out).values())
        return (out / self.folder / MODEL_FILE).exists() and all(results)

    def log_path(self, out: Path) -> Path:
        return out / "logs" / f"{self.folder.name}.log"

    def warnings(self, out: Path) -> list[str]:
        """What its log warns of."""
        path = self.log_path(out)
        lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        return [line.removeprefix("WARNING ") for line in lines if line.startswith("WARNING ")]


def run_job(job: Job, out: Path) -> str:
    """Run a job with its messages in a log file. Returns why it failed, or nothing."""
    path = job.log_path(out)
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", buffering=1) as stream, redirect_stderr(stream):
        log.addHandler(handler := logging.StreamHandler(stream))
        handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
        log.setLevel(logging.INFO)
        log.info("%s, seed %d: started as process %d", job.name, job.seed, os.getpid())
        try:
            with using_encoding(job.encoding):
                _train(job, out / job.folder)
                _evaluate(job, out)
        except SemgraftError as error:
            log.error("%s", error)
            return " ".join(str(error).split())
        except Exception as error:  # Whatever one run does wrong, the others go on.
            traceback.print_exc()
            return f"{type(error).__name__}: {error} (see {path})"
        finally:
            log.removeHandler(handler)
    return ""


def _evaluate(job: Job, out: Path) -> None:
    for data, result in job.result_paths(out).items():
        if not evaluations.is_stored(result):
            asked = job.source(data), job.evaluate_limit, job.device
            evaluations.store(result, evaluations.evaluate(out / job.folder, *asked))


def _train(job: Job, folder: Path) -> None:
    if (folder / MODEL_FILE).exists():
        return
    shared = {key: getattr(job, key) for key in ("seed", "limit", "device", "threads")}
    train, dev = job.source(job.train), job.dev and job.source(job.dev)
    if job.kind == "lm":
        from semgraft import lm

        shared |= {"lm": job.lm, "slices": job.slices, "finetune": job.finetune}
        lm.train(train=train, dev=dev or "", out=folder, settings=job.overrides, **shared)
    else:
        train_parser(job.kind, train, dev, folder, job.preset, job.overrides, **shared)


def in_processes(jobs: Sequence[Job], out: Path, workers: int) -> Iterator[tuple[Job, str]]:
    """Each job as it ends, with the cause of its failure or nothing."""
    # Workers live while this pipe is open. However this process ends, the system closes it.
    lifeline, held = os.pipe()
    stopped = Event()

    def attempt(job: Job) -> str:
        arguments = [msgspec.json.encode(job).decode(), str(out)]
        for _ in range(TRIES):
            if stopped.is_set():
                return "the sweep was stopped"
            ended = subprocess.run(
                [sys.executable, "-P", "-c", f"from {__name__} import work; work()", *arguments],
                stdin=lifeline,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env=os.environ | {"OMP_NUM_THREADS": str(job.threads), "PYTHONUTF8": "1"},
            )
            if ended.returncode == 0:
                return "" if job.finished(out) else ended.stdout.strip().rpartition("\n")[2]
        return f"its process ended with status {ended.returncode}: {ended.stderr.strip()[-200:]}"

    with os.fdopen(lifeline, "rb"), ThreadPoolExecutor(workers) as pool:
        try:
            futures = {pool.submit(attempt, job): job for job in jobs}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            stopped.set()
            os.close(held)


def work() -> None:
    """A worker process. Why its job failed goes to the output."""
    Thread(target=_end_with_parent, daemon=True).start()
    print(run_job(msgspec.json.decode(sys.argv[1], type=Job), Path(sys.argv[2])))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def on_ray(
    jobs: Sequence[Job], out: Path, workers: int, address: str | None
) -> Iterator[tuple[Job, str]]:
    """The same as Ray tasks. Every machine must see `out` and the data at the same path."""
    cores = workers * max(job.threads for job in jobs)
    with open_ray(address, cores, any(job.device.startswith("cuda") for job in jobs)) as ray:
        task = ray.remote(max_retries=TRIES - 1, max_calls=1)(_task)
        pending = {}
        for job in jobs:
            placed = task.options(num_cpus=job.threads, num_gpus=int(job.device.startswith("cuda")))
            pending[placed.remote(msgspec.json.encode(job), str(out))] = job
        while pending:
            (ended,), _ = ray.wait(list(pending))
            try:
                failure = ray.get(ended)
            except ray.exceptions.RayError as error:
                failure = f"Ray could not run it: {' '.join(str(error).split())[-200:]}"
            yield pending.pop(ended), failure


def _task(job: bytes, out: str) -> str:
    restore_home()
    return run_job(msgspec.json.decode(job, type=Job), Path(out))
