"""All that an AM model knows besides its weights, and how that is read off the training trees."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from math import log

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from semgraft.algebra import Constant, Operation, Step, Tree, Type
from semgraft.algebra.trees import IGNORE, ROOT
from semgraft.graph import Node
from semgraft.graph.crossing import has_crossing
from semgraft.parsers.am.treebank import Treebank
from semgraft.parsers.logical.lexicon import Tagger, learn_tagger
from semgraft.text.lemmas import shared_start
from semgraft.text.tokens import is_punctuation

FORMAT_VERSION = 1

_NEARLY_ALL = 0.9
_LEAST_USES = 5
_LEAST_FORMS = 3
_LEAST_CROSSING = 0.05
_ROWS_FOR_SIDES = 8000
_NO_HOST = 5.0
"""The cost, in nats, of a function word with no content word on its side."""
_CLEARLY = 0.2

Row = tuple[list[str], Tree]


class Tables(Struct, frozen=True, dict=True):
    format_version: int
    tagger: Tagger
    constants: list[Constant]
    """Without their lemmas, sorted by type. The tagger's class 0 is for no constant."""
    operations: list[Operation]
    """Each `APP` and `MOD`. The scorer's classes 0 and 1 are `IGNORE` and `ROOT`."""
    lemmas: list[str]
    affixes: list[str]
    sides: dict[str, int]
    """For each function word: 1 if it belongs to the next content word, or else -1."""
    roles: dict[str, Operation]
    """The function words that mark a role."""
    markers: dict[str, list[int]]
    """The function words that have constants, with their classes."""
    adjuncts: list[str]
    """Lemmas that only modify, and take nothing. Function words reach across them."""
    crossing: float = 0.0
    """The share of training trees in which arcs cross."""

    @property
    def crosses(self) -> bool:
        """Whether crossing is part of the language, and not the work of a few bad rows."""
        return self.crossing >= _LEAST_CROSSING

    @cached_property
    def types(self) -> list[Type]:
        return sorted({constant.type for constant in self.constants})

    @cached_property
    def constant_numbers(self) -> dict[Constant | None, int]:
        return {constant: number for number, constant in enumerate([None, *self.constants])}

    @cached_property
    def operation_numbers(self) -> dict[Operation, int]:
        return {each: number for number, each in enumerate([IGNORE, ROOT, *self.operations])}

    def parts(self) -> NDArray[np.float32]:
        """`[classes, parts]`: how often each constant has each part."""
        own = [Counter[Hashable](["nothing"]), *(Counter(_parts(each)) for each in self.constants)]
        names = [*dict.fromkeys(name for counts in own for name in counts)]
        return np.array([[counts[name] for name in names] for counts in own], np.float32)


def _parts(constant: Constant) -> Iterator[Hashable]:
    """Its nodes' properties, its edges, the edges whose source is named otherwise, and its
    requests. So a relative clause's verb has the parts of a main verb, and two more."""
    names = {node: name for name, node in constant.sources}
    shown = ["open" if node.id in names else (node.id == 0, node.label) for node in constant.nodes]
    yield "root", shown[constant.root]
    for node in constant.nodes:
        yield from ((shown[node.id], pair) for pair in node.properties)
    for edge in constant.edges:
        part = shown[edge.source], edge.label, edge.attributes, shown[edge.target]
        yield part
        if names.get(edge.target, edge.label) != edge.label:
            yield part, names[edge.target]
    yield from (entry for entry in constant.type.below if entry[1])


@lru_cache(maxsize=1 << 12)
def _anonymous(constant: Constant) -> Constant:
    """A one-word row names its variables, which says nothing about the word."""
    nodes = (
        Node(node.id, node.label, (), tuple(p for p in node.properties if p[0] != "variable"))
        if node.label or not node.get("variable") or not node.id
        else Node(node.id)
        for node in constant.nodes
    )
    return replace(constant, nodes=tuple(nodes))


def without_lemmas(tree: Tree) -> Tree:
    return tuple(Step(own and _anonymous(own.said(None)), how, head) for own, how, head in tree)


@lru_cache(maxsize=1 << 14)
def affix(word: str, lemma: str) -> str:
    """What the word adds to its lemma, or its end if the two are not alike."""
    before, found, after = word.partition(lemma := lemma.casefold())
    if found:
        return f"{before}-{after[-2:]}"
    return f"-{word[-2:]}" if shared_start(word, lemma) < len(word) else "-"


def learn_tables(bank: Treebank, trees: list[Tree]) -> Tables:
    """`trees` are the bank's, without their lemmas."""
    rows = [(gold.words, tree) for gold, tree in zip(bank.golds, trees, strict=True)]
    uses = Counter(
        (word, step.constant, step.operation)
        for words, tree in rows
        for word, step in zip(words, tree, strict=True)
    )
    constants = sorted(dict.fromkeys(c for _, c, _ in uses if c), key=lambda c: c.type)
    markers: dict[str, list[int]] = {}
    for word, constant in dict.fromkeys(use[:2] for use in uses):
        if constant and not constant.has_lemma:
            markers.setdefault(word, []).append(1 + constants.index(constant))
    tagger = learn_tagger(bank.golds, bank.stand_ins)
    forms = [(word, each.label) for word, own in tagger.lexicon.readings.items() for each in own]
    affixes = Counter(affix(*form) for form in forms)
    sample = rows[:: 1 + len(rows) // _ROWS_FOR_SIDES]
    sides = learn_sides(sample)
    usual = max((1, -1), key=[*sides.values()].count)
    functions = sorted({*tagger.lexicon.function_words, *markers})
    return Tables(
        FORMAT_VERSION,
        tagger,
        constants,
        sorted({operation for *_, operation in uses if operation.source}),
        sorted({lemma for _, lemma in forms}),
        sorted(name for name, count in affixes.items() if count >= _LEAST_FORMS),
        {word: sides.get(word, usual) for word in functions},
        learn_roles(sample, sides),
        markers,
        _adjuncts(bank, trees),
        sum(has_crossing(_arcs(tree)) for _, tree in sample) / len(sample),
    )


def _arcs(tree: Tree) -> list[tuple[int, int]]:
    """The root's arc comes from the margin."""
    return [(at, -1 if head is None else head) for at, (own, _, head) in enumerate(tree) if own]


def _adjuncts(bank: Treebank, trees: list[Tree]) -> list[str]:
    uses, bare = Counter[str](), Counter[str]()
    for gold, tree in zip(bank.golds, trees, strict=True):
        heads = {step.head for step in tree}
        for at, node in gold.nodes.items():
            uses[node.label or ""] += 1
            alone = tree[at].operation.kind == "MOD" and at not in heads and is_content(tree[at])
            bare[node.label or ""] += alone and node.get("sort") != "event"
    return sorted(x for x in bare if bare[x] >= max(_LEAST_USES, _NEARLY_ALL * uses[x]))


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
        doubt = (n * log(places[place] / n) for n in (count, places[place] - count) if n)
        costs[word] = costs.get(word, 0) + (_NO_HOST * count if place is None else sum(doubt))
    return costs
