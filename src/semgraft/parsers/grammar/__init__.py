"""A grammar read off pairs of sentence and graph, parsed exactly in a chart, and run backwards."""

from __future__ import annotations

from typing import Any

from semgraft.parsers.grammar.learning import learn_grammar
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.grammar.training import load as load
from semgraft.parsers.grammar.training import train as train

__all__ = ["GrammarParser", "Settings", "learn_grammar"]

SETTINGS = Settings
USES_TORCH = False
PRESETS: dict[str, dict[str, Any]] = {"default": {}}
