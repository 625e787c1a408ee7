"""How the bench gets graphs from a parser, although `lm` imports no parsers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from semgraft.datasets import Data
from semgraft.graph import Graph
from semgraft.runs.folder import MODEL_FILE

_SHIPPED = ("en-ud", "en-eds")


@runtime_checkable
class SentenceParser(Protocol):
    def parse(self, sentences: Sequence[str]) -> list[Graph]: ...


_loaders: list[Callable[[str | Path], SentenceParser]] = []


def open_parsers_with(load: Callable[[str | Path], SentenceParser]) -> None:
    """Take the loader of parsers from the layer above."""
    _loaders[:] = [load]


def opened(source: Data | SentenceParser) -> Data | SentenceParser:
    """A parser's folder or name becomes the parser. Anything else is data."""
    if not isinstance(source, str | Path) or Path(source).is_file():
        return source
    names_a_parser = source in _SHIPPED or Path(source, MODEL_FILE).is_file()
    return _loaders[0](source) if names_a_parser else source
