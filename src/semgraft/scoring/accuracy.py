"""Whole forms: what is wrong in each, and accuracy by category and by recursion depth."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats.logical import cogs, height, outgoing
from semgraft.graph import Graph
from semgraft.scoring import equality
from semgraft.scoring.equality import FORM_KINDS, Parts, parts, weaker_notation
from semgraft.scoring.significance import wilson_interval

ErrorKind = Literal["missing", "lexicon", "structure", "label"]
ERROR_KINDS: tuple[ErrorKind, ...] = ("structure", "label", "lexicon", "missing")


class Verdict(NamedTuple):
    error: ErrorKind | None
    composer_reward: float
    """The F-score of the unlabelled edges (DEAR, eq. 4), from 0 to 1."""
    solver_reward: float
    """The share of the right edges that have the right label."""


_Depths = defaultdict[int, list[Verdict]]


class Scores(Struct, frozen=True):
    """Accuracy, its interval and both rewards are percentages."""

    total: int
    correct: int
    accuracy: float
    interval: tuple[float, float]
    """Wilson's 95% interval."""
    composer_reward: float
    solver_reward: float
    errors: dict[str, int]
    categories: dict[str, Scores] = {}
    depths: dict[int, Scores] = {}


class Judged(NamedTuple):
    """One gold form with its prediction."""

    gold: Graph
    predicted: Graph
    verdict: Verdict

    @property
    def error(self) -> str | None:
        return self.verdict.error

    def share(self) -> tuple[int, int]:
        """The numerator and the denominator of its accuracy."""
        return int(self.error is None), 1

    def differences(self) -> list[list[str]]:
        """The missing conjuncts and the extra ones."""
        return differences(self.gold, self.predicted) if self.error else [[], []]


def judge(gold: Graph, predicted: Graph, renumber: bool = False) -> Verdict:
    """An error is of the first kind that applies: missing, lexicon, structure, label."""
    if equality.same_form(gold, predicted) or (
        renumber and equality.same_renumbered(gold, predicted)
    ):
        return Verdict(None, 1.0, 1.0)
    if not predicted.nodes:
        return Verdict("missing", 0.0, 0.0)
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


def differences(gold: Graph, predicted: Graph) -> list[list[str]]:
    """The conjuncts that a prediction lacks, and those that it has too many of."""
    if gold.kind == "string":
        ours, theirs = ([node.label or "" for node in graph.nodes] for graph in (gold, predicted))
        edits = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
        changed = [(ours[a:b], theirs[c:d]) for edit, a, b, c, d in edits if edit != "equal"]
        return [[" ".join(edit[side]) for edit in changed if edit[side]] for side in (0, 1)]
    notation = weaker_notation(gold, predicted)
    wanted, found = (Counter(_conjuncts(graph, notation)) for graph in (gold, predicted))
    return [list((wanted - found).elements()), list((found - wanted).elements())]


def _conjuncts(graph: Graph, notation: str) -> list[str]:
    """Where variables are not positions, a node is called by its label."""
    if notation == "cogs" and graph.nodes:
        with suppress(InputError):
            return cogs.conjuncts(graph)
    nodes, edges = parts(graph, "labels")
    said = sorted(f"{'* ' if definite else ''}{label}" for label, definite in nodes)
    return said + [f"{role} ( {source} , {target} )" for source, target, role in edges.elements()]


def recursion_depth(graph: Graph) -> int:
    """The most embeddings of one kind on a path from the top.

    Every edge embeds, except from an event to its entity. Two embeddings are of one kind if they
    join the same sorts and their labels agree up to the first dot. A string has no depth. That of
    a term, a tree or any other graph is the most edges between its top and a node.
    """
    if graph.kind == "string":
        return 0
    if graph.kind != "logical":
        return height(graph, graph.tops)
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


def summarise(sentences: Iterable[Judged]) -> Scores:
    whole, categories = _Depths(list), defaultdict[str, _Depths](lambda: _Depths(list))
    for gold, _, verdict in sentences:
        if gold.nodes and gold.kind not in FORM_KINDS:
            cause = f"the graph of '{gold.text[:60]}' is not a logical form, as the others are"
            raise InputError(cause, "Score each kind of gold data on its own.")
        whole[depth := recursion_depth(gold)].append(verdict)
        categories[gold.category][depth].append(verdict)
    named = {name: _by_depth(categories[name]) for name in sorted(categories) if name}
    return replace(_by_depth(whole), categories=named)


def _by_depth(verdicts: _Depths) -> Scores:
    depths = {depth: _tally(verdicts[depth]) for depth in sorted(verdicts)}
    return replace(_tally([v for group in verdicts.values() for v in group]), depths=depths)


def _tally(verdicts: list[Verdict]) -> Scores:
    errors = [verdict.error for verdict in verdicts]
    total, correct = len(verdicts), errors.count(None)
    return Scores(
        total,
        correct,
        100 * correct / total,
        wilson_interval(correct, total),
        100 * math.fsum(verdict.composer_reward for verdict in verdicts) / total,
        100 * math.fsum(verdict.solver_reward for verdict in verdicts) / total,
        {kind: errors.count(kind) for kind in ERROR_KINDS},
    )
