"""What is known about a place in a sentence, and which weights each column shares."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array

from semgraft.parsers.synchronous.anchored.expansion import ANCHORS, ROLES, SKIP
from semgraft.parsers.synchronous.anchored.productions import Production
from semgraft.parsers.synchronous.pairs import Tokens

ALWAYS = "always"
ANCHOR = "anchor"

_STEM = 4


def word_feature(word: str) -> str:
    return f"word {word}"


def place_features(words: Tokens) -> list[dict[str, float]]:
    """The features of each place, with their values. Words further off count for less."""
    padded = ("", "", *words, "", "")
    places = []
    for at, word in enumerate(words):
        second_last, last, _, following, second_next = padded[at : at + 5]
        features = {
            ALWAYS: 1.0,
            word_feature(word): 1.0,
            f"stem {word[:_STEM]}": 1.0,
            f"last {last}": 0.5,
            f"next {following}": 0.5,
            f"with last {last} {word}": 0.5,
            f"with next {word} {following}": 0.5,
            f"second last {second_last}": 0.3,
            f"second next {second_next}": 0.3,
        }
        features |= {f"earlier {other}": 0.2 for other in words[:at]}
        features |= {f"later {other}": 0.2 for other in words[at + 1 :]}
        places.append(features | {f"anywhere {other}": 0.15 for other in words})
    return places


def shared_weights(productions: Sequence[Production]) -> tuple[csr_array, dict[Hashable, int]]:
    """`[columns, traits]`: a column's weights are the sum of those of its traits."""
    traits: dict[Hashable, int] = defaultdict(lambda: len(traits))
    rows: list[list[Hashable]] = []
    for production in productions:
        for role in ROLES:
            own: list[Hashable] = [(role, production.slots), (role, production)]
            if role in ANCHORS:
                own += [ANCHOR, (ANCHOR, production.symbol)]
                if not production.template:
                    own.append(("copy", role))
            if role != SKIP:
                own.append(("use", production.symbol))
            rows.append(own)
    rows.append(["margin"])
    cells = [(column, traits[trait]) for column, row in enumerate(rows) for trait in row]
    return csr_array((np.ones(len(cells), np.float32), np.transpose(cells))), dict(traits)
