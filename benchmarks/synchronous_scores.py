"""The synchronous grammar on SCAN and GeoQuery, and a small Transformer beside it.

python benchmarks/synchronous_scores.py scan geo splits
"""

import sys
import tempfile
import time
from pathlib import Path

import semgraft
from semgraft.datasets import load
from semgraft.io.tables import print_table

SMALL_TRANSFORMER = {
    "size": 64,
    "feed_forward": 128,
    "epochs": 40,
    "batch_size": 32,
    "learning_rate": 3e-3,
    "threads": 1,
}


def trial(kind, train, dev, test):
    """The test accuracy, and the processor seconds of reading and training."""
    settings = SMALL_TRANSFORMER if kind == "transformer" else {}
    with tempfile.TemporaryDirectory() as out:
        started = time.process_time()
        parser = semgraft.train(kind, train, dev, out=out, **settings)
        seconds = round(time.process_time() - started)
        return semgraft.evaluate(parser, test).accuracy, seconds


def scan():
    yield "split", "synchronous", "seconds"
    for name in ("scan-jump", "scan-length", "scan-around-right"):
        yield name, *trial("synchronous", f"{name}:train", None, f"{name}:test")


def geo():
    yield "split", "synchronous", "seconds", "small Transformer", "seconds"
    for name in ("geo-question", "geo-query", "geo-length"):
        data = [f"{name}:{part}" for part in ("train", "dev", "test")]
        yield name, *trial("synchronous", *data), *trial("transformer", *data)


def splits():
    """GeoQuery's 880 rows, split anew."""
    rows = [graph for part in ("train", "dev", "test") for graph in load(f"geo-question:{part}")]
    yield "by", "test rows", "atoms", "compounds", "small Transformer", "synchronous"
    for by in ("random", "compounds"):
        with tempfile.TemporaryDirectory() as out:
            made = semgraft.split(rows, by, out)
            data = Path(out, made.files["train"]), None, Path(out, made.files["test"])
            scores = [trial(kind, *data)[0] for kind in ("transformer", "synchronous")]
        yield (
            by,
            made.test,
            f"{made.atom_divergence:.3f}",
            f"{made.compound_divergence:.3f}",
            *scores,
        )


if __name__ == "__main__":
    tables = {"scan": scan, "geo": geo, "splits": splits}
    for name in sys.argv[1:] or tables:
        print_table(list(tables[name]()))
        sys.stdout.flush()
