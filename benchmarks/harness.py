"""What the parser benchmarks share: timing a command, and timing a literal trainer."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def command(*arguments, threads=1):
    """Run `semgraft ...` in a new process, so that start-up and reading the data count."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "semgraft", *map(str, arguments)],
        env=os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"semgraft {' '.join(map(str, arguments))} failed")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def literal_rate(learner, train_step, seconds=15):
    """Sentences a second, in random batches of 8. Its work is the same all through training."""
    rng, done = np.random.default_rng(0), 0
    started = time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        train_step(learner, rng.choice(len(learner.examples), 8), rng)
        done += 8
    return done / elapsed
