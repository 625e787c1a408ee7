"""BLiMP (Warstadt et al. 2020): 67 suites of 1,000 minimal pairs."""

from __future__ import annotations

import json
from collections.abc import Iterator

from semgraft.datasets import suites
from semgraft.datasets.download import locate
from semgraft.graph import Graph
from semgraft.io.text import open_text

SPLITS = ("", *suites.published("blimp"))


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    """As plain text: each pair's good sentence, then its bad one."""
    for suite, file in suites.chosen(corpus, split).items():
        for _, line in open_text(locate(file), "utf-8"):
            pair = json.loads(line)
            for side in ("good", "bad"):
                name = f"{suite}-{pair['pairID']}-{side}"
                yield Graph(pair[f"sentence_{side}"], id=name, kind="text", category=suite)
