"""A grammar read off pairs of sentence and graph, and parsed exactly in a chart."""

from __future__ import annotations

import time
from typing import Any

import msgspec

from semgraft.errors import InputError, log
from semgraft.parsers.grammar.induction import learn_grammar
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.rules import Grammar
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.protocols import Job, dev_scores
from semgraft.runs.folder import StoredModel

__all__ = ["GrammarParser", "Settings", "learn_grammar"]

SETTINGS = Settings
USES_TORCH = False
PRESETS: dict[str, dict[str, Any]] = {"default": {}}

GRAMMAR_FILE = "grammar.json"
UNEXPLAINED_FILE = "unexplained.jsonl"
_ROWS_TO_SHOW = 10


def train(job: Job, settings: Settings) -> None:
    started = time.monotonic()
    grammar, skipped = learn_grammar(job.train, settings)
    seconds = round(time.monotonic() - started, 1)
    for row, sentence, reason in skipped[:_ROWS_TO_SHOW]:
        log.warning("row %s is unexplained: %s: %s", row, reason, sentence[:100])
    if not grammar.rules:
        cause = "no training row is a sentence that a grammar can explain"
        raise InputError(cause, "Check that each form belongs to its sentence.")
    files = {GRAMMAR_FILE: msgspec.json.encode(grammar)}
    log.info("learned %d rules from %d rows", len(grammar.rules), len(job.train) - len(skipped))
    if skipped:
        files[UNEXPLAINED_FILE] = msgspec.json.Encoder().encode_lines(
            [s._asdict() for s in skipped]
        )
        path = job.run.path / UNEXPLAINED_FILE
        log.warning("%d of %d rows are unexplained: see %s", len(skipped), len(job.train), path)
    if dev := dev_scores(GrammarParser(grammar, settings), job.dev):
        log.info("dev accuracy %.2f", dev["accuracy"])
    job.finish(files, {"unexplained": len(skipped), "seconds": seconds, "dev": dev})


def load(stored: StoredModel, device: str) -> GrammarParser:
    return GrammarParser(stored.json(GRAMMAR_FILE, Grammar), stored.settings(Settings))
