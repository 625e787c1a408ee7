"""A grammar read off pairs of sentence and graph, parsed exactly in a chart, and run backwards."""

from __future__ import annotations

from typing import Any

from semgraft.parsers.grammar.learning.induction import learn_grammar
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.grammar.storage import read_grammar
from semgraft.parsers.grammar.training import train as train
from semgraft.store.folder import StoredModel

__all__ = ["GrammarParser", "Settings", "learn_grammar"]

SETTINGS = Settings
USES_TORCH = False
PRESETS: dict[str, dict[str, Any]] = {"default": {}}


def load(stored: StoredModel, device: str) -> GrammarParser:
    return GrammarParser(read_grammar(stored), stored.settings(Settings))
