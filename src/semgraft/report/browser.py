"""The example browser's data: laid out here, packed small, and shown by `assets/page.js`."""

from __future__ import annotations

import base64
import gzip
from typing import Any, NamedTuple

import msgspec

from semgraft.environment import collector_paused
from semgraft.errors import InputError, log
from semgraft.formats import mrs
from semgraft.graph import Graph
from semgraft.report.collect import Run
from semgraft.report.pictures import alike, differences, picture
from semgraft.results.evaluations import Example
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
    oracle: bool
    corpus: int
    """Runs with the same gold graphs share one copy of them."""
    texts: int
    """The same for runs that can stand side by side."""
    payload: str


class Browser(NamedTuple):
    runs: list[Browsed]
    corpora: list[str]
    outcomes: dict[str, str] = OUTCOMES


@collector_paused()
def pack(runs: list[Run]) -> Browser:
    browser, golds, texts = Browser([], []), [], dict[tuple[str, ...], int]()
    for name, (result, read) in ((run.name, each) for run in runs for each in run.evaluations):
        try:
            examples = [Example(*alike(e.gold, e.predicted)) if e.predicted else e for e in read()]
        except InputError as error:
            log.warning("%s is shown without its examples: %s", name, error)
            continue
        if not (gold := [example.gold for example in examples]):
            continue
        if gold not in golds:
            golds.append(gold)
            browser.corpora.append(_packed(list(map(_sentence, gold))))
        answers = [
            _parse(each.gold, each.predicted, result.correct[at] == "1")
            if each.predicted
            else {"words": words(each.gold.text, each.tokens)}
            for at, each in enumerate(examples)
        ]
        shared = golds.index(gold), texts.setdefault(tuple(g.text for g in gold), len(texts))
        title, oracle = f"{name} on {result.title}", result.metric.startswith("oracle")
        browser.runs.append(Browsed(title, oracle, *shared, _packed(answers)))
    return browser


def _packed(value: object) -> str:
    """JSON, gzipped and in base 64. So no sentence is markup, and none is in plain view."""
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), 5, mtime=0)).decode()


def _sentence(gold: Graph) -> dict[str, Any]:
    depth = recursion_depth(gold) if gold.kind != "string" else None
    return {"text": gold.text, "category": gold.category, "depth": depth, "gold": picture(gold)}


def _parse(gold: Graph, predicted: Graph, right: bool) -> dict[str, Any]:
    drawn = picture(predicted) if predicted.nodes else None
    answer: dict[str, Any] = {"outcome": "correct", "notes": _notes(predicted), "picture": drawn}
    if not right:
        error = judge(gold, predicted).error if gold.kind in FORM_KINDS else "wrong"
        answer["outcome"] = error if drawn else "missing"
    # A DMRS that is right as EDS may still have another scope or tense.
    if drawn and (not right or mrs.is_dmrs(gold)):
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
    """Each word's text, with its tokens. A relative has its words, and its text so far."""
    pieces = _as_written(text, [token["token"] for token in tokens])
    found: list[dict[str, Any]] = []
    word_of: list[int] = []
    for piece, token in zip(pieces, tokens, strict=True):
        if not found or (piece[:1].isspace() and found[-1]["text"].strip()):
            found.append({"text": "", "tokens": []})
        word_of.append(len(found) - 1)
        found[-1]["text"] += piece
        relatives = []
        for each in token["slice"]:
            read = sorted(at for at in each["tokens"] if at < len(word_of) - 1)
            said = sorted({word_of[at] for at in read}), "".join(pieces[at] for at in read).strip()
            relatives.append([_relation(each["slot"]), each["label"], *said])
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
