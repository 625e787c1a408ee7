"""Conversion beside an earlier tree, in processor seconds: python convert_speed.py OTHER/src

Get that tree with `git archive COMMIT src | tar -x -C OTHER`. Needs $SEMGRAFT_DATA.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import semgraft

JOBS = [
    ("slog/cogs_LF/dev.tsv.gz", "varfree"),
    ("slog/varfree_LF/dev.tsv.gz", "cogs"),
    ("slog/cogs_LF/dev.tsv.gz", "mrp"),
    ("ud/UD_English-EWT/en_ewt-ud-dev.conllu.gz", "conllu"),
    ("eds/wescience.test.mrp.gz", "mrp"),
    ("eds/wescience.dev.mrp.gz", "penman"),
    ("dev.penman", "mrp"),
]
TIMER = """
import sys, time, semgraft
def seconds():
    started = time.process_time()
    for _ in semgraft.convert(*sys.argv[1:]):
        pass
    return time.process_time() - started
print(min(seconds() for _ in range(3)))
"""


def seconds(tree, path, notation):
    command = [sys.executable, "-c", TIMER, path, notation]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tree)}))


data, ours = Path(os.environ["SEMGRAFT_DATA"]), Path(semgraft.__file__).parents[1]
with tempfile.TemporaryDirectory() as folder:
    made = Path(folder, "dev.penman")
    made.write_text("".join(semgraft.convert(data / "eds/wescience.dev.mrp.gz", "penman")))
    for name, notation in JOBS:
        path = made if name == made.name else data / name
        now, before = (seconds(tree, path, notation) for tree in (ours, sys.argv[1]))
        print(f"{name:42} to {notation:8} {now:5.2f} s / {before:5.2f} s = {now / before:.2f}")
