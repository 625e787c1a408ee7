"""A token's attachment: the one earlier token that it relates to, and how."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semgraft.slices.bits import BITS
from semgraft.slices.relatives import CONTINUES, Slice

RELATIONS = ("parent", "child", "sibling")
"""What the earlier word is to the token."""

_RELATION_OF_SLOT = {
    slot: RELATIONS.index(kind)
    for slot, name in enumerate(BITS)
    if (kind := name.rstrip("s2")) in RELATIONS
}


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
