"""Each decoder over one model's scores: python -m benchmarks.tree_decoders MODEL DATA

Train the model with `--set decoder=composer`, so that it has all four.
"""

import sys
import time

import numpy as np
import torch

import semgraft
from semgraft import datasets
from semgraft.decoding.trees import CLASSES, expresses
from semgraft.scoring.trees import heads_of


class Stopwatch:
    """A function that adds up the processor time of its calls."""

    def __init__(self, function):
        self.function, self.seconds = function, 0.0

    def __call__(self, *arguments, **named):
        started = time.process_time()
        result = self.function(*arguments, **named)
        self.seconds += time.process_time() - started
        return result


def main(model, data):
    torch.set_num_threads(1)
    parser, gold = semgraft.load(model), datasets.load(data)
    trees = [np.array(heads_of(tree)) for tree in gold]
    decode, parse = parser.decoder.heads, parser.parse_words
    print(
        "decoder | expresses | LAS | crossing: recall, precision | decoding ms | share of parsing"
    )
    for name in (*CLASSES, *["composer"] * (parser.decoder.compose is not None)):
        parser.use_decoder(name)
        # The Composer can build any tree.
        held = np.mean([name == "composer" or expresses(tree, name) for tree in trees])
        parser.decoder.heads, parser.parse_words = Stopwatch(decode), Stopwatch(parse)
        scores = semgraft.evaluate(parser, gold)
        crossing, seconds = scores.breakdown["crossing arcs"], parser.decoder.heads.seconds
        print(
            f"{name} | {100 * held:.1f} | {scores.las:.2f} | {crossing.recall:.1f}, "
            f"{crossing.precision:.1f} | {1000 * seconds:.0f} | "
            f"{100 * seconds / parser.parse_words.seconds:.2f}%"
        )
    print(f"{crossing.gold} of {scores.breakdown['words'].gold} gold arcs cross")


if __name__ == "__main__":
    main(*sys.argv[1:])
