"""The nodes of a corpus, each with its neighbours, for the statistics that choose conventions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeVar

from semgraft.parsers.logical import Gold

ROOT = -1
TOP = ""
"""The role of a node that has no head."""

_LABEL = attrgetter("label")
_ROWS = 700
_ROWS_FOR_A_LABEL = 4

Item = TypeVar("Item")


@dataclass(eq=False, slots=True)
class Mention:
    gold: Gold
    at: int
    label: str
    sort: str
    heads: list[tuple[str, Mention | None]] = field(default_factory=list)
    arguments: list[tuple[str, Mention]] = field(default_factory=list)


def spread(items: list[Item], count: int) -> list[Item]:
    """At most `count` items, evenly from first to last."""
    count = min(count, len(items))
    return [items[at * len(items) // count] for at in range(count)]


def places_filled(mention: Mention, operators: Collection[str]) -> list[tuple[str, str]]:
    """Each role with the sort of its head. Under an operator, a word fills the operator's."""
    found, pending = [], [mention]
    for each in pending:
        for role, head in each.heads:
            if head is not None and head.label in operators:
                pending += [head] * (head not in pending)
            else:
                found.append((role, head.sort if head else ""))
    return found


def top_positions(gold: Gold) -> list[int]:
    if len(gold.graph.tops) == 1:
        return [gold.top]
    return sorted(at for at, node in gold.nodes.items() if node.id in gold.graph.tops)


def sample_mentions(golds: Sequence[Gold]) -> list[list[Mention]]:
    """By row, for rows spread over the corpus and enough more to hold each label a few times."""
    step, seen, found = max(1, len(golds) // _ROWS), Counter[str | None](), []
    enough: set[str | None] = set()
    for number, gold in enumerate(golds):
        if number % step == 0 or not enough.issuperset(map(_LABEL, gold.nodes.values())):
            labels = [*map(_LABEL, gold.nodes.values())]
            seen.update(labels)
            enough.update(label for label in labels if seen[label] >= _ROWS_FOR_A_LABEL)
            found.append(_mentions(gold))
    return found


def _mentions(gold: Gold) -> list[Mention]:
    found = {at: Mention(gold, at, n.label or "", n.get("sort")) for at, n in gold.nodes.items()}
    for top in top_positions(gold):
        found[top].heads.append((TOP, None))
    for source, target, role in gold.edges:
        found[source].arguments.append((role, found[target]))
        found[target].heads.append((role, found[source]))
    return list(found.values())
