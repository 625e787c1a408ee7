"""The example browser's data: laid out here, packed small, and shown by `assets/page.js`."""

from __future__ import annotations

import base64
import gzip
from typing import Any, NamedTuple

import msgspec

from semgraft.environment import collector_paused
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.report.collect import Run
from semgraft.report.pictures import differences, picture
from semgraft.report.words import words
from semgraft.results.evaluations import Example, Result
from semgraft.scoring.diagnosis import judge, recursion_depth
from semgraft.scoring.equality import FORM_KINDS

OUTCOMES = {
    "structure": "a part is misattached or left out",
    "label": "the right arcs, with a wrong role",
    "lexicon": "a meaning that gold does not have",
    "wrong": "the answer differs from gold",
    "missing": "refused, unreadable or absent",
}


class Browsed(NamedTuple):
    title: str
    corpus: int
    """Runs on the same sentences share one copy of them and of their gold graphs."""
    payload: str


class Browser(NamedTuple):
    runs: list[Browsed]
    corpora: list[str]
    outcomes: dict[str, str] = OUTCOMES


@collector_paused()
def pack(runs: list[Run]) -> Browser:
    browser, golds = Browser([], []), []
    for run in runs:
        for result, read in run.evaluations:
            try:
                examples = read()
            except InputError as error:
                log.warning("%s is shown without its examples: %s", run.name, error)
                continue
            if not examples:
                continue
            gold = [example.gold for example in examples]
            if gold not in golds:
                golds.append(gold)
                browser.corpora.append(_packed(list(map(_sentence, gold))))
            title = f"{run.name} on {result.title}"
            browser.runs.append(Browsed(title, golds.index(gold), _answers(result, examples)))
    return browser


def _packed(value: object) -> str:
    """JSON, gzipped and in base 64. So no sentence is markup, and none is in plain view."""
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), 5, mtime=0)).decode()


def _sentence(gold: Graph) -> dict[str, Any]:
    depth = recursion_depth(gold) if gold.kind == "logical" else None
    return {"text": gold.text, "category": gold.category, "depth": depth, "gold": picture(gold)}


def _answers(result: Result, examples: list[Example]) -> str:
    answers = [
        _parse(each.gold, each.predicted, result.correct[at] == "1")
        if each.predicted
        else {"words": words(each.gold.text, each.tokens)}
        for at, each in enumerate(examples)
    ]
    return _packed({"oracle": result.metric.startswith("oracle"), "answers": answers})


def _parse(gold: Graph, predicted: Graph, right: bool) -> dict[str, Any]:
    drawn = picture(predicted) if predicted.nodes else None
    answer: dict[str, Any] = {"outcome": "correct", "notes": _notes(predicted), "picture": drawn}
    if not right and not predicted.nodes:
        answer["outcome"] = "missing"
    elif not right:
        answer["outcome"] = judge(gold, predicted).error if gold.kind in FORM_KINDS else "wrong"
        answer["missed"], answer["extra"] = differences(gold, predicted)
    return answer


def _notes(predicted: Graph) -> list[str]:
    remarks = predicted.remarks
    notes = [
        remarks.refused and f"refused: {remarks.refused}",
        remarks.written and f"it wrote: {remarks.written}",
        remarks.confidence is not None and f"confidence {remarks.confidence:.2f}",
        remarks.left_out and f"left out: {' '.join(remarks.left_out)}",
    ]
    return [note for note in notes if isinstance(note, str) and note]
