"""The grammar against DEAR on one thread: python -m benchmarks.grammar_speed"""

import tempfile
from functools import partial
from pathlib import Path

import semgraft
from benchmarks.harness import command, timed
from semgraft import datasets

SHAPES = {
    "modifiers": lambda n: "Emma saw a cake" + " on a table" * ((n - 4) // 3),
    "complements": lambda n: "Emma said that " * ((n - 3) // 3) + "a cat slept",
    "centre embedding": lambda n: (
        "Emma saw a cat" + " that a dog" * (n // 4 - 1) + " liked" * (n // 4 - 1)
    ),
    "long question": lambda n: (
        "What did Emma say that " + "Liam said that " * ((n - 7) // 3) + "Zoe ate"
    ),
    "one stray word": lambda n: "Emma said that " * ((n - 4) // 3) + "a cat quickly slept",
}


def against_dear(folder):
    from semgraft.nn.devices import use_device

    use_device("cpu", 1)
    train, texts = datasets.load("slog:train"), [g.text for g in datasets.load("slog:gen")]
    learning, parsing = {}, {}
    for kind in ("grammar", "dear"):
        learning[kind], parser = timed(partial(semgraft.train, kind, train, out=folder / kind))
        parsing[kind] = timed(partial(parser.parse, texts))[0]
        print(
            f"{kind}: learns in {learning[kind]:.1f} s, parses {len(texts) / parsing[kind]:.0f}/s"
        )
    for name, times in (("learning", learning), ("parsing", parsing)):
        print(f"{name}: the grammar is {times['dear'] / times['grammar']:.1f} times as fast")


def against_length(folder):
    lengths = (50, 150, 300, 600)
    print("milliseconds at", *lengths, "tokens")
    for name, shape in SHAPES.items():
        semgraft.parse(shape(12), "slog")
        times = (timed(partial(semgraft.parse, shape(length), "slog"))[0] for length in lengths)
        print(f"{name}:", *(f"{1000 * seconds:.1f}" for seconds in times))
    (folder / "long.txt").write_text("\n".join(shape(600) for shape in SHAPES.values()))
    for name, arguments in {
        "one sentence": ("parse", "--model", "slog", "What did Emma say that the cat found?"),
        "the longest sentences": ("parse", "--model", "slog", "--file", folder / "long.txt"),
        "training": ("train", "grammar", "--train", "slog:train", "--out", folder / "whole"),
        "evaluating": ("evaluate", "slog:gen"),
    }.items():
        seconds, megabytes = command(*arguments)
        print(f"the command for {name}: {seconds:.2f} s, peak {megabytes:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        # First, because a child's peak memory starts from its parent's.
        against_length(Path(temporary))
        against_dear(Path(temporary))
