"""From a job to a stored grammar, with a report on its own rows, and back."""

from __future__ import annotations

import time
from typing import Any

import msgspec

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.parsers.grammar.learning import ROWS_AT_A_GLANCE, Learned, learn, rows_to_check
from semgraft.parsers.grammar.learning.rows import Row
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.rules import VERSION, Grammar
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.jobs import Job, dev_scores
from semgraft.scoring.equality import same_form
from semgraft.store import migrations
from semgraft.store.folder import StoredModel

GRAMMAR_FILE = "grammar.json"
UNEXPLAINED_FILE = "unexplained.jsonl"
LOW_ACCURACY = 90
_ROWS_TO_SHOW = 10


def train(job: Job, settings: Settings) -> None:
    started = time.monotonic()
    learned = learn(job.train, settings)
    if not learned.grammar.rules:
        _show(learned, learned.faults)
        cause = "no training row is a sentence that a grammar can explain"
        raise InputError(cause, "Check that each form belongs to its sentence.")
    parser = GrammarParser(learned.grammar, settings)
    used = len(job.train) - len(learned.faults)
    log.info("learned %d rules from %d rows", len(learned.grammar.rules), used)
    accuracy, failed = _check(learned, parser)
    seconds = round(time.monotonic() - started, 1)
    files = {GRAMMAR_FILE: msgspec.json.encode(learned.grammar)}
    if failed:
        _show(learned, failed)
        listed = [each._asdict() for each in learned.skipped(failed)]
        files[UNEXPLAINED_FILE] = msgspec.json.Encoder().encode_lines(listed)
        path = job.run.path / UNEXPLAINED_FILE
        log.warning("%d of %d rows are unexplained: see %s", len(failed), len(job.train), path)
    if accuracy < LOW_ACCURACY:
        log.warning(
            "warning: %.1f%% of its own training rows is low, and new sentences will fare no "
            "better. Check the rows above, or try `semgraft train dear`.",
            accuracy,
        )
    if dev := dev_scores(parser, job.dev):
        log.info("dev accuracy %.2f", dev["accuracy"])
    summary = {"unexplained": len(failed), "train": {"accuracy": accuracy}}
    job.finish(files, summary | {"seconds": seconds, "dev": dev})


def _check(learned: Learned, parser: GrammarParser) -> tuple[float, dict[int, str]]:
    """Parse the training sentences. Returns the accuracy, and the reason for each failed row."""
    sentences = rows_to_check(learned.rows, len(learned.rows))
    rows = sentences
    if 0 < parser.settings.check_rows < len(sentences) and not learned.faults:
        sample = rows_to_check(sentences, ROWS_AT_A_GLANCE)
        rows = sentences if _wrong(sample, learned, parser) else sample
    wrong = _wrong(rows, learned, parser)
    right = len(rows) - len(wrong)
    accuracy = 100 * right / len(rows)
    sampled = f", spread over all {len(sentences)}" if len(rows) < len(sentences) else ""
    log.info("it gets %d of %d training rows right (%.1f%%)%s", right, len(rows), accuracy, sampled)
    sound = {row.number for row in rows} - wrong.keys()
    return accuracy, wrong | {n: fault for n, fault in learned.faults.items() if n not in sound}


def _wrong(rows: list[Row], learned: Learned, parser: GrammarParser) -> dict[int, str]:
    unseen = [row for row in rows if row.number not in learned.right]
    parses = parser.parse([row.graph.text for row in unseen])
    return {
        row.number: _reason(parse)
        for row, parse in zip(unseen, parses, strict=True)
        if not same_form(row.graph, parse)
    }


def _reason(parse: Graph) -> str:
    if not parse.nodes:
        return f"it has no parse: {parse.remarks.refused}"
    if parse.remarks.partial:
        return "the rules cover only part of it"
    try:
        return f"it is parsed otherwise, as {parse.to('varfree')}"
    except InputError:
        return "it is parsed otherwise"


def _show(learned: Learned, failed: dict[int, str]) -> None:
    for row, sentence, reason in learned.skipped(failed)[:_ROWS_TO_SHOW]:
        log.warning("row %s is unexplained: %s: %s", row, reason[:300], sentence[:100])


def load(stored: StoredModel, device: str) -> GrammarParser:
    content = stored.json(GRAMMAR_FILE, dict[str, Any])
    if (version := content.setdefault("version", 1)) not in range(1, VERSION + 1):
        cause = "holds a grammar of a later release"
        raise InputError(cause, "Upgrade semgraft.", path=stored.path)
    try:
        content["rules"] = migrations.grammar_rules(content["rules"], version)
        grammar = msgspec.convert(content, Grammar, str_keys=True)
    except (msgspec.ValidationError, ValueError, LookupError, TypeError) as error:
        cause = f"{GRAMMAR_FILE} is damaged: {error}"
        raise InputError(cause, "Train the model again.", path=stored.path) from None
    return GrammarParser(grammar, stored.settings(Settings))
