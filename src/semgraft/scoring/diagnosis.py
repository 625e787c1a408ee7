"""What went wrong in one prediction, and how deep its gold form is."""

from __future__ import annotations

from collections import Counter
from typing import Literal, NamedTuple

from semgraft.formats.logical import outgoing
from semgraft.graph import Graph
from semgraft.scoring.equality import Parts, parts, same_form, weaker_notation

ErrorKind = Literal["missing", "lexicon", "structure", "label"]
ERROR_KINDS: tuple[ErrorKind, ...] = ("structure", "label", "lexicon", "missing")


class Verdict(NamedTuple):
    error: ErrorKind | None
    composer_reward: float
    """The F-score of the unlabelled edges (DEAR, eq. 4), from 0 to 1."""
    solver_reward: float
    """The share of the right edges that have the right label."""


def judge(gold: Graph, predicted: Graph) -> Verdict:
    """An error is of the first kind that applies: missing, lexicon, structure, label."""
    if not predicted.nodes:
        return Verdict("missing", 0.0, 0.0)
    if same_form(gold, predicted):
        return Verdict(None, 1.0, 1.0)
    notation = weaker_notation(gold, predicted)
    wanted, found = parts(gold, notation), parts(predicted, notation)
    wanted_arcs, found_arcs = (Counter(e[:2] for e in p.edges.elements()) for p in (wanted, found))
    attached = (wanted_arcs & found_arcs).total()
    labelled = (wanted.edges & found.edges).total()
    error: ErrorKind
    if _misread(wanted, found, notation):
        error = "lexicon"
    else:
        error = "label" if wanted_arcs == found_arcs and labelled < attached else "structure"
    size = wanted_arcs.total() + found_arcs.total()
    return Verdict(error, 2 * attached / max(size, 1), labelled / max(attached, 1))


def _misread(wanted: Parts, found: Parts, notation: str) -> bool:
    """Whether the prediction has a word with another lemma, sort or definiteness than gold has."""
    extra = found.nodes.keys() - wanted.nodes.keys()
    if notation != "cogs":
        return bool(extra)
    # A right word at a position that gold does not use is a slip of indexing, not of the lexicon.
    names, meanings = {name for name, _ in wanted.nodes}, {said for _, said in wanted.nodes}
    return any(name in names or said not in meanings for name, said in extra)


def recursion_depth(graph: Graph) -> int:
    """The most embeddings of one kind on a path from the top.

    Every edge embeds, except from an event to its entity. Two embeddings are of one kind if they
    join the same sorts and their labels agree up to the first dot.
    """
    sorts = {node.id: node.get("sort") for node in graph.nodes}
    below, depth = outgoing(graph.edges), 0
    queue: list[tuple[int, dict[tuple[str, str, str], int]]] = [(top, {}) for top in graph.tops]
    seen = set(graph.tops)
    for node, above in queue:
        for edge in below.get(node, ()):
            if edge.target in seen:
                continue
            seen.add(edge.target)
            kind = sorts[node], sorts[edge.target], (edge.label or "").partition(".")[0]
            counts = above
            if kind[:2] != ("event", "entity") and kind[1] != "quality":
                counts = {**above, kind: above.get(kind, 0) + 1}
                depth = max(depth, counts[kind])
            queue.append((edge.target, counts))
    return depth
