"""What the marginal model is taught: its inventory of codes, and each token's gold structure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from semgraft.lm.data.sentences import Sentence, present
from semgraft.lm.settings import Settings


def coded_targets(
    train: Sequence[Sentence], settings: Settings, seed: int
) -> tuple[list[int], list[Sentence]]:
    """The most frequent codes, and the sentences with each token's number among them as its code.

    A rarer code counts as the one that differs from it in fewest bits, and an attachment beyond
    the model's reach counts as none.
    """
    codes = np.concatenate([present(sentence.codes) for sentence in train])
    links = np.concatenate([present(sentence.attachments) for sentence in train])
    inventory = [code for code, _ in Counter(codes.tolist()).most_common(max(settings.codes, 1))]
    distinct, places = np.unique(codes, return_inverse=True)
    nearest = np.bitwise_count(distinct[:, None] ^ np.array(inventory)).argmin(1)
    numbers = nearest[places].astype(np.int32)
    links[links[:, 0] > settings.reach] = 0
    if settings.control == "shuffled":
        rng = np.random.default_rng([seed, 2])
        numbers = rng.permutation(numbers)
        # Attachments move only among tokens at the same position, so all stay in their sentence.
        positions = np.concatenate([np.arange(len(sentence)) for sentence in train])
        shuffled = np.lexsort((rng.random(len(positions)), positions))
        links[np.argsort(positions, kind="stable")] = links[shuffled]
    ends = np.cumsum([len(sentence) for sentence in train])[:-1]
    parts = zip(train, np.split(numbers, ends), np.split(links, ends), strict=True)
    return inventory, [Sentence(each.ids, own, attachments=linked) for each, own, linked in parts]
