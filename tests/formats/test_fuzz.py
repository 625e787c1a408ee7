"""Seeded damage to whole files. The only failure allowed is our own error."""

import random
import re
from contextlib import suppress

import pytest

import semgraft
from semgraft import InputError, datasets, formats
from semgraft.experiments.sweep.grid import read_grid
from semgraft.formats import term
from tests.parsers.neural.support import corpus, eds, tree

TRIES = 400
ODD = [
    *"\t\n\r\0\"'(){}[]:,#=~/\\-_.",
    "",
    "0",
    "-1",
    "9" * 30,
    "1e999",
    "null",
    "é",
    "²",
    "\udc81",
]
GRID = """train = "demo:train"
evaluate = ["demo:dev", "demo:gen"]
seed = [0, 1]
[[run]]
kind = "dear"
limit = 5
set.samples = [5, 15]
"""


def mangled(text, rng):
    parts = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(parts))
        parts[at : at + rng.choice([0, 1, 1, 1, 5])] = [rng.choice(rng.choice([ODD, parts]))]
    return "".join(parts).encode("utf-8", "surrogateescape")


@pytest.mark.parametrize(
    "name", [n for n in formats.FORMATS if n not in ("mrs", "dmrs", "dot", "tikz")]
)
def test_a_mangled_file_is_read_written_and_scored_or_refused(name, tmp_path):
    rng, read, file = random.Random(0), 0, tmp_path / "file"
    gold = datasets.load("demo:dev")[:3]
    if name in ("term", "string"):
        gold = [term.read_form("answer(town(new wales, _))", "the town of new wales")] * 2
    elif formats.notation(name).kind != "logical":
        gold = corpus(tree if name in ("conllu", "sdp") else eds, 2, 0)
    text = "".join(map(formats.notation(name).write_record, gold))
    for _ in range(TRIES):
        file.write_bytes(mangled(text, rng))
        with suppress(InputError):
            semgraft.score(gold, file)
        with suppress(InputError):
            graphs = datasets.load(file)
            read += 1
            for graph in graphs:
                graph.svg()
                with suppress(InputError):
                    formats.notation(rng.choice([*formats.FORMATS])).write_record(graph).encode()
            semgraft.score(graphs, graphs)
    assert 0 < read < TRIES


def test_a_mangled_grid_is_read_or_refused(tmp_path):
    rng, read = random.Random(0), 0
    for _ in range(200):
        (tmp_path / "grid.toml").write_bytes(mangled(GRID, rng))
        with suppress(InputError):
            read += bool(read_grid(tmp_path / "grid.toml"))
    assert 0 < read < 200


@pytest.mark.parametrize(
    "save",
    [
        lambda text: f"```toml\n{text}```".encode(),
        lambda text: text.replace(" = ", "\u00a0= ").replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_a_pasted_grid_reads_like_the_clean_one(tmp_path, save):
    (tmp_path / "clean").write_text(GRID)
    (tmp_path / "pasted").write_bytes(save(GRID))
    assert read_grid(tmp_path / "pasted") == read_grid(tmp_path / "clean")
