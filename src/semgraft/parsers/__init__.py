"""Text to graph. Each parser is one package and one line in `KINDS`."""

from __future__ import annotations

from importlib import import_module
from typing import cast

from semgraft.errors import unknown_name
from semgraft.parsers.jobs import ParserKind
from semgraft.parsers.protocols import Parser

__all__ = ["KINDS", "Parser", "parser_kind"]

KINDS = {
    "am": "semgraft.parsers.am",
    "dear": "semgraft.parsers.reinforce.dear",
    "lear": "semgraft.parsers.reinforce.lear",
    "grammar": "semgraft.parsers.grammar",
    "synchronous": "semgraft.parsers.synchronous",
    "transformer": "semgraft.parsers.seq2seq.transformer",
    "llm": "semgraft.parsers.seq2seq.llm",
    "neural": "semgraft.parsers.neural",
    "onnx": "semgraft.parsers.onnx",
}


def parser_kind(name: str) -> ParserKind:
    """The package of one kind of parser, with its `SETTINGS` and `PRESETS`.

    Args:
        name: A key of `KINDS`.

    Example:
        >>> list(parser_kind("lear").PRESETS)
        ['tuned', 'paper']
    """
    if name not in KINDS:
        raise unknown_name("parser", name, list(KINDS))
    return cast(ParserKind, import_module(KINDS[name]))
