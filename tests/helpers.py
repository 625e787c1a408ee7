"""Corpora that several test files build."""

import random
import re

from semgraft.datasets.demo import Limits, generate
from semgraft.formats.logical import cogs

FREE = Limits(
    modify=0.4,
    modified=("subject", "object", "recipient", "oblique"),
    embed=0.3,
    ask=0.3,
    depth=6,
    gaps=("subject", "object", "recipient", "oblique"),
    long_gaps=True,
)


def free_graph(seed):
    """A sentence that recombines the demo's constructions with no limit on place."""
    return generate(random.Random(seed), FREE)


def reread(graph):
    """The graph as it comes from a COGS file."""
    return cogs.read_form(graph.to("cogs"), graph.text)


def read_rows(text):
    return [cogs.read_form(*row.split(" | ")[::-1]) for row in text.strip().splitlines()]


def mirrored(graph):
    words = graph.text.split()
    form = re.sub(r"x _ (\d+)", lambda m: f"x _ {len(words) - 1 - int(m[1])}", graph.to("cogs"))
    return cogs.read_form(form, " ".join(reversed(words)))


def respelled(graph):
    """Every word and label in other letters, `?` and `.` too."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    other = "qwertyuiopasdfghjklzxcvbnm"
    cipher = str.maketrans(letters + letters.upper(), other + other.upper())

    def spell(word):
        return {"?": "ka", ".": "ne"}.get(word) or word.translate(cipher)

    form = [s if s in ("x", ".", "AND", "LAMBDA") else spell(s) for s in graph.to("cogs").split()]
    return cogs.read_form(" ".join(form), " ".join(map(spell, graph.text.split())))


def write_rows(path, graphs, notation="cogs"):
    rows = (f"{g.text}\t{g.to(notation)}\t{g.get('category', 'all')}\n" for g in graphs)
    path.write_text("".join(rows), encoding="utf-8")
    return path
