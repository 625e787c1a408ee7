"""LitBank's 100 works of fiction from Project Gutenberg (Bamman et al. 2019), as sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

from semgraft.datasets.download import Published, locate
from semgraft.graph import Graph
from semgraft.io.text import open_text
from semgraft.text.boundaries import ends_sentence
from semgraft.text.folding import fold

SPLITS = ("",)

_UPSTREAM = "dbamman/litbank/3e50db0ffc033d7ccbb94f4d88f6b99210328ed8/original"
_BACK_MATTER = re.compile(r"Transcriber's Notes|Appendix: Production notes|.*Project Gutenberg")
_EDITORS_NOTE = re.compile(r"\[_?(Illustration|Picture|Footnote|Transcriber|Note)[^\]]*\]?")
_ITALICS = re.compile(r"(?<![\w])_(?=[^\s_])|(?<=[^\s_])_(?!\w)")
_STOP = re.compile(r"""[.?!]["')\]]*$""")
_OPENING = re.compile(r"""["'(\[]*[A-Z]""")


def published() -> list[Published]:
    listed = map(str.split, Path(__file__).with_suffix(".sha256").read_text("utf-8").splitlines())
    return [Published(f"litbank/{name}", f"{_UPSTREAM}/{name}", known) for known, name in listed]


def read_split(corpus: str = "litbank", split: str = "") -> Iterator[Graph]:
    """A sentence's category is its book, and its id starts with Gutenberg's number for that."""
    for file in published():
        number, _, book = Path(file.local).stem.partition("_")
        lines = (line for _, line in open_text(locate(file), "utf-8"))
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
