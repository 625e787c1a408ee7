"""Where the bench gets graphs: from data, or from a parser."""

from __future__ import annotations

from pathlib import Path

from semgraft.datasets import Data
from semgraft.parsers import Parser
from semgraft.parsers.loading import load_parser, model_folder
from semgraft.store.folder import MODEL_FILE


def opened(source: Data | Parser) -> Data | Parser:
    """A parser's folder or name becomes the parser. Anything else is data."""
    if not isinstance(source, str | Path) or Path(source).is_file():
        return source
    return load_parser(source) if (model_folder(source) / MODEL_FILE).is_file() else source
