"""A first epoch on SLOG, batched against literal: python -m benchmarks.reinforce_speed dear|lear"""

import sys
import tempfile

import torch

from benchmarks.harness import command, literal_rate
from semgraft import datasets
from semgraft.nn.devices import use_device
from semgraft.parsers.reinforce.dear.learner import DearLearner
from semgraft.parsers.reinforce.lear.model import LearLearner
from semgraft.parsers.training import parser_settings
from tests.oracles import dear, lear

LITERAL = {"dear": (DearLearner, dear), "lear": (LearLearner, lear)}


def main(kind):
    torch.manual_seed(0)
    learner_type, literal = LITERAL[kind]
    settings = parser_settings(kind, "tuned", {})
    learner = learner_type(datasets.load("slog:train"), settings, use_device("cpu", 1))
    plain = literal_rate(learner, literal.train_step)
    print(f"literal, 1 thread: {plain:.1f} sentences/s")
    for threads in (1, 2) if kind == "dear" else (1,):
        with tempfile.TemporaryDirectory() as out:
            arguments = "--train", "slog:train", "--epochs", 1, "--out", out
            seconds, megabytes = command("train", kind, *arguments, threads=threads)
        rate = len(learner.examples) / seconds
        print(
            f"batched, {threads} thread(s): {seconds:.0f} s with start-up, {rate:.0f} sentences/s, "
            f"{rate / plain:.0f} times the literal, peak {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main(sys.argv[1])
