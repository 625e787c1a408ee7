"""Parsers on the generated languages: python -m benchmarks.grammar_languages [KIND...] [options]

With `--mixed N`, the languages are N random mixtures of switches instead of the presets.
"""

import argparse
import logging
import random
import tempfile
from contextlib import suppress
from typing import get_args

import msgspec

import semgraft
from semgraft.datasets.languages import Switches
from semgraft.datasets.languages.plans import PRESETS
from semgraft.store.settings import parse_assignments

CONSTRUCTIONS = (
    *("scrambling", "passive", "coordination", "modifiers", "negation", "reflexives"),
    *("tense", "topics", "extraposition", "cross_serial"),
)
DETAILS = ("order", "case", "articles", "auxiliaries", "relatives", "glossed", "notation")
DETAILS_OF = {"coordination": "commas", "modifiers": "adjectives", "tense": "tense_marking"}


def mixture(seed):
    """Two constructions, each written in any of its ways, in a language of any kind."""
    rng = random.Random(seed)

    def values(name):
        type = next(f.type for f in msgspec.structs.fields(Switches) if f.name == name)
        type = get_args(type)[0] if hasattr(type, "__metadata__") else type
        return get_args(type) or (False, True)

    while True:
        chosen = rng.sample(CONSTRUCTIONS, 2)
        details = (*DETAILS, *filter(None, map(DETAILS_OF.get, chosen)))
        switches = {name: rng.choice(values(name)[1:]) for name in chosen}
        switches |= {name: rng.choice(values(name)) for name in details}
        with suppress(semgraft.InputError):
            Switches(**switches).check()
            return switches


def scores(kind, splits, settings):
    with tempfile.TemporaryDirectory() as out:
        parser = semgraft.train(kind, splits["train"], out=out, threads=1, **settings)
    return semgraft.evaluate(parser, splits["dev"]), semgraft.evaluate(parser, splits["gen"])


if __name__ == "__main__":
    arguments = argparse.ArgumentParser()
    arguments.add_argument("kinds", nargs="*", default=["grammar"])
    arguments.add_argument("--rows", type=int, default=1000)
    arguments.add_argument("--category-rows", type=int, default=50)
    arguments.add_argument("--mixed", type=int, default=0)
    arguments.add_argument("--first-seed", type=int, default=0)
    arguments.add_argument("--set", action="append", default=[], help="a parser's KEY=VALUE")
    given = arguments.parse_args()
    logging.disable()
    seeds = range(given.first_seed, given.first_seed + given.mixed)
    languages = [(f"mixture {seed}", mixture(seed), seed) for seed in seeds]
    languages = languages or [(name, switches, 0) for name, switches in PRESETS.items()]
    size = {"rows": given.rows, "category_rows": given.category_rows}
    for kind in given.kinds:
        categories = []
        for name, switches, seed in languages:
            splits = semgraft.language(seed=seed, settings=switches | size)
            try:
                dev, gen = scores(kind, splits, parse_assignments(given.set))
            except semgraft.InputError as error:
                print(f"{kind}, {name}: refused: {error.cause}", flush=True)
                categories += [0] * len({graph.category for graph in splits["gen"]})
                continue
            own = {category: each.accuracy for category, each in gen.categories.items()}
            low = {category: round(score) for category, score in own.items() if score < 90}
            shown = f"; below 90: {low}" * bool(low) + f" {switches}" * bool(low and given.mixed)
            print(
                f"{kind}, {name}: dev {dev.accuracy:.0f}, gen {gen.accuracy:.1f}{shown}", flush=True
            )
            categories += own.values()
        reached = sum(score >= 90 for score in categories)
        print(f"{reached} of {len(categories)} reach 90; the least is {min(categories):.0f}")
