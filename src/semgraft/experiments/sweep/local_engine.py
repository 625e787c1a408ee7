"""Each run in a process of its own, so that one that dies takes no other with it."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Lock

import msgspec

from semgraft.experiments.sweep.jobs import Job

TRIES = 3
"""A run whose process is killed starts again from its checkpoint, this many times in all."""

_WORKER = "from semgraft.experiments.sweep.jobs import main; main()"


def run(jobs: Sequence[Job], out: Path, workers: int) -> Iterator[tuple[Job, str]]:
    """Each job as it ends, with the cause of its failure or nothing."""
    processes = _Processes(out)
    with ThreadPoolExecutor(workers) as pool:
        futures = {pool.submit(processes.run, job): job for job in jobs}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            processes.stop()


class _Processes:
    def __init__(self, out: Path) -> None:
        self.out, self.lock, self.stopped = out, Lock(), False
        self.started: list[subprocess.Popen[bytes]] = []

    def run(self, job: Job) -> str:
        for _ in range(TRIES):
            with self.lock:
                if self.stopped:
                    return "the sweep was stopped"
                process = subprocess.Popen(
                    [sys.executable, "-c", _WORKER, str(self.out)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env=os.environ | {"OMP_NUM_THREADS": str(job.threads), "PYTHONUTF8": "1"},
                )
                self.started.append(process)
            said = [
                part.decode(errors="replace").strip()
                for part in process.communicate(msgspec.json.encode(job))
            ]
            if process.returncode == 0:
                return said[0].rpartition("\n")[2] if not job.finished(self.out) else ""
        return f"its process ended with status {process.returncode}: {said[1][-200:]}"

    def stop(self) -> None:
        with self.lock:
            self.stopped = True
            for process in self.started:
                process.kill()
