"""Each run in a process of its own, so that one that dies takes no other with it."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event, Thread

import msgspec

from semgraft.experiments.sweep.jobs import Job, run_job

TRIES = 3
"""A run whose process is killed starts again from its checkpoint, this many times in all."""


def run(jobs: Sequence[Job], out: Path, workers: int) -> Iterator[tuple[Job, str]]:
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
                [sys.executable, "-c", f"from {__name__} import work; work()", *arguments],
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
