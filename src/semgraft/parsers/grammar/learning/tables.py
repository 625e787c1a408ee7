"""Counting and sampling, for every step of learning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


def tally(counted: Iterable[tuple[Key, int]]) -> Counter[Key]:
    """The sum of each key's counts."""
    totals: dict[Key, int] = {}
    for key, count in counted:
        totals[key] = totals.get(key, 0) + count
    return Counter(totals)


def margins(pairs: Counter[tuple[Key, Item]]) -> tuple[Counter[Key], Counter[Item]]:
    """The totals of the first items, and of the second."""
    items = pairs.items()
    return tally((pair[0], n) for pair, n in items), tally((pair[1], n) for pair, n in items)


def add(table: dict[str, dict[Key, Any]], row: str, keys: Iterable[Key], count: float = 1) -> None:
    counts = table.setdefault(row, {})
    for key in keys:
        counts[key] = counts.get(key, 0) + count


def spread(items: list[Item], count: int) -> list[Item]:
    """At most `count` items, evenly from first to last."""
    count = min(count, len(items))
    return [items[at * len(items) // count] for at in range(count)]
