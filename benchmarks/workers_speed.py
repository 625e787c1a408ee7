"""Two workers against one, each on one thread, with start-up. It needs two idle cores.

python benchmarks/workers_speed.py [MODEL] [SENTENCES]
"""

import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from semgraft import datasets


def main(model="en-ud", count=6000):
    sentences = [graph.text for graph in islice(datasets.stream("ewt:train"), int(count))]
    with tempfile.TemporaryDirectory() as folder:
        (lines := Path(folder, "lines.txt")).write_text("\n".join(sentences), "utf-8")
        command = [sys.executable, "-m", "semgraft", "parse", "--file", lines, "--model", model]
        seconds, printed = [], set()
        for workers in ("1", "2"):
            started = time.perf_counter()
            printed.add(subprocess.check_output([*command, "--threads", "1", "--workers", workers]))
            seconds.append(time.perf_counter() - started)
            print(f"{workers} on {len(sentences):,} sentences: {seconds[-1]:.1f} s", flush=True)
    assert len(printed) == 1, "the outputs differ"
    print(f"two workers are {seconds[0] / seconds[1]:.2f} times as fast, with the same output")


if __name__ == "__main__":
    main(*sys.argv[1:])
