"""`score` against another checkout's: python -m benchmarks.scoring_speed OTHER/src"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import semgraft

_TIMED = """
import sys, time, semgraft
started = time.process_time()
scores = semgraft.score(*sys.argv[1:])
print(time.process_time() - started, getattr(scores, "f1", scores.accuracy))
"""


def score_with(source, *files):
    """Processor seconds and the score, in a new process that imports semgraft from `source`."""
    environment = os.environ | {"PYTHONPATH": str(source)}
    command = [sys.executable, "-c", _TIMED, *files]
    return tuple(map(float, subprocess.check_output(command, env=environment).split()))


def tasks(folder):
    """A gold file and a system's, in which up to half of the sentences are wrong."""
    rng = random.Random(0)
    for name, data, notation, right, wrong in [
        ("rows of forms", "slog:dev", "cogs", "agent", "theme"),
        ("bare forms", "slog:dev", "cogs", "agent", "theme"),
        ("trees", "ewt:dev", "conllu", "\tnsubj\t", "\tobj\t"),
        ("EDS", Path(os.environ["SEMGRAFT_DATA"], "eds/wescience.test.mrp.gz"), "mrp", "ARG1", "R"),
    ]:
        gold = list(semgraft.convert(data, notation))
        found = [each.replace(right, wrong) if rng.random() < 0.5 else each for each in gold]
        if name == "bare forms":
            found = [row.split("\t")[1] + "\n" for row in found]
        for side, records in (("gold", gold), ("found", found)):
            Path(folder, side).write_text("".join(records), "utf-8")
        yield name, Path(folder, "gold"), Path(folder, "found")


if __name__ == "__main__":
    sources = Path(semgraft.__file__).parents[1], sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        for name, *files in tasks(folder):
            runs = [[score_with(source, *files) for source in sources] for _ in range(2)]
            (seconds, score), (other_seconds, other_score) = map(min, zip(*runs, strict=True))
            print(
                f"{name}: {seconds:.2f} s against {other_seconds:.2f} s, "
                f"{seconds / other_seconds:.2f} of the time; {score:.2f} against {other_score:.2f}",
                flush=True,
            )
