"""Universal Dependencies treebanks: English EWT and GUM, and Latin CIRCSE."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from semgraft import formats
from semgraft.datasets.download import Published, locate
from semgraft.errors import unknown_name
from semgraft.graph import Graph
from semgraft.io.text import open_text

SPLITS = ("train", "dev", "test")

_TREEBANKS = {
    "ewt": ("UD_English-EWT", "15d613d8447b3478787d4c278730a1e48a945efb", "en_ewt"),
    "circse": ("UD_Latin-CIRCSE", "285bb71c9071df7a416e29b8292bfaa32f62de2a", "la_circse"),
}
_GUM = "amir-zeldes/gum/72ce5ac14978a324c2fd18d49484e65292cbe316/dep"
_SHA256 = {
    "ewt:train": "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
    "ewt:dev": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    "ewt:test": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
    "circse:train": "81ea247fbf7121844e487ec50600dcb20d2168f329f77f9c23ac970c61d23639",
    "circse:dev": "dd4898786f07c10aa5d4f517ec8f9325e42337b95011672eaf337ff66b9b45d8",
    "circse:test": "98b1ea612e20c5ff74c3c1aee44863833d6d378a055c0a53d5183f17a455629a",
}


def published(corpus: str, split: str) -> Published:
    repository, commit, prefix = _TREEBANKS[corpus]
    name = f"{prefix}-ud-{split}.conllu"
    upstream = f"UniversalDependencies/{repository}/{commit}/{name}"
    return Published(f"ud/{repository}/{name}", upstream, _SHA256[f"{corpus}:{split}"])


def gum_documents() -> list[Published]:
    """Those of the six genres whose texts are under CC BY or CC BY-SA."""
    listed = map(str.split, Path(__file__).with_suffix(".sha256").read_text("utf-8").splitlines())
    return [Published(f"ud/GUM/{name}", f"{_GUM}/{name}", known) for known, name in listed]


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    """In `gum`, a tree's category is its genre."""
    if corpus != "gum":
        return _trees(published(corpus, split))
    if split != "train":
        raise unknown_name("split", f"gum:{split}", ["gum:train"])
    genres = ((file, file.local.split("_")[1]) for file in gum_documents())
    return (replace(tree, category=genre) for file, genre in genres for tree in _trees(file))


def _trees(file: Published) -> Iterator[Graph]:
    return formats.read(open_text(locate(file), "utf-8"), "conllu")
