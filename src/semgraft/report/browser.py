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
from semgraft.results.evaluations import Example, Result
from semgraft.scoring.accuracy import judge, recursion_depth
from semgraft.scoring.equality import FORM_KINDS

OUTCOMES = {
    "structure": "a part is misattached or left out",
    "label": "the right arcs, with a wrong role",
    "lexicon": "a meaning that gold does not have",
    "wrong": "the answer differs from gold",
    "missing": "refused, unreadable or absent",
}

# The slots of `slices.BITS`. A name that ends in 2 stands for any parent or child but the first.
_RELATIONS = {
    "parent": "{} parent",
    "sibling": "sibling, by {} parent",
    "siblings": "further sibling, by {} parent",
    "grandparent": "grandparent, by {} parent",
    "aunt": "aunt, by {} parent",
    "aunts": "further aunt, by {} parent",
    "child": "{} child",
    "coparent": "co-parent of {} child",
    "continues": "the node that it continues",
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


def words(text: str, tokens: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each word's text, with its tokens. Their relatives name words in place of tokens."""
    pieces = _as_written(text, [token["token"] for token in tokens])
    found: list[dict[str, Any]] = []
    word_of: list[int] = []
    for piece, token in zip(pieces, tokens, strict=True):
        if not found or (piece[:1].isspace() and found[-1]["text"].strip()):
            found.append({"text": "", "tokens": []})
        word_of.append(len(found) - 1)
        found[-1]["text"] += piece
        relatives = [
            [_relation(each["slot"]), each["label"], sorted({word_of[at] for at in each["tokens"]})]
            for each in token["slice"]
        ]
        found[-1]["tokens"].append([piece.strip(), round(token["surprisal"], 4), relatives])
    return found


def _as_written(text: str, tokens: list[str]) -> list[str]:
    """The text that each token adds. One that holds only part of a character adds none."""
    from tokenizers import decoders

    pieces = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    decoder = pieces if pieces.decode(tokens).split() == text.split() else decoders.ByteLevel()
    written, start = [], 0
    for end in range(1, len(tokens) + 1):
        piece = decoder.decode(tokens[start:end])
        if piece.endswith("\ufffd") and "\ufffd" not in text and end < len(tokens):
            piece = ""
        else:
            start = end
        written.append(piece)
    return written


def _relation(slot: str) -> str:
    return _RELATIONS[slot.removesuffix("2")].format("another" if "2" in slot else "the first")
