"""Natural Stories (Futrell et al. 2018): ten stories, with reading times and trees."""

from __future__ import annotations

from collections.abc import Iterator

from semgraft import formats
from semgraft.datasets.download import open_pinned
from semgraft.graph import Graph, Node

SPLITS = ("",)

Place = tuple[str, str]
"""A story's number, and a word's number in it."""


def read_split(corpus: str = "naturalstories", split: str = "") -> Iterator[Graph]:
    """The trees."""
    return formats.read(open_pinned("naturalstories/stories-aligned.conllx"), "conllu")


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
    return [line.split("\t") for _, line in open_pinned(f"naturalstories/{name}")]
