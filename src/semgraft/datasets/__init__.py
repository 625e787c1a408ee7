"""Data arguments: a file, standard input, a profile's folder, or a named split like `slog:gen`."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from semgraft import formats
from semgraft.datasets.languages.switches import PRESETS as LANGUAGES
from semgraft.errors import InputError, log, unknown_name
from semgraft.formats import profiles
from semgraft.graph import Graph
from semgraft.io.files import sha256
from semgraft.io.text import open_text

__all__ = ["load", "stream"]

Data = str | Path | Iterable[Graph]

CORPORA = {
    "demo": "semgraft.datasets.demo",
    "slog": "semgraft.datasets.benchmarks",
    "cogs": "semgraft.datasets.benchmarks",
    "wescience": "semgraft.datasets.redwoods",
    "redwoods": "semgraft.datasets.redwoods",
    "ewt": "semgraft.datasets.treebanks",
    "circse": "semgraft.datasets.treebanks",
    "blimp": "semgraft.datasets.blimp",
    "syntaxgym": "semgraft.datasets.syntaxgym",
    "naturalstories": "semgraft.datasets.naturalstories",
    "scan-jump": "semgraft.datasets.scan",
    "scan-length": "semgraft.datasets.scan",
    "scan-around-right": "semgraft.datasets.scan",
    "geo-question": "semgraft.datasets.geoquery",
    "geo-query": "semgraft.datasets.geoquery",
    "geo-length": "semgraft.datasets.geoquery",
    **{f"lang-{name}": "semgraft.datasets.languages" for name in LANGUAGES},
}


class Corpus(Protocol):
    """What the module of a named corpus offers."""

    SPLITS: tuple[str, ...]

    def read_split(self, corpus: str, split: str) -> Iterator[Graph]: ...


def is_named(data: Data) -> bool:
    """Whether a data argument names a split. A file of the same name comes first."""
    if not isinstance(data, str) or not (data in CORPORA or re.fullmatch(r"\w[\w-]+:[\w-]*", data)):
        return False
    return not Path(data).exists()


def stream(data: Data, format: str | None = None) -> Iterator[Graph]:
    """The graphs of a data argument, one at a time.

    Args:
        data: A file, `-` for standard input, a profile's folder, a named split, or graphs.
        format: A file's format, if not as recognised.

    Example:
        >>> next(stream("demo:dev")).category
        'in_distribution'
    """
    if format:
        formats.notation(format)
    if not isinstance(data, str | Path):
        return iter([data] if isinstance(data, Graph) else data)
    if format and (is_named(data) or profiles.is_profile(data)):
        log.warning("%s has a format of its own, so --from %s is not used", data, format)
    if is_named(data):
        name, _, split = str(data).partition(":")
        return _named_split(name, split)
    if profiles.is_profile(data):
        return profiles.read(data)
    return formats.read(open_text(data), format)


def load(data: Data, format: str | None = None) -> list[Graph]:
    """All the graphs of a data argument.

    Args:
        data: As for `stream`.
        format: A file's format, if not as recognised.

    Example:
        >>> len(load("demo:dev"))
        300
    """
    return list(stream(data, format))


def identity(data: str) -> str:
    """What tells one data argument from another: a file's checksum, or else its name."""
    return sha256(Path(data)) if Path(data).is_file() else data


def sample(graphs: list[Graph], limit: int | None, seed: int) -> list[Graph]:
    """A seeded sample of `limit` graphs in their first order. Smaller samples nest in larger."""
    if limit is not None and limit < 1:
        raise InputError(f"cannot use {limit} examples", "Give --limit 1 or more.")
    if limit is None or limit >= len(graphs):
        return graphs
    order = list(range(len(graphs)))
    random.Random(seed).shuffle(order)
    return [graphs[number] for number in sorted(order[:limit])]


def _named_split(name: str, split: str) -> Iterator[Graph]:
    if name not in CORPORA:
        raise unknown_name("corpus", name, list(CORPORA))
    corpus = cast(Corpus, import_module(CORPORA[name]))
    if split not in corpus.SPLITS:
        raise unknown_name("split", f"{name}:{split}", [f"{name}:{s}" for s in corpus.SPLITS])
    return corpus.read_split(name, split)
