"""Finding each node's word, for notations that give no positions. No list of words is used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice, permutations, product
from math import perm

from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.graph.crossing import Arc, count_crossings
from semgraft.text.tokens import is_punctuation, token_spans, words

_CHUNK = 5000
_MAX_TRIES = 720

Places = dict[int, int]
"""The token position of each node."""


@lru_cache(maxsize=1 << 16)
def resemblance(label: str, word: str) -> float:
    """How like a lemma a word looks: 2 if they are equal, else below 1.5."""
    label, word = label.casefold(), word.casefold()
    if label == word:
        return 2.0
    return SequenceMatcher(None, label[:40], word[:40]).ratio() + 0.4 * (label[:1] == word[:1])


def tangle(arcs: Sequence[Arc], others: Sequence[Arc] = ()) -> tuple[int, int]:
    """How often `arcs` cross each other or `others`, and how long they are in all."""
    return count_crossings(arcs, others), sum(abs(a - b) for a, b in arcs)


def untangle(
    graph: Graph,
    places: Places,
    nodes: list[int],
    choices: Iterable[tuple[int, ...]],
    misfits: Callable[[int, int], int],
) -> Places:
    """The positions for `nodes` at which the fewest are `misfits`, and then edges cross least."""
    linked = [(e.source, e.target) for e in graph.edges if {e.source, e.target} <= places.keys()]
    moving = [arc for arc in linked if arc[0] in nodes or arc[1] in nodes]
    fixed = [(places[a], places[b]) for a, b in linked if a not in nodes and b not in nodes]

    def cost(choice: Places) -> tuple[int, int, int]:
        trial = places | choice
        arcs = [(trial[a], trial[b]) for a, b in moving]
        return sum(map(misfits, nodes, choice.values())), *tangle(arcs, fixed)

    return min((dict(zip(nodes, each, strict=True)) for each in choices), key=cost, default={})


def place_mentions(sources: list[int], mentions: list[int], others: list[Arc]) -> list[int]:
    """Which mention of a repeated name each of its heads points at.

    As many mentions as possible are used, with the fewest crossings and then the shortest arcs.
    A head that shares the mention of its own head, as under control, needs no arc.
    """
    if len(mentions) ** min(len(sources), 20) > _MAX_TRIES:
        free, chosen = set(mentions), []
        for source in sources:
            chosen.append(min(free or mentions, key=lambda at: (abs(at - source), at)))
            free.discard(chosen[-1])
        return chosen

    linked = set(others)

    def cost(choice: tuple[int, ...]) -> tuple[int, tuple[int, int]]:
        arcs = list(zip(sources, choice, strict=True))
        own = [(s, at) for s, at in arcs if not any(m == at and (h, s) in linked for h, m in arcs)]
        return len(own) - 2 * len(set(choice)), tangle(own, others)

    return list(min(product(mentions, repeat=len(sources)), key=cost))


def align_records(records: Iterator[Graph | InputError]) -> Iterator[Graph | InputError]:
    """Align a stream a chunk at a time, so that rows can teach each other irregular forms."""
    while chunk := list(islice(records, _CHUNK)):
        aligned = iter(align([record for record in chunk if isinstance(record, Graph)]))
        yield from (next(aligned) if isinstance(record, Graph) else record for record in chunk)


def align(graphs: list[Graph]) -> list[Graph]:
    """Anchor nodes by spelling, and by which labels and words occur together in these graphs."""
    labels, tokens, together = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for graph in graphs:
        spelled = {word.casefold() for word in words(graph.text)}
        named = {node.label.casefold() for node in graph.nodes if node.label}
        labels.update(named - spelled)
        tokens.update(spelled - named)
        together.update(product(named - spelled, spelled - named))
    # A form of a lemma occurs only with that lemma, however many other forms the lemma has.
    affinity = {pair: count / (tokens[pair[1]] + 1) for pair, count in together.items()}
    return [_align(graph, affinity) for graph in graphs]


def _align(graph: Graph, affinity: dict[tuple[str, str], float]) -> Graph:
    spans = token_spans(graph.text)
    tokens = [graph.text[start:end].casefold() for start, end in spans]
    groups: dict[str, list[int]] = {}
    for node in graph.nodes:
        if node.label and not node.get("variable"):
            groups.setdefault(node.label.casefold(), []).append(node.id)
    candidates = _candidates(groups, tokens, affinity)
    places = {
        node: position
        for label, nodes in groups.items()
        for node, position in zip(nodes, candidates[label], strict=False)
    }
    for _ in range(2):
        for label, nodes in groups.items():
            if len(candidates[label]) > 1:
                places |= _share_out(graph, tokens, nodes, candidates[label], places)
    anchored = tuple(
        replace(node, anchors=(spans[places[node.id]],)) if node.id in places else node
        for node in graph.nodes
    )
    return replace(graph, nodes=anchored)


def _candidates(
    groups: dict[str, list[int]], tokens: list[str], affinity: dict[tuple[str, str], float]
) -> dict[str, list[int]]:
    """The positions that each label may take: its own spellings, then the likeliest others."""
    found: dict[str, list[int]] = {label: [] for label in groups}
    free = set()
    for at, token in enumerate(tokens):
        if token in found:
            found[token].append(at)
        elif not is_punctuation(token):
            free.add(at)
    offers = sorted(
        (-resemblance(label, tokens[at]) - 2 * affinity.get((label, tokens[at]), 0), at, label)
        for label, nodes in groups.items()
        if len(found[label]) < len(nodes) and not is_punctuation(label)
        for at in free
    )
    for _, at, label in offers:
        if at in free and len(found[label]) < len(groups[label]):
            found[label].append(at)
            free.remove(at)
    return {label: sorted(positions) for label, positions in found.items()}


def _share_out(
    graph: Graph, tokens: list[str], nodes: list[int], options: list[int], places: Places
) -> Places:
    """Share one label's positions among its nodes, unless there are too many ways."""
    if len(nodes) > 20 or perm(len(options), len(nodes)) > _MAX_TRIES:
        return {}
    marked = {node.id for node in graph.nodes if node.get("definite")}
    # The word before a definite node elsewhere in the sentence hints at the others.
    cues = {tokens[at - 1] for node, at in places.items() if node in marked - set(nodes)}

    def misfits(node: int, at: int) -> bool:
        return bool(cues) and (node in marked) != (tokens[at - 1] in cues)

    return untangle(graph, places, nodes, permutations(options, len(nodes)), misfits)
