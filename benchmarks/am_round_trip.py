"""Whether every graph has an AM tree that evaluates back to it.

python -m benchmarks.am_round_trip slog:train cogs:train
"""

import sys

from semgraft import datasets
from semgraft.algebra import evaluate
from semgraft.parsers.am.treebank import decompose_all
from semgraft.scoring.equality import parts

if __name__ == "__main__":
    for data in sys.argv[1:]:
        bank = decompose_all(graphs := datasets.load(data))
        same = sum(
            parts(evaluate(tree, gold.graph.text), "cogs") == parts(gold.graph, "cogs")
            for gold, tree in zip(bank.golds, bank.trees, strict=True)
        )
        print(f"{data}: {len(graphs):,} graphs, {len(bank.trees):,} trees, {same:,} evaluate back")
