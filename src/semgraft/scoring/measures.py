"""The measure that fits the gold data's kind, for the whole and for each sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.tables import Cell
from semgraft.scoring import accuracy, overlap
from semgraft.scoring.accuracy import Judged, Scores, judge
from semgraft.scoring.equality import FORM_KINDS
from semgraft.scoring.overlap import Counted, GraphScores, SmatchScores, TreeScores
from semgraft.scoring.pairing import Passage
from semgraft.scoring.seeds import Score

Outcome = Judged | Counted
"""How a system did on one gold sentence."""

_Kept = TypeVar("_Kept", bound=Outcome)


def measure(
    passages: Iterable[Passage],
    renumber: bool = False,
    keep: Callable[[Outcome], object] = lambda outcome: None,
) -> Scores | GraphScores:
    """The first gold graph that has nodes decides how. `keep` is shown each sentence's outcome."""
    remaining, seen = iter(passages), list[Passage]()
    for passage in remaining:
        seen.append(passage)
        if first := next((graph for graph in passage.gold if graph.nodes), None):
            break
    else:
        raise InputError("there is nothing to score", "Give at least one gold form.")
    if renumber and first.kind != "logical":
        cause = f"--renumber is for logical forms, and the gold data is of the kind '{first.kind}'"
        raise InputError(cause, "Leave it out.")

    def kept(outcomes: Iterable[_Kept]) -> Iterator[_Kept]:
        for outcome in outcomes:
            keep(outcome)
            yield outcome

    if first.kind not in FORM_KINDS:
        return overlap.summarise(kept(overlap.count_items([*seen, *remaining])))
    pairs = (one_to_one(passage) for passage in chain(seen, remaining))
    return accuracy.summarise(kept(Judged(*pair, judge(*pair, renumber)) for pair in pairs))


def one_to_one(passage: Passage) -> tuple[Graph, Graph]:
    (gold,) = passage.gold
    return gold, passage.predicted[0] if passage.predicted else Graph(gold.text)


def headline(scores: Scores | GraphScores) -> tuple[str, float]:
    """The figure that a table of results shows, and its name."""
    if isinstance(scores, Scores):
        return "accuracy", scores.accuracy
    if isinstance(scores, SmatchScores):
        return scores.metric, scores.f1
    return "LAS" if isinstance(scores, TreeScores) else "EDM F1", scores.f1


def example_row(outcome: Outcome) -> dict[str, Cell]:
    """Whether the system was right, and what it got wrong."""
    gold = outcome.gold
    missing, extra = outcome.differences()
    row: dict[str, Cell] = {
        "id": gold.id,
        "sentence": gold.text,
        "category": gold.category,
        "right": outcome.error is None,
        "error": outcome.error or "",
        "missing": " ; ".join(missing),
        "extra": " ; ".join(extra),
    }
    if isinstance(outcome, Judged):
        return row | {"gold": _spelled(gold), "prediction": _spelled(outcome.predicted)}
    shared, items = outcome.share()
    return row | {"f1": 100 * shared / items if items else 100.0 * (outcome.error is None)}


def _spelled(graph: Graph) -> str:
    if not graph.nodes:
        return graph.remarks.written
    own = graph.origin.notation if graph.origin.notation in ("varfree", "recogs") else "cogs"
    try:
        return graph.to(own if graph.kind == "logical" else graph.kind)
    except InputError:
        return ""


def by_category(scores: Scores | GraphScores) -> dict[str, Score]:
    return {name: Score(headline(own)[1], own.total) for name, own in scores.categories.items()}
