"""The stack model's text: LitBank with the treebanks' sentences, in parts that `en-ud` parses."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from semgraft import datasets
from semgraft.errors import log
from semgraft.graph import Graph
from semgraft.io.files import write_file
from semgraft.parsers.running import parse_all

PART = 100_000
"""Words, counted between spaces."""

_TREEBANKS = ("ewt", "gum", "redwoods")
_LONGEST = 70
_HELD_OUT_EVERY = 20
"""Of so many books, one is kept for dev and one for test."""
_HELD_OUT_WORDS = 15_000


class Sentences(NamedTuple):
    train: list[list[str]]
    """Shuffled parts, so the first few are a smaller corpus of the same mix."""
    dev: list[str]
    test: list[str]
    """Half from whole books that training lacks, and half from EWT's own split, as dev is."""


def choose(words: int) -> Sentences:
    """All the treebanks' training text, and as much of LitBank as makes up `words`."""
    books = defaultdict[str, list[str]](list)
    for sentence in datasets.stream("litbank"):
        books[sentence.id.partition("-")[0]].append(sentence.text)
    in_order = [books[number] for number in sorted(books, key=int)]
    dev, test = (
        _first(_mixed(text for book in in_order[at::_HELD_OUT_EVERY] for text in book))
        + _first(_mixed(_texts(f"ewt:{split}")))
        for at, split in enumerate(("dev", "test"))
    )
    held_out = {*dev, *test}
    modern = (text for name in _TREEBANKS for text in _texts(f"{name}:train"))
    train = [text for text in _mixed(modern) if text not in held_out]
    fiction = (t for at, book in enumerate(in_order) if at % _HELD_OUT_EVERY > 1 for t in book)
    unseen = [text for text in _mixed(fiction) if text not in held_out]
    train = _mixed(train + _first(unseen, words + PART - sum(map(_words, train))))
    stream = iter(train)
    return Sentences([_first(stream, PART) for _ in range(words // PART)], dev, test)


def parsed(path: Path, texts: Sequence[str]) -> Path:
    """A CoNLL-U file of those that `en-ud` takes. One that is there already is kept."""
    if not path.exists():
        log.info("parsing %s", path.name)
        trees = (tree for tree in parse_all(texts, "en-ud") if tree.nodes)
        write_file(path, "".join(tree.to("conllu") for tree in trees))
    return path


def _texts(split: str) -> Iterator[str]:
    graphs: Iterable[Graph] = datasets.stream(split)
    return (graph.text for graph in graphs)


def _mixed(texts: Iterable[str]) -> list[str]:
    distinct = [text for text in dict.fromkeys(texts) if _words(text) <= _LONGEST]
    random.Random(0).shuffle(distinct)
    return distinct


def _first(texts: Iterable[str], words: int = _HELD_OUT_WORDS) -> list[str]:
    """The fewest that have so many words."""
    taken = []
    for text in texts:
        taken.append(text)
        if (words := words - _words(text)) <= 0:
            break
    return taken


def _words(text: str) -> int:
    return len(text.split())
