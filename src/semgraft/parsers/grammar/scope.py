"""Which of two operators on one phrase takes the other."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Operator(NamedTuple):
    position: int
    label: str
    joins: bool
    """It brings a second phrase, as a conjunction does."""


def pair_keys(first: Operator, second: Operator, head: int) -> tuple[str, str]:
    """Two operators in the order of the text: by their labels, and by their kinds alone."""
    sides = " ".join("left" if each.position < head else "right" for each in (first, second))
    kinds = " ".join("joining" if each.joins else "plain" for each in (first, second))
    return f"{sides}: {first.label} {second.label}", f"{sides}, {kinds}"


def is_outer(one: Operator, other: Operator, head: int, seen: Mapping[str, bool]) -> bool:
    """As in training; or else a conjunction is outermost, and then what is further out."""
    first, second = sorted((one, other))
    unseen = first.joins if first.joins != second.joins else first.position < head
    by_label, by_kind = pair_keys(first, second, head)
    return seen.get(by_label, seen.get(by_kind, unseen)) == (one == first)
