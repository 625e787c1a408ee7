"""Which prediction answers which gold sentence."""

from __future__ import annotations

import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

from semgraft.graph import Graph
from semgraft.text.tokens import is_punctuation, tidy, words

Key = Callable[[Graph], Hashable]
"""What two graphs must share to be paired. A graph whose key is empty is not paired by it."""
_Item = TypeVar("_Item")
_Name = TypeVar("_Name")


class Passage(NamedTuple):
    """Gold graphs, and the system's graphs of the same text. Most hold one of each."""

    gold: Sequence[Graph]
    predicted: Sequence[Graph]


def paired(pairs: Iterable[tuple[Graph, Graph]]) -> Iterator[Passage]:
    return (Passage([gold], [predicted]) for gold, predicted in pairs)


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Name]) -> dict[_Name, list[_Item]]:
    groups: dict[_Name, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def characters(text: str) -> str:
    """A text, whatever its spaces and however its accents are stored."""
    return "".join(unicodedata.normalize("NFD", text).split())


def character_offsets(text: str) -> list[int]:
    """For each offset into a text, the offset into its `characters`."""
    if text.isascii():
        return [0, *accumulate(not character.isspace() for character in text)]
    return [0, *accumulate(len(characters(character)) for character in text)]


def plain_words(text: str) -> tuple[str, ...]:
    """A sentence, whatever its case and punctuation."""
    return tuple(word.casefold() for word in words(tidy(text)) if not is_punctuation(word))


def pair_by(keys: Sequence[Key], gold: Sequence[Graph], answers: Sequence[Graph]) -> dict[int, int]:
    """The place of each gold graph's answer. Each key pairs what those before it have left."""
    places: dict[int, int] = {}
    for key in keys:
        if len(places) in (len(gold), len(answers)):
            break
        taken, queues = set(places.values()), defaultdict[Hashable, deque[int]](deque)
        for at, answer in enumerate(answers):
            if at not in taken and (name := key(answer)):
                queues[name].append(at)
        for at, graph in enumerate(gold):
            if at not in places and (queue := queues.get(key(graph))):
                places[at] = queue.popleft()
    return places


def pair_graphs(gold: Sequence[Graph], answers: Sequence[Graph]) -> dict[int, int]:
    """By framework, id and text; then by what is left of these."""
    frameworks = {graph.origin.framework for graph in gold}
    with_text = {graph.id for graph in gold if graph.text} & {a.id for a in answers if a.text}

    def within_framework(key: Key) -> Key:
        return lambda graph: (name := key(graph)) and (graph.origin.framework, name)

    loose: list[Key] = [
        lambda graph: graph.id and (graph.id, characters(graph.text)),
        lambda graph: characters(graph.text),
        lambda graph: plain_words(graph.text) if gold[0].kind != "tree" else (),
        lambda graph: graph.id if graph.id not in with_text else "",
    ]
    keys = [*map(within_framework, loose)]
    if len(frameworks) == 1 or frameworks.isdisjoint(a.origin.framework for a in answers):
        keys += loose
    places = pair_by(keys, gold, answers)
    # Ids are often mere numbers. Against the texts, only MRP's are trusted, as mtool trusts them.
    if 2 * len(places) > len(answers) > len(places) and gold[0].kind == "graph" and all(frameworks):
        return pair_by([*keys, within_framework(lambda graph: graph.id)], gold, answers)
    return places


def passages(gold: Sequence[Graph], system: Sequence[Graph]) -> list[Passage]:
    """All gold graphs in order, with the system's, wherever it broke its sentences."""
    wanted, found = ([characters(graph.text) for graph in side] for side in (gold, system))
    if not can_regroup(gold):
        wanted = [""] * len(gold)
    places = {} if regrouped(wanted, found) else pair_graphs(gold, system)
    for at, place in places.items():
        wanted[at] = found[place] = ""
    starts = defaultdict[str, deque[int]](deque)
    for place, text in enumerate(found):
        starts[text[:1]].append(place)
    result, at = [], 0
    while at < len(gold):
        queue = starts[wanted[at][:1]] if wanted[at] else deque()
        while queue and not found[queue[0]]:
            queue.popleft()
        runs = (run for place in queue for run in _common_run(wanted, at, found, place))
        end, first, last = next(runs, (at + 1, 0, 0))
        if at in places:
            first, last = places[at], places[at] + 1
        found[first:last] = [""] * (last - first)
        result.append(Passage(gold[at:end], system[first:last]))
        at = end
    return result


def can_regroup(gold: Sequence[Graph]) -> bool:
    """Only anchors say which parts of a longer sentence belong to which gold sentence."""
    return gold[0].kind != "logical" and is_anchored(gold)


def is_anchored(graphs: Sequence[Graph]) -> bool:
    """Whether anchors name most graphs' nodes. AMR's alignments do not, nor do UCCA's leaves."""
    votes = [
        graph.origin.flavor != 2
        and graph.origin.framework not in ("amr", "ucca")
        and any(node.anchors for node in graph.nodes)
        for graph in graphs
        if graph.nodes
    ]
    return 2 * sum(votes) >= len(votes)


def regrouped(wanted: list[str], found: list[str]) -> bool:
    """Whether two lists of sentences are one text with different breaks."""
    return wanted != found and all(wanted) and all(found) and "".join(wanted) == "".join(found)


def _common_run(
    wanted: list[str], at: int, found: list[str], first: int
) -> Iterator[tuple[int, int, int]]:
    """The ends of the shortest runs of sentences from `at` and `first` that spell one text."""
    ours, theirs, end, last = wanted[at], found[first], at + 1, first + 1
    while ours != theirs:
        if theirs and ours.startswith(theirs) and last < len(found):
            ours, theirs, last = ours[len(theirs) :], found[last], last + 1
        elif ours and theirs.startswith(ours) and end < len(wanted):
            ours, theirs, end = wanted[end], theirs[len(ours) :], end + 1
        else:
            return
    yield end, first, last
