"""The suites of BLiMP (Warstadt et al. 2020) and of SyntaxGym (Hu et al. 2020)."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from semgraft.datasets.download import open_pinned, pinned_under
from semgraft.graph import Graph

_NOT_IN_THE_PUBLISHED_SCORE = ("fgd-embed3", "fgd-embed4", "nn-nv-rpl")
_PHENOMENA = {
    "agreement": ("number_",),
    "center_embedding": ("center_embed",),
    "garden_paths": ("mvrr", "npz_", "nn-nv"),
    "gross_syntactic_state": ("subordination",),
    "licensing": ("npi_", "reflexive_"),
    "long_distance_dependencies": ("fgd", "cleft"),
}


SPLITS = {
    corpus: ("", *(Path(file).stem for file in pinned_under(corpus)))
    for corpus in ("blimp", "syntaxgym")
}


def chosen(corpus: str, split: str) -> dict[str, str]:
    """The file of one suite or, for an empty `split`, of all that make the published score."""
    files = {Path(file).stem: file for file in pinned_under(corpus)}
    if split:
        return {split: files[split]}
    return {name: file for name, file in files.items() if name not in _NOT_IN_THE_PUBLISHED_SCORE}


def phenomenon(suite: str) -> str:
    """Which of the paper's six circuits a published suite belongs to. Others have none."""
    circuits = (name for name, starts in _PHENOMENA.items() if suite.startswith(starts))
    return next(circuits, "") if suite in SPLITS["syntaxgym"] else ""


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    """As plain text: a sentence for each side of a pair, or each condition of an item."""
    for suite, file in chosen(corpus, split).items():
        lines = [line for _, line in open_pinned(file)]
        for name, text in (_pairs if corpus == "blimp" else _conditions)(lines):
            yield Graph(text, id=f"{suite}-{name}", kind="text", category=suite)


def _pairs(lines: list[str]) -> Iterator[tuple[str, str]]:
    for pair in map(json.loads, lines):
        for side in ("good", "bad"):
            yield f"{pair['pairID']}-{side}", pair[f"sentence_{side}"]


def _conditions(lines: list[str]) -> Iterator[tuple[str, str]]:
    for item in json.loads("\n".join(lines))["items"]:
        for condition in item["conditions"]:
            words = (word for region in condition["regions"] for word in region["content"].split())
            yield f"{item['item_number']}-{condition['condition_name']}", " ".join(words)
