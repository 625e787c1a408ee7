"""The measure that fits the gold data: whole forms, trees or anchored graphs."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.scoring.accuracy import Scores, score_pairs
from semgraft.scoring.equality import same_form
from semgraft.scoring.overlap import GraphScores, same_items, score_graphs


def measure(pairs: Iterable[tuple[Graph, Graph]]) -> Scores | GraphScores:
    """Score (gold, predicted) pairs. The first gold graph that has nodes decides how."""
    remaining, seen = iter(pairs), []
    for pair in remaining:
        seen.append(pair)
        if pair[0].nodes:
            scorer = score_pairs if pair[0].kind == "logical" else score_graphs
            return scorer(chain(seen, remaining))
    raise InputError("there is nothing to score", "Give at least one gold form.")


def is_right(gold: Graph, predicted: Graph) -> bool:
    return (same_form if gold.kind == "logical" else same_items)(gold, predicted)
