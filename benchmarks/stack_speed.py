"""What the beam costs beside the LSTM, what each width buys, and a very long sentence's memory.

python -m benchmarks.stack_speed runs/stack/lstm-50 en-stack
"""

import math
import sys
import time

from benchmarks.harness import command
from semgraft import datasets, lm
from semgraft.io.tables import print_table
from semgraft.nn.devices import use_device

WIDTHS = (3, 10, 13, 30, 100)
ROUNDS = 3


def scored(model, sentences):
    started = time.process_time()
    scores = model.score_tokens(sentences)
    seconds = time.process_time() - started
    nats = -sum(each.log_probs.sum() for each in scores)
    return seconds, math.exp(nats / sum(map(len, sentences)))


def main(lstm, stack):
    use_device("cpu", 1)
    models = {"LSTM": lm.load(lstm)} | {f"beam {n}": lm.load(stack, beam=n) for n in WIDTHS}
    texts = [graph.text for graph in datasets.load("ewt:dev")][::4]
    sentences = [models["LSTM"].tokenizer(text).ids for text in texts]
    rounds = [[scored(model, sentences) for model in models.values()] for _ in range(ROUNDS)]
    best = [min(own) for own in zip(*rounds, strict=True)]
    table = [["model", "pieces a second", "time over the LSTM's", "perplexity", "SyntaxGym"]]
    for name, (seconds, perplexity) in zip(models, best, strict=True):
        rate, ratio = sum(map(len, sentences)) / seconds, seconds / best[0][0]
        figures = ratio, perplexity, lm.judge(models[name], "syntaxgym", threads=1).accuracy
        table.append([name, f"{rate:,.0f}", *(f"{figure:.1f}" for figure in figures)])
    print_table(table)

    singly = sum(scored(models["beam 10"], [ids])[0] for ids in sentences[:100])
    print(
        f"one at a time: {singly / scored(models['beam 10'], sentences[:100])[0]:.1f} times as long"
    )
    words = " ".join(texts).split()
    short, long = (
        command("lm", "surprisal", " ".join(words[:size]), "--model", stack).megabytes
        for size in (5, 500)
    )
    print(f"500 words take {long:.0f} MB, {long / short:.2f} times the memory of 5")


if __name__ == "__main__":
    main(*sys.argv[1:])
