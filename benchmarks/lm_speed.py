"""Speed and memory of the language models, each against a peer in the same run.

Times are processor seconds, so that other work on the machine matters little. Run it with
OMP_NUM_THREADS=1.

python benchmarks/lm_speed.py surprisal            # needs `pip install minicons`
python benchmarks/lm_speed.py noise
python benchmarks/lm_speed.py marginal --model runs/marginal
python benchmarks/lm_speed.py memory
python benchmarks/lm_speed.py blas
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from semgraft import datasets, lm
from semgraft.formats import mrp
from semgraft.lm.backbones import Backbone
from semgraft.lm.backbones.batches import BatchLoader
from semgraft.lm.backbones.softmax import BLOCK, product
from semgraft.lm.sentences import Reader, Sentence
from semgraft.lm.settings import Settings
from semgraft.lm.studies.conditions import learner_of
from semgraft.lm.studies.noise import switch_bits
from semgraft.slices import bit_matrix

MINICONS = """
import json, sys
from minicons import scorer
model, size, order = scorer.IncrementalLMScorer(sys.argv[1], "cpu"), int(sys.argv[3]), sys.argv[4]
lines = open(sys.argv[2], encoding="utf-8").read().splitlines()
lines = sorted(lines, key=len) if order == "sorted" else lines
for at in range(0, len(lines), size):
    for row in model.token_score(lines[at : at + size], surprisal=True, base_two=True,
                                 bos_token=True):
        print(json.dumps({"tokens": [{"surprisal": bits} for _, bits in row[1:]]}))
"""
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def timed(call):
    started = time.process_time()
    result = call()
    return time.process_time() - started, result


def run(*arguments):
    """Seconds, peak GB and output lines of a fresh Python. A child's peak starts from its
    parent's, so a small launcher stands between."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    *lines, usage = done.stdout.splitlines()
    seconds, peak = map(float, usage.split())
    return seconds, peak / (2**30 if sys.platform == "darwin" else 2**20), lines


def texts(count):
    return [graph.text for graph in datasets.sample(datasets.load("wescience:dev"), count, 0)]


def surprisal(options, folder):
    """Whole commands, loading included. minicons gets the best of three ways to batch."""
    path = folder / "text"
    path.write_text("\n".join(texts(options.sentences)), "utf-8")
    ours = ["-m", "semgraft", "lm", "surprisal", "--file", path, "--model", options.lm, "--json"]
    ours.append("--no-boundary")
    commands = {"semgraft": ours}
    for size, order in ((1, "file"), (8, "file"), (16, "sorted")):
        name = f"minicons, batches of {size} in {order} order"
        commands[name] = ["-c", MINICONS, options.lm, path, size, order]
    first = None
    for name, command in commands.items():
        seconds, peak, lines = run(*command)
        bits = [token["surprisal"] for line in lines for token in json.loads(line)["tokens"]]
        first = first or seconds
        print(f"{name}: {seconds:.1f} s ({seconds / first:.2f}x), {peak:.2f} GB, ", end="")
        print(f"{len(bits)} tokens, {np.mean(bits):.4f} bits each")


def noise(options, folder):
    """Tokens a second in training, on the same sentences, once the cache is filled."""
    backbone, settings, rng = Backbone(options.lm), Settings(), np.random.default_rng(0)
    graphs = datasets.sample(datasets.load("wescience:train"), 96, 0)
    sentences = [each for *_, each in Reader(backbone.tokenizer, gold=True).read(graphs, None)]
    tokens = sum(map(len, sentences))
    os.environ["SEMGRAFT_CACHE"] = str(folder)
    loader = BatchLoader(backbone, cached=True, negative_samples=settings.negative_samples)
    filling, _ = timed(lambda: loader.prepare(sentences, training=True))
    print(f"filling the cache, once for all conditions: {tokens / filling:,.0f} tokens/s")
    speeds = {}
    for count in (1, 22):
        noisy = [
            Sentence(e.ids, np.stack([switch_bits(e.codes, 0.8, rng) for _ in range(count)], 1))
            for e in sentences
        ]
        learner = learner_of(loader, noisy, settings)
        batches = learner.batches(rng)
        learner.step(batches[0], rng, 0.5)
        seconds, _ = timed(lambda: [learner.step(batch, rng, 0.5) for batch in batches * 5])  # noqa: B023
        speeds[count] = 5 * tokens / seconds
    paper = papers_way(options.lm, sentences, backbone.start)
    further = 21 / (1 / speeds[22] - 1 / speeds[1])
    print(f"the paper's way: {paper:,.0f} tokens/s")
    first = 1 / (filling / tokens / settings.epochs + 1 / speeds[1])
    print(f"the first condition, with the filling: {first:,.0f} tokens/s ({first / paper:.0f}x)")
    print(f"a condition in a pass of its own: {speeds[1]:,.0f} tokens/s ({speeds[1] / paper:.0f}x)")
    print(f"a further condition in a shared pass: {further:,.0f} tokens/s ({further / paper:.0f}x)")


def papers_way(name, examples, start):
    """Whole-model tuning with two vocabulary products, in batches of 8 sorted by length."""
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).train()
    embedding = network.get_output_embeddings().weight
    width = embedding.shape[1]
    mlp = torch.nn.Sequential(torch.nn.Linear(17, 64), torch.nn.GELU(), torch.nn.Linear(64, width))
    optimiser = torch.optim.AdamW([*network.parameters(), *mlp.parameters()], 1e-6, fused=True)

    def step(batch):
        pad = torch.nn.utils.rnn.pad_sequence
        targets = pad([torch.tensor(e.ids) for e in batch], True, -100)
        inputs = pad([torch.tensor([start, *e.ids[:-1]]) for e in batch], True)
        bits = pad([torch.tensor(bit_matrix(e.codes)).float() for e in batch], True)
        logits = network(inputs).logits + mlp(bits) @ embedding.T
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten()).backward()
        optimiser.step()
        optimiser.zero_grad()

    ordered = sorted(examples, key=len)
    batches = [ordered[at : at + 8] for at in range(8, len(ordered), 24)]
    step(ordered[:8])
    seconds, _ = timed(lambda: [step(batch) for batch in batches])
    return sum(len(example) for batch in batches for example in batch) / seconds


def marginal(options, folder):
    """`lm.surprisal` from raw text, with all its structure. The faster of two turns each."""
    sentences, model = texts(options.sentences), lm.load(options.model)
    models = {"plain": lm.load(model.backbone.name), "marginal": model}
    seconds = {name: [] for name in models}
    for _ in range(2):
        for name, scorer in models.items():
            records = lm.surprisal(scorer, sentences, boundary=False)
            seconds[name].append(timed(partial(list, records))[0])
    for name, found in seconds.items():
        print(f"{name}: {min(found):.1f} s ({min(found) / min(seconds['plain']):.2f}x)")


def memory(options, folder):
    """Peak memory of training as the corpus grows, for as many steps. It uses the user's cache."""
    graphs = datasets.load("wescience:train")
    (folder / "dev").write_text("".join(map(mrp.NOTATION.write_record, graphs[:20])), "utf-8")
    for epochs in (8, 1):
        size = len(graphs) // epochs
        train = folder / f"train{size}"
        train.write_text("".join(map(mrp.NOTATION.write_record, graphs[:size])), "utf-8")
        files = ["--train", train, "--dev", folder / "dev", "--out", folder / f"out{size}"]
        command = ["lm", "train", "--lm", options.lm, "--slices", "binary", *files]
        command += ["--epochs", epochs, "--set", f"patience={epochs}"]
        print(f"training on {size:,} sentences: {run('-m', 'semgraft', *command)[1]:.2f} GB")


@torch.no_grad()
def blas(options, folder):
    """A block of GPT-2's vocabulary product, by `product` and by torch alone."""
    rows, columns = torch.randn(512, 768), torch.randn(BLOCK, 768)
    ours, plain = (
        min(timed(lambda: [call(rows, columns) for _ in range(10)])[0] for _ in range(3))  # noqa: B023
        for call in (product, torch.nn.functional.linear)
    )
    print(f"torch's own product takes {plain / ours:.2f} times as long")


def main():
    benchmarks = {call.__name__: call for call in (surprisal, noise, marginal, memory, blas)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--lm", default="gpt2")
    parser.add_argument("--model", help="a marginal model's folder")
    parser.add_argument("--sentences", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[options.benchmark](options, Path(folder))


if __name__ == "__main__":
    main()
