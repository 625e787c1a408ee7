"""The grammar beside an earlier release: python -m benchmarks.grammar_against_release OLD/src

Each tree has a process of its own, and they take turns, so that both meet the same load.
Times are processor seconds, the median of ROUNDS.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

ROUNDS = 3
PROGRAM = """
import json, logging, sys, tempfile, time
import semgraft
from semgraft import datasets
from semgraft.scoring.equality import same_form

logging.disable()
train, gen = datasets.load("slog:train"), datasets.load("slog:gen")
texts = [graph.text for graph in gen]
for _ in sys.stdin:
    with tempfile.TemporaryDirectory() as out:
        started = time.process_time()
        parser = semgraft.train("grammar", train, out=out)
        learned = time.process_time()
        parsed = parser.parse(texts)
        found = {"learning": learned - started, "parsing": time.process_time() - learned}
    found["accuracy"] = 100 * sum(map(same_form, gen, parsed)) / len(gen)
    del parsed
    print(json.dumps(found), flush=True)
"""


def start(source):
    environment = os.environ | {"PYTHONPATH": str(source)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, **pipes)


def measure(process):
    print(file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


if __name__ == "__main__":
    with start(sys.argv[1]) as before, start(Path(__file__).parent.parent / "src") as after:
        rounds = [(measure(before), measure(after)) for _ in range(ROUNDS)]
    for name in rounds[0][0]:
        old, new = (median(pair[side][name] for pair in rounds) for side in (0, 1))
        ratios = sorted(round(pair[1][name] / pair[0][name], 2) for pair in rounds)
        print(f"{name}: from {old:.2f} to {new:.2f}, ratio {new / old:.2f}; by round {ratios}")
