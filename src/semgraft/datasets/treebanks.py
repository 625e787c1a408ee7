"""Universal Dependencies treebanks: English EWT and GUM, and Latin CIRCSE."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from semgraft import formats
from semgraft.datasets.download import open_pinned, pinned
from semgraft.graph import Graph

SPLITS = {**dict.fromkeys(("ewt", "circse"), ("train", "dev", "test")), "gum": ("train",)}

_FILES = {
    "ewt": "ud/UD_English-EWT/en_ewt-ud-{}.conllu",
    "circse": "ud/UD_Latin-CIRCSE/la_circse-ud-{}.conllu",
}


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    """`gum` has the six genres whose texts are under CC BY or CC BY-SA. They are its categories."""
    if corpus != "gum":
        return _trees(_FILES[corpus].format(split))
    documents = (name for name in pinned() if name.startswith("ud/GUM/"))
    return (replace(t, category=name.split("_")[1]) for name in documents for t in _trees(name))


def _trees(name: str) -> Iterator[Graph]:
    return formats.read(open_pinned(name), "conllu")
