"""Sampling and realising: python -m benchmarks.grammar_backwards [--transformer ROWS EPOCHS]

With `--transformer`, it also trains on that many rows of SLOG, with and without as many samples.
"""

import sys
import tempfile
from itertools import islice

import semgraft
from semgraft import datasets
from semgraft.datasets.languages.plans import PRESETS
from semgraft.parsers.grammar import GrammarParser, Settings, learn_grammar
from semgraft.parsers.grammar.generation.terms import form_of
from semgraft.parsers.grammar.generation.writer import Sampler


def learn(train):
    return GrammarParser(learn_grammar(train, Settings())[0], Settings())


def parse_back(parser, sentences, graphs):
    parsed = parser.parse(sentences)
    return (
        100
        * sum(form_of(a) == form_of(b) for a, b in zip(parsed, graphs, strict=True))
        / len(graphs)
    )


def round_trips(name, parser, train, test):
    drawn = list(islice(filter(None, Sampler(parser, 0).draws()), 200))
    sampled = [graph.text for graph in semgraft.sample(parser, 1000)]
    new = len(set(sampled) - {graph.text for graph in train})
    print(
        f"{name}: {parse_back(parser, [g.text for g in drawn], drawn):.1f}% of draws parse back, "
        f"{new} of {len(sampled)} samples are new, "
        f"{parse_back(parser, list(semgraft.realise(test, parser)), test):.1f}% realised right",
        flush=True,
    )


def augmented(rows, epochs):
    """The grammar sees only the rows that the Transformer sees. Both runs take as many steps."""
    train = datasets.sample(datasets.load("slog:train"), rows, 0)
    tests = {
        split: datasets.sample(datasets.load(f"slog:{split}"), size, 0)
        for split, size in (("dev", 200), ("gen", 510))
    }
    more = train + list(semgraft.sample(learn(train), len(train)))
    for name, data, passes in (("alone", train, 2 * epochs), ("with samples", more, epochs)):
        with tempfile.TemporaryDirectory() as out:
            settings = {"epochs": passes, "batch_size": 32, "threads": 1}
            parser = semgraft.train("transformer", data, out=out, **settings)
        found = {split: semgraft.evaluate(parser, graphs) for split, graphs in tests.items()}
        print(name, {split: round(scores.accuracy, 1) for split, scores in found.items()})
        print({c: round(s.accuracy) for c, s in found["gen"].categories.items()}, flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--transformer"]:
        augmented(*map(int, sys.argv[2:]))
    else:
        slog = datasets.load("slog:train"), datasets.sample(datasets.load("slog:gen"), 500, 0)
        round_trips("SLOG", semgraft.load("slog"), *slog)
        for name in PRESETS:
            splits = semgraft.language(name, settings={"category_rows": 20})
            round_trips(name, learn(splits["train"]), splits["train"], splits["gen"])
