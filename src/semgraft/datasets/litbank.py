"""LitBank's 100 works of fiction from Project Gutenberg (Bamman et al. 2019), as sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

from semgraft.datasets.download import open_pinned, pinned_under
from semgraft.graph import Graph
from semgraft.text.boundaries import ends_sentence
from semgraft.text.folding import fold

SPLITS = ("",)

_BACK_MATTER = re.compile(r"Transcriber's Notes|Appendix: Production notes|.*Project Gutenberg")
_EDITORS_NOTE = re.compile(r"\[_?(Illustration|Picture|Footnote|Transcriber|Note)[^\]]*\]?")
_ITALICS = re.compile(r"(?<![\w])_(?=[^\s_])|(?<=[^\s_])_(?!\w)")
_STOP = re.compile(r"""[.?!]["')\]]*$""")
_OPENING = re.compile(r"""["'(\[]*[A-Z]""")


def read_split(corpus: str = "litbank", split: str = "") -> Iterator[Graph]:
    """A sentence's category is its book, and its id starts with Gutenberg's number for that."""
    for name in pinned_under("litbank"):
        number, _, book = Path(name).stem.partition("_")
        lines = (line for _, line in open_pinned(name))
        for place, text in enumerate(sentences(lines), 1):
            yield Graph(text, id=f"{number}-{place}", kind="text", category=book)


def sentences(lines: Iterator[str]) -> Iterator[str]:
    """Without the transcribers' notes, the captions, and the underscores that mark italics."""
    for _, own in groupby(lines, lambda line: bool(line.strip())):
        paragraph = " ".join(own).strip()
        if _BACK_MATTER.match(paragraph):
            return
        chunks = _ITALICS.sub("", _EDITORS_NOTE.sub("", paragraph)).split()
        stops = (at for at in range(1, len(chunks)) if not chunks[at - 1][-1].isalnum())
        starts = [at for at in stops if _ends(chunks[at - 1], chunks[at])]
        for start, end in pairwise([0, *starts, len(chunks)]):
            if any(map(str.isalpha, text := " ".join(chunks[start:end]))):
                yield text


def _ends(left: str, right: str) -> bool:
    if not _STOP.search(left := fold(left, english=True).text):
        return False
    right = fold(right, english=True).text
    return bool(_OPENING.match(right)) and ends_sentence(left, right) is not False
