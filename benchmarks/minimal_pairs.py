"""Minimal pairs a second, beside minicons, and what bfloat16 costs each of them.

Needs `pip install minicons`. It takes the first pairs of every tenth suite of BLiMP. A small
sample shares fewer prefixes than the whole does. Opening the model is not timed for either.
"""

import argparse
import math
import time

import numpy as np
import torch
from minicons.scorer import IncrementalLMScorer

from semgraft import datasets, lm
from semgraft.datasets import suites
from semgraft.io.tables import print_table

MINICONS_BATCH = 64


def minicons(name, pairs, precision):
    scorer = IncrementalLMScorer(name, "cpu")
    scorer.model.to(getattr(torch, precision))
    # Sorting by length spares it padding.
    sentences = sorted({pair[side] for pair in pairs for side in ("good", "bad")}, key=len)
    started, bits = time.process_time(), {}
    for start in range(0, len(sentences), MINICONS_BATCH):
        batch = sentences[start : start + MINICONS_BATCH]
        scores = scorer.sequence_score(batch, lambda x: x.float().sum().item(), bos_token=True)
        bits |= {text: -score / math.log(2) for text, score in zip(batch, scores, strict=True)}
    return time.process_time() - started, [[bits[p["good"]], bits[p["bad"]]] for p in pairs]


def ours(name, pairs, precision):
    model = lm.load(name)
    started = time.process_time()
    items = lm.judge(model, pairs, precision=precision).items
    return time.process_time() - started, [[i["good_surprisal"], i["bad_surprisal"]] for i in items]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--pairs", type=int, default=60, help="from each suite")
    options = parser.parse_args()
    torch.set_num_threads(1)
    pairs = []
    for suite in suites.SPLITS["blimp"][1::10]:
        texts = [graph.text for graph in datasets.load(f"blimp:{suite}")[: 2 * options.pairs]]
        pairs += [{"good": g, "bad": b} for g, b in zip(texts[::2], texts[1::2], strict=True)]
    runs = {
        f"{name}, {precision}": scorer(options.model, pairs, precision)
        for name, scorer in (("minicons", minicons), ("semgraft", ours))
        for precision in ("float32", "bfloat16")
    }
    peer_seconds, exact = runs["minicons, float32"]
    table = [["", "pairs/s", "× minicons", "mean error (bits)", "largest", "verdicts changed"]]
    for name, (seconds, bits) in runs.items():
        errors = np.abs(np.subtract(bits, exact))
        changed = int(((np.diff(bits) > 0) != (np.diff(exact) > 0)).sum())
        cells = [f"{errors.mean():.4f}", f"{errors.max():.4f}", f"{changed} of {len(pairs)}"]
        table.append([name, len(pairs) / seconds, peer_seconds / seconds, *cells])
    print_table(table)


if __name__ == "__main__":
    main()
