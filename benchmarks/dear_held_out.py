"""How DEAR's `tuned` preset was chosen: python -m benchmarks.dear_held_out [KEY=VALUE ...]

SLOG's training rows of depth 4 are held out, so that recursion can be judged without the
generalisation set.
"""

import sys
import tempfile

import semgraft
from semgraft import datasets
from semgraft.store.settings import parse_assignments

if __name__ == "__main__":
    rows = datasets.load("slog:train")
    held_out = [graph for graph in rows if graph.get("category").endswith("_4")]
    train = [graph for graph in rows if not graph.get("category").endswith("_4")]
    with tempfile.TemporaryDirectory() as out:
        settings = parse_assignments(sys.argv[1:])
        parser = semgraft.train("dear", train, out=out, threads=1, settings=settings)
    for name, data in (("dev", "slog:dev"), ("depth 4", held_out)):
        print(f"{name}: {semgraft.evaluate(parser, data).accuracy:.1f}")
