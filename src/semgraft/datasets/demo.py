"""The `demo` corpus: a small fragment of English from a seeded generator. It needs no network.

In `train` and `dev`, only direct objects are modified, nothing nests more than twice, and only
subjects and direct objects of the nearest clause are questioned or relativised. Each category of
`gen` lifts one of these limits.
"""

from __future__ import annotations

import random
from collections.abc import Iterator

from msgspec.structs import replace

from semgraft.datasets.fragment import Limits, generate
from semgraft.graph import Graph

SPLITS = ("train", "dev", "gen")

_TRAIN_SIZE, _DEV_SIZE, _CATEGORY_SIZE = 4000, 300, 50
_SEEN = Limits()
_PLAIN = replace(_SEEN, modify=0.0, embed=0.0, ask=0.0)
_HELD_OUT = {
    "deep_complements": replace(_PLAIN, embed=0.9, depth=5, require="depth"),
    "deep_modifiers": replace(_PLAIN, modify=0.9, depth=5, require="depth"),
    "long_question": replace(_PLAIN, ask=1.0, embed=0.9, long_gaps=True, require="long gap"),
    "modified_recipient": replace(_SEEN, modified=("recipient",), require="modified"),
    "modified_subject": replace(_SEEN, modified=("subject",), require="modified"),
    "recipient_gap": replace(_SEEN, ask=0.3, gaps=("recipient",), require="gap"),
}


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    if split == "gen":
        for category, limits in _HELD_OUT.items():
            yield from _distinct(limits, category, _CATEGORY_SIZE)
        return
    # Both come from one stream of distinct sentences, so they do not overlap.
    start, end = (0, _DEV_SIZE) if split == "dev" else (_DEV_SIZE, _DEV_SIZE + _TRAIN_SIZE)
    yield from _distinct(_SEEN, "in_distribution", end)[start:]


def _distinct(limits: Limits, category: str, count: int) -> list[Graph]:
    rng = random.Random(category)
    graphs: dict[str, Graph] = {}
    while len(graphs) < count:
        graph = generate(rng, limits)
        graphs.setdefault(graph.text, replace(graph, id=str(len(graphs) + 1), category=category))
    return list(graphs.values())
