"""Batches for inference. Nothing here needs torch."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def by_length(
    lengths: Sequence[float], budget: float, most: float = math.inf, padding: float = math.inf
) -> Iterator[list[int]]:
    """The indices of each batch of like length, shortest first.

    Once padded, a batch has at most `budget` places, `most` items and `padding` empty places.
    An item past the budget is a batch of its own.
    """
    batch: list[int] = []
    filled = 0.0
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        places = (len(batch) + 1) * max(1, lengths[at])
        too_large = places > budget or len(batch) >= most
        if batch and (too_large or places - filled - lengths[at] > padding):
            yield batch
            batch, filled = [], 0
        batch.append(at)
        filled += lengths[at]
    if batch:
        yield batch


def in_batches(
    items: Sequence[Item],
    run: Callable[[list[Item]], Iterable[Result]],
    size: Callable[[Item], float],
    budget: float = math.inf,
    most: float = math.inf,
    padding: float = math.inf,
) -> list[Result]:
    """`run` on each batch of `by_length`. The results are in the order of the items."""
    results: dict[int, Result] = {}
    for batch in by_length([*map(size, items)], budget, most, padding):
        results.update(zip(batch, run([items[at] for at in batch]), strict=True))
    return [results[at] for at in range(len(items))]


def in_chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: [*islice(remaining, size)], [])


def in_groups(
    items: Iterable[Item], size: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """Runs of items whose sizes add up to `limit` at most. A larger item is a run of its own."""
    group: list[Item] = []
    total = 0
    for item in items:
        if group and total + size(item) > limit:
            yield group
            group, total = [], 0
        group.append(item)
        total += size(item)
    if group:
        yield group
