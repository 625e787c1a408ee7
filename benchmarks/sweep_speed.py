"""One worker against two, and against Ray: python -m benchmarks.sweep_speed"""

import tempfile
from pathlib import Path

from benchmarks.harness import command

GRID = 'kind = "dear"\ntrain = "demo:train"\nevaluate = "demo:gen"\nseed = [0, 1, 2, 3]\nepochs = 2'

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (grid := Path(temporary, "grid.toml")).write_text(GRID)
        found = []
        for engine, workers in (("local", 1), ("local", 2), ("ray", 2)):
            out = Path(temporary, f"{engine}{workers}")
            cost = command("sweep", grid, "--out", out, "--engine", engine, "--workers", workers)
            found.append((cost.seconds, (out / "categories.csv").read_text()))
            print(
                f"{engine}, {workers} worker(s): {cost.seconds:.1f} s, "
                f"{found[0][0] / cost.seconds:.2f} times as fast as one, "
                f"{'the same' if found[-1][1] == found[0][1] else 'OTHER'} results"
            )
