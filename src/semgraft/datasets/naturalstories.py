"""Natural Stories (Futrell et al. 2018): ten stories, with reading times and trees."""

from __future__ import annotations

from collections.abc import Iterator

from semgraft import formats
from semgraft.datasets.download import Published, locate
from semgraft.graph import Graph, Node
from semgraft.io.text import Source, open_text

SPLITS = ("",)

_UPSTREAM = "languageMIT/naturalstories/4700daad696e942f5aba23c957a7423d0de66612"
_FILES = {
    "processed_wordinfo.tsv": (
        "naturalstories_RTS",
        "047d2a0b84eff99d90535d1517f7fa7d466b81fbd60e990f2f08caac04d8aa56",
    ),
    "stories-aligned.conllx": (
        "parses/ud",
        "21e8bfa0fec0484f7fb66aa8220ef1817225cbfebe9ac11334ce916db1d12f41",
    ),
    "freqs-1.tsv": ("freqs", "dfe87aa455e43226eb7f79faa6e5d9926446c3d8346014dd75837f39c3f19add"),
}

Place = tuple[str, str]
"""A story's number, and a word's number in it."""


def read_split(corpus: str = "naturalstories", split: str = "") -> Iterator[Graph]:
    """The trees."""
    return formats.read(_open("stories-aligned.conllx"), "conllu")


def place_of(node: Node) -> Place | None:
    """The word that a tree's node is part of, by its `TokenId=story.word.part`."""
    for note in str(node.get("misc", "")).split("|"):
        if note.startswith("TokenId=") and "." in note:
            story, word, *_ = note.removeprefix("TokenId=").split(".")
            return story, word
    return None


def words() -> list[dict[str, object]]:
    """Each word, with its mean self-paced reading time and its count in Google Books."""
    trees = enumerate(read_split(), 1)
    sentences = {place_of(node): number for number, tree in trees for node in tree.nodes}
    counts: dict[Place, int] = {}
    for name, _, _, count, _ in _rows("freqs-1.tsv"):
        story, position, part = name.split(".")
        # `word` is `whole` without its punctuation, and is absent for the likes of "Mr.".
        if part == "word" or (part == "whole" and (story, position) not in counts):
            counts[story, position] = int(count)
    _, *rows = _rows("processed_wordinfo.tsv")
    rows.sort(key=lambda row: (int(row[2]), int(row[1])))
    return [
        {
            "story": story,
            "sentence": sentences[story, position],
            "position": position,
            "word": word,
            "time": float(time),
            "frequency": counts[story, position],
        }
        for word, position, story, _, time, *_ in rows
    ]


def _rows(name: str) -> list[list[str]]:
    return [line.split("\t") for _, line in _open(name)]


def _open(name: str) -> Source:
    folder, checksum = _FILES[name]
    file = Published(f"naturalstories/{name}", f"{_UPSTREAM}/{folder}/{name}", checksum)
    return open_text(locate(file), "utf-8")
