"""Which content word each function word belongs to, and which role it marks there."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from math import log

from semgraft.algebra import Operation, Step, Tree
from semgraft.text.tokens import is_punctuation

_NO_HOST = 5.0
"""The cost, in nats, of a function word with no content word on its side."""
_CLEARLY = 0.2
_NEARLY_ALL = 0.9

Row = tuple[list[str], Tree]


def is_content(step: Step) -> bool:
    return step.constant is not None and step.constant.has_lemma


def learn_sides(rows: Sequence[Row]) -> dict[str, int]:
    """1 for a function word that goes with the next content word, and -1 for the one before.

    It is the side whose word's place in the tree best tells whether the function word is there.
    Where neither does clearly better, it is the side that does better in the whole corpus.
    """
    costs = {side: _uncertainty(rows, side) for side in (1, -1)}
    usual = min(costs, key=lambda side: sum(costs[side].values()))
    return {
        word: -usual if costs[-usual][word] < _CLEARLY * cost else usual
        for word, cost in sorted(costs[usual].items())
    }


def learn_roles(rows: Sequence[Row], sides: dict[str, int]) -> dict[str, Operation]:
    """The function words whose host, if it takes no arguments, nearly always fills one source."""
    uses: dict[str, Counter[Operation]] = {}
    for words, tree in rows:
        for side in (1, -1):
            for word, host in _hosts(words, tree, side):
                step = Step() if host is None else tree[host]
                if sides[word] == side and step.constant and not step.constant.type.below:
                    uses.setdefault(word, Counter())[step.operation] += 1
    return {
        word: operation
        for word, counts in sorted(uses.items())
        for operation, count in counts.items()
        if operation.kind == "APP" and count >= _NEARLY_ALL * counts.total()
    }


def _hosts(words: list[str], tree: Tree, side: int) -> Iterator[tuple[str, int | None]]:
    """Each function word with the nearest content word on a side. A closing mark is not read."""
    host = None
    for at in range(len(words))[::-side]:
        if is_content(tree[at]):
            host = at
        elif at < len(words) - 1 or not is_punctuation(words[at]):
            yield words[at], host


def _uncertainty(rows: Sequence[Row], side: int) -> dict[str, float]:
    places, together = Counter[Hashable](), Counter[tuple[str, Hashable]]()
    for words, tree in rows:
        marked = {step.head for step in tree if step.constant and not is_content(step)}
        described = {
            at: (step.constant, step.operation, (step.head or 0) < at, at in marked)
            for at, step in enumerate(tree)
            if is_content(step)
        }
        places.update(described.values())
        hosts = dict.fromkeys(_hosts(words, tree, side))
        together.update((word, None if host is None else described[host]) for word, host in hosts)
    costs: dict[str, float] = {}
    for (word, place), count in together.items():
        shares = (n for n in (count, places[place] - count) if n)
        cost = (
            _NO_HOST * count if place is None else sum(n * log(places[place] / n) for n in shares)
        )
        costs[word] = costs.get(word, 0) + cost
    return costs
