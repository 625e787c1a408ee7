"""Other designs and data for the stack model, scaled down to three epochs and scored on dev.

python -m benchmarks.stack_trials runs/trials    # resumable
"""

import argparse
import math
from functools import cache
from pathlib import Path

import semgraft
from semgraft import datasets, lm
from semgraft.io.tables import print_table

SHORT = {"epochs": 3, "width": 160, "dropout": 0.1, "input_dropout": 0.1, "recurrent_dropout": 0.1}


def parsed(parser, split):
    return semgraft.load(parser).parse([graph.text for graph in datasets.load(split)])


@cache
def more_text():
    return [*datasets.load("ewt:train"), *parsed("en-ud", "wescience:train")]


def as_eds():
    return {"train": parsed("en-eds", "ewt:train"), "dev": parsed("en-eds", "ewt:dev")}


TRIALS = {
    "lstm": ("lstm", {}, dict),
    "stack": ("stack", {}, dict),
    "labels": ("stack", {"labels": True}, dict),
    "both": ("stack", {"reads": "both"}, dict),
    "eds": ("stack", {}, as_eds),
    "more-lstm": ("lstm", {}, lambda: {"train": more_text()}),
    "more-stack": ("stack", {}, lambda: {"train": more_text()}),
}


def row(folder, name):
    kind, settings, own_data = TRIALS[name]
    if not (folder / name / "model.json").exists():
        data = {"train": "ewt:train", "dev": "ewt:dev"} | own_data()
        lm.train(lm=kind, **data, out=folder / name, settings=SHORT | settings, threads=1)
    model, texts = lm.load(folder / name), [graph.text for graph in datasets.load("ewt:dev")]
    perplexity = model.summary["dev"]["perplexity"]
    # More text has other pieces, so only bits for each word compare across all rows.
    bits = math.log2(perplexity) * sum(len(model.tokenizer(text).ids) for text in texts)
    return [name, f"{perplexity:.1f}", f"{bits / sum(len(text.split()) for text in texts):.2f}"]


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path)
    flags.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    given = flags.parse_args()
    rows = [row(given.folder, name) for name in given.only]
    print_table([["trial", "dev perplexity", "bits a word"], *rows])


if __name__ == "__main__":
    main()
