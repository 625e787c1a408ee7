"""Slices as the arrays that models read.

A full slice (F-SGS) has, for each slot, the mean of its edge labels and of its words' embeddings.
An attachment is the one earlier token that a token relates to, and how.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semgraft.slices.bits import BITS
from semgraft.slices.relatives import CONTINUES, SLOTS, Slice

TERM = np.dtype([("cell", "<i4"), ("item", "<i4"), ("weight", "<f4")])
"""One term of a mean. `cell` is `17 * token + slot`; `item` is a label or an earlier token."""

Terms = NDArray[Any]
RELATIONS = ("parent", "child", "sibling")
"""What the earlier word is to the token."""
_RELATION_OF_SLOT = {
    slot: RELATIONS.index(kind)
    for slot, name in enumerate(BITS)
    if (kind := name.rstrip("s2")) in RELATIONS
}


def mean_terms(slices: Sequence[Slice], labels: Mapping[str, int]) -> tuple[Terms, Terms]:
    """The terms of the labels' means and of the words' means. Most cells have none.

    A label that is not in `labels` has the number `len(labels)`.
    """
    label_terms: list[tuple[int, int, float]] = []
    word_terms: list[tuple[int, int, float]] = []
    for token, relatives in enumerate(slices):
        cells = defaultdict(list)
        for relative in relatives:
            cells[SLOTS * token + relative.slot].append(relative)
        for cell, members in cells.items():
            numbers = [labels.get(member.label or "", len(labels)) for member in members]
            label_terms += [(cell, number, 1 / len(members)) for number in numbers]
            spans = [member.tokens for member in members if member.earlier]
            word_terms += [(cell, at, 1 / len(spans) / len(span)) for span in spans for at in span]
    return np.array(label_terms, TERM), np.array(word_terms, TERM)


def full_vectors(
    slices: Sequence[Slice], labels: Sequence[str], embeddings: NDArray[np.floating[Any]]
) -> NDArray[np.float32]:
    """A sentence's F-SGS vectors, `[tokens, 17 * (len(labels) + 1 + width)]`.

    Each slot has a column for each label, one for any other label, and then the embedding.

    Args:
        slices, labels: As `slice_graph` gives them; the edge labels to tell apart.
        embeddings: Those of the sentence's own tokens, `[tokens, width]`.

    Example:
        >>> full_vectors([(), ()], ["ARG1"], np.ones((2, 3))).shape
        (2, 85)
    """
    columns = len(labels) + 1
    vectors = np.zeros((len(slices) * SLOTS, columns + embeddings.shape[1]), np.float32)
    named, words = mean_terms(slices, {label: number for number, label in enumerate(labels)})
    np.add.at(vectors, (named["cell"], named["item"]), named["weight"])
    weighted = words["weight"][:, None] * embeddings[words["item"]]
    np.add.at(vectors[:, columns:], words["cell"], weighted)
    return vectors.reshape(len(slices), SLOTS * vectors.shape[1])


def attachments(slices: Sequence[Slice]) -> NDArray[np.int32]:
    """`[tokens, 2]`: how many tokens back the relative ends, and the relation; or two zeros.

    The nearest parent or child is chosen, and failing those the nearest sibling. A token that
    only continues an anchor has no attachment.
    """
    found = np.zeros((len(slices), 2), np.int32)
    for token, relatives in enumerate(slices):
        if relatives and relatives[-1].slot != CONTINUES:
            options = [
                (RELATIONS[relation] == "sibling", token + 1 - other.earlier.bit_length(), relation)
                for other in relatives
                if other.earlier and (relation := _RELATION_OF_SLOT.get(other.slot)) is not None
            ]
            found[token] = min(options, default=(False, 0, 0))[1:]
    return found
