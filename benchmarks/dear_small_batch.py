"""Steps of `authors` on SLOG, in one pass against a replay, from a trained model's weights.

python -m benchmarks.dear_small_batch MODEL
"""

import sys
import time
from collections import Counter

import numpy as np

import semgraft
from semgraft import datasets
from semgraft.nn.devices import use_device
from semgraft.parsers.dear.learner import DearLearner

STEPS = 30


def main(folder):
    trained = semgraft.load(folder).network
    learner = DearLearner(datasets.load("slog:train"), [], trained.settings, use_device("cpu", 1))
    learner.module.load_state_dict(trained.state_dict())
    rng, seconds = np.random.default_rng(0), Counter()
    batches = learner.batches(rng)
    learner.step(batches[-1], rng, 0)  # Compiles the loops.
    for batch in batches[:STEPS]:
        examples = [learner.examples[number] for number in batch]
        sentences, keep = learner.add_noise([example.sentence for example in examples], rng)
        for learn in (learner.learn_by_replay, learner.learn_in_one_pass):
            started = time.process_time()
            learn(examples, sentences, keep, np.random.default_rng(batch))
            learner.update(0)
            seconds[learn.__name__] += time.process_time() - started
    for name, total in seconds.items():
        print(f"{name}: {STEPS * len(batches[0]) / total:.1f} sentences/s")


if __name__ == "__main__":
    main(sys.argv[1])
