"""How often arcs and parses of each confidence are right.

python -m benchmarks.calibration MODEL DATA
"""

import sys

import numpy as np

import semgraft
from semgraft.parsers.english.confidence import right_arcs
from semgraft.scoring.overlap import same_items


def describe(name, said, right):
    """The error is the mean gap between confidence and accuracy, over ten bands of confidence."""
    said, right = np.array(said), np.array(right, float)
    band = np.minimum(said * 10, 9).astype(int)
    error = np.abs(np.bincount(band, said - right)).sum() / len(said)
    print(f"{len(said):,} {name}: calibration error {100 * error:.1f} points")
    wrong = np.sort(said[right == 0])
    below = sum(wrong.searchsorted(said[right == 1], side).mean() for side in ("left", "right"))
    print(f"  a right one ranks above a wrong one {below / 2 / len(wrong):.1%} of the time")
    for low, high in ((0, 0.5), (0.5, 0.9), (0.9, 1.01)):
        if (own := (low <= said) & (said < high)).any():
            means = f"mean {100 * said[own].mean():.1f}, right {100 * right[own].mean():.1f}"
            print(f"  from {low}: {own.mean():.0%} of them, {means}")


def main(model, data):
    parser = semgraft.load(model)
    gold = semgraft.datasets.load(data, "dmrs" if parser.notation == "dmrs" else None)
    parsed = parser.parse([graph.text for graph in gold])
    arcs = [edge.get("confidence") for graph in parsed for edge in graph.edges]
    describe("arcs", arcs, [each for own in map(right_arcs, gold, parsed) for each in own])
    describe(
        "parses", [g.remarks.confidence or 0 for g in parsed], [*map(same_items, gold, parsed)]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
