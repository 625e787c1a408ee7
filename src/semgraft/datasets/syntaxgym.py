"""SyntaxGym's suites (Hu et al. 2020): items whose conditions are cut into regions."""

from __future__ import annotations

import json
from collections.abc import Iterator

from semgraft.datasets import suites
from semgraft.datasets.download import locate
from semgraft.graph import Graph
from semgraft.io.text import open_text

SPLITS = ("", *suites.published("syntaxgym"))

_PHENOMENA = {
    "agreement": ("number_",),
    "center_embedding": ("center_embed",),
    "garden_paths": ("mvrr", "npz_", "nn-nv"),
    "gross_syntactic_state": ("subordination",),
    "licensing": ("npi_", "reflexive_"),
    "long_distance_dependencies": ("fgd", "cleft"),
}


def phenomenon(suite: str) -> str:
    """Which of the paper's six circuits a published suite belongs to. Others have none."""
    circuits = (name for name, starts in _PHENOMENA.items() if suite.startswith(starts))
    return next(circuits, "") if suite in SPLITS else ""


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    """As plain text: a sentence for each condition of each item."""
    for suite, file in suites.chosen(corpus, split).items():
        content = json.loads("\n".join(line for _, line in open_text(locate(file), "utf-8")))
        for item in content["items"]:
            for condition in item["conditions"]:
                words = (w for region in condition["regions"] for w in region["content"].split())
                name = f"{suite}-{item['item_number']}-{condition['condition_name']}"
                yield Graph(" ".join(words), id=name, kind="text", category=suite)
