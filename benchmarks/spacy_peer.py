"""Real-text parsers beside spaCy's default CPU parser, on EWT's raw test sentences and one thread.

    pip install spacy
    OMP_NUM_THREADS=1 python -m benchmarks.spacy_peer en-ud en-mrs [FOLDER...]

spaCy is trained only until it parses sensibly, since its speed does not depend on its weights.
"""

import sys
import time
from collections import Counter

from benchmarks.harness import command

ROUNDS = 2
SPACY_SENTENCES = 2000


def spacy_parser(trees):
    import spacy
    from spacy.cli.init_config import init_config
    from spacy.tokens import Doc
    from spacy.training import Example

    from semgraft.scoring.trees import heads_of

    config = init_config(lang="en", pipeline=["parser"], optimize="efficiency")
    pipeline, examples = spacy.util.load_model_from_config(config, auto_fill=True), []
    for tree in trees:
        relation = {edge.target: edge.label for edge in tree.edges}
        forms, heads = [node.label for node in tree.nodes], heads_of(tree)
        relations = [relation.get(node.id, "ROOT") for node in tree.nodes]
        gold = Doc(pipeline.vocab, forms, heads=heads, deps=relations)
        examples.append(Example(Doc(pipeline.vocab, forms), gold))
    optimiser = pipeline.initialize(lambda: examples)
    for start in range(0, len(examples), 40):
        pipeline.update(examples[start : start + 40], sgd=optimiser)
    return lambda texts: list(pipeline.pipe(texts))


def time_stages(parser):
    """From now on, add up the processor time of each stage of the network."""
    stages, seconds = parser.stages, Counter()

    def timed(name, *inputs):
        started = time.process_time()
        outputs = stages(name, *inputs)
        seconds[name] += time.process_time() - started
        return outputs

    parser.stages = timed
    return seconds


def main(models):
    # First, because a child's peak memory starts from its parent's.
    for model in models:
        cost = command("parse", "The quick brown fox jumps over the lazy dog.", "--model", model)
        print(f"{model}, from a cold start: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB")

    import semgraft
    from semgraft.parsers import loading

    gold = semgraft.datasets.load("ewt:test")
    texts, words = [tree.text for tree in gold], sum(len(tree.nodes) for tree in gold)
    peer = spacy_parser(semgraft.datasets.load("ewt:train")[:SPACY_SENTENCES])
    best, stages = {}, {}
    for _ in range(ROUNDS):
        for name in ("spaCy", *models):
            # A new parser each round, so that nothing is remembered of these words.
            loading._shipped.cache_clear()
            parser = None if name == "spaCy" else semgraft.load(name)
            seconds = time_stages(parser) if parser else None
            started = time.process_time()
            (parser.parse if parser else peer)(texts)
            if (taken := time.process_time() - started) < best.get(name, float("inf")):
                best[name], stages[name] = taken, seconds
    print(f"spaCy: {words / best['spaCy']:,.0f} words/s")
    for name in models:
        encoder, network = stages[name]["encode"], stages[name].total()
        print(
            f"{name}: {words / best[name]:,.0f} words/s, {best['spaCy'] / best[name]:.2f} of "
            f"spaCy's; encoder {encoder / best[name]:.0%}, scorers "
            f"{(network - encoder) / best[name]:.0%}, the rest {1 - network / best[name]:.0%}"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
