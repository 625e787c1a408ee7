"""The grammar beside an earlier release: python -m benchmarks.grammar_against_release OLD/src

Each tree runs in a process of its own, in turns. Times are processor seconds, the best of ROUNDS.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

ROUNDS = 2
PROGRAM = """
import json, logging, tempfile, time
import semgraft
from semgraft import datasets
from semgraft.scoring.equality import same_form

logging.disable()
train, gen = datasets.load("slog:train"), datasets.load("slog:gen")
texts, found = [graph.text for graph in gen], {"learning": [], "parsing": []}
for _ in range(%d):
    with tempfile.TemporaryDirectory() as out:
        started = time.process_time()
        parser = semgraft.train("grammar", train, out=out)
        found["learning"].append(time.process_time() - started)
    started = time.process_time()
    parsed = parser.parse(texts)
    found["parsing"].append(time.process_time() - started)
found = {name: min(times) for name, times in found.items()}
print(json.dumps(found | {"accuracy": 100 * sum(map(same_form, gen, parsed)) / len(gen)}))
"""


def measure(source):
    environment = os.environ | {"PYTHONPATH": str(source)}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM % ROUNDS],
        env=environment,
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


if __name__ == "__main__":
    old, new = measure(sys.argv[1]), measure(Path(__file__).parent.parent / "src")
    for name in old:
        print(f"{name}: from {old[name]:.2f} to {new[name]:.2f}, ratio {new[name] / old[name]:.2f}")
