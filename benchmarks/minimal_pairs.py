"""Minimal pairs a second beside minicons, and how far the two differ.

Needs `pip install minicons`. It takes the first pairs of every tenth suite of BLiMP, or of one
`--suite`. The two take turns, and opening the model is not timed for either.
"""

import argparse
import time

import numpy as np
import torch
from minicons.scorer import IncrementalLMScorer, MaskedLMScorer

from semgraft import datasets, lm
from semgraft.datasets import suites
from semgraft.io.tables import print_table


def minicons(name, masked, size):
    """Its batches are sorted by length, to spare it padding."""
    if masked:
        scorer, options = MaskedLMScorer(name), {"PLL_metric": "within_word_l2r"}
        scorer.tokenizer.batch_encode_plus = scorer.tokenizer  # Gone from transformers 5.
    else:
        scorer, options = IncrementalLMScorer(name), {"bos_token": True}

    def score(pairs):
        sentences, bits = sorted({text for pair in pairs for text in pair.values()}, key=len), {}
        for batch in (sentences[at : at + size] for at in range(0, len(sentences), size)):
            scores = scorer.sequence_score(
                batch, lambda x: -x.sum().item(), base_two=True, **options
            )
            bits |= dict(zip(batch, scores, strict=True))
        return [[bits[pair["good"]], bits[pair["bad"]]] for pair in pairs]

    return score


def ours(model, precision):
    def score(pairs):
        items = lm.judge(model, pairs, precision=precision).items
        return [[item["good_surprisal"], item["bad_surprisal"]] for item in items]

    return score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2", help="causal or masked")
    parser.add_argument("--suite", action="append")
    parser.add_argument("--pairs", type=int, default=60, help="from each suite")
    parser.add_argument("--precision", default="float32", help="ours")
    parser.add_argument("--batch", type=int, help="minicons' sentences at once")
    parser.add_argument("--turns", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(1)
    pairs = []
    for suite in options.suite or suites.SPLITS["blimp"][1::10]:
        texts = [graph.text for graph in datasets.load(f"blimp:{suite}")[: 2 * options.pairs]]
        pairs += [{"good": g, "bad": b} for g, b in zip(texts[::2], texts[1::2], strict=True)]
    model = lm.load(options.model)
    scorers = {
        "minicons": minicons(
            options.model, model.masked, options.batch or (2 if model.masked else 64)
        ),
        "semgraft": ours(model, options.precision),
    }
    seconds, bits = dict.fromkeys(scorers, 0.0), {}
    for score in scorers.values():
        score(pairs[:1])  # Imports, and the first touch of the weights.
    for name, score in [*scorers.items()] * options.turns:
        started = time.process_time()
        bits[name] = np.array(score(pairs))
        seconds[name] += (time.process_time() - started) / options.turns
    table = [["", "pairs/s", "× minicons", "largest difference (bits)", "verdicts changed"]]
    for name, own in bits.items():
        changed = int(((np.diff(own) > 0) != (np.diff(bits["minicons"]) > 0)).sum())
        cells = [f"{np.abs(own - bits['minicons']).max():.4f}", f"{changed} of {len(pairs)}"]
        table.append(
            [name, len(pairs) / seconds[name], seconds["minicons"] / seconds[name], *cells]
        )
    print_table(table)


if __name__ == "__main__":
    main()
