"""Data arguments: a file, standard input, a profile's folder, or a named split like `slog:gen`."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

from semgraft import formats
from semgraft.errors import InputError, log, unknown_name
from semgraft.formats import profiles
from semgraft.formats.logical.rows import holds_rows
from semgraft.formats.traits import Records
from semgraft.graph import Graph
from semgraft.io.files import sha256
from semgraft.io.text import from_text, open_text

__all__ = ["load", "loads", "stream"]

Data = str | Path | Iterable[Graph]
_Item = TypeVar("_Item")

_NO_NAME = re.compile(r"[\n\t\0]|(?:^|[/\\])[^/\\]{256}")
_CORPORA_OF_MODULE = {
    "demo": "demo",
    "benchmarks": "slog cogs scan-jump scan-length scan-around-right geo-question geo-query "
    "geo-length ewt circse gum",
    "redwoods": "wescience redwoods",
    "litbank": "litbank",
    "suites": "blimp syntaxgym",
    "naturalstories": "naturalstories",
    "languages": "lang-plain lang-particles lang-suffixes lang-coordination lang-conjunctions "
    "lang-modifiers lang-negation lang-reflexives lang-tense lang-topics lang-extraposition "
    "lang-serial",
}
CORPORA = {name: module for module, names in _CORPORA_OF_MODULE.items() for name in names.split()}
"""The module of each named corpus. It has `read_split(corpus, split)`, and `SPLITS`: a tuple, or
one for each of its corpora."""


def is_named(data: Data) -> bool:
    """Whether a data argument names a split. A file of the same name comes first."""
    if not isinstance(data, str):
        return False
    named = data in (*CORPORA, "fracas") or re.fullmatch(r"\w[\w-]{1,99}:[\w-]{0,99}", data)
    return bool(named) and not Path(data).exists()


def scan(data: Data, format: str | None = None) -> Records:
    """Each graph of a data argument, or the error of each broken record."""
    if format:
        formats.notation(format)
    if hasattr(data, "read"):
        return formats.scan_some(open_text(cast(Any, data)), format)
    if not isinstance(data, str | Path):
        return _graphs(data)
    if isinstance(data, str) and _NO_NAME.search(data):
        fix = "For graphs in a string, call datasets.loads(text)."
        raise InputError("this is text, not a file's name", fix, excerpt=data)
    if not is_named(data) and not profiles.is_profile(data):
        return formats.scan_some(open_text(data), format)
    of_profiles = not is_named(data) or CORPORA.get(str(data).partition(":")[0]) == "redwoods"
    scoped = [format] if format and format in profiles.SCOPED and of_profiles else []
    if format and not scoped:
        log.warning("%s has a format of its own, so --from %s is not used", data, format)
    return _named_split(str(data), *scoped) if is_named(data) else profiles.read(data, *scoped)


def _graphs(data: Any) -> Iterator[Graph]:
    fix = "Give graphs or a path. For a data frame, call datasets.loads(frame.to_csv(index=False))."
    # Going through a data frame or a mapping would give its keys.
    keyed = isinstance(data, Mapping | bytes) or hasattr(data, "columns")
    if keyed or not isinstance(data, Graph | Iterable):
        raise InputError(f"no graphs can be read from the type {type(data).__name__}", fix)
    for item in [data] if isinstance(data, Graph) else data:
        if not isinstance(item, Graph):
            raise InputError(f"{item!r:.60} is no Graph", fix)
        yield item


def stream(data: Data, format: str | None = None) -> Iterator[Graph]:
    """The graphs of a data argument, one at a time.

    Args:
        data: A file, `-` for standard input, a profile's folder, a named split, or graphs.
            A file that is already open is read whole.
        format: A file's format, if not as recognised.

    Example:
        >>> next(stream("demo:dev")).category
        'in_distribution'
    """
    return formats.sound(scan(data, format))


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


def loads(text: str, format: str | None = None) -> list[Graph]:
    """The graphs that a string holds: what `graph.to(format)` gives, or a file's content.

    Args:
        text: Records, rows, or bare forms, one on each line. A bare form's graph has no text.
        format: Their format, if not as recognised.

    Example:
        >>> [graph] = loads("sleep ( agent = * cat )")
        >>> graph.to("recogs")
        '* cat ( 1 ) ; sleep ( 0 ) AND agent ( 0 , 1 )'
    """
    if not isinstance(text, str):
        cause = f"loads takes a string, not {type(text).__name__}"
        raise InputError(cause, "Decode bytes first; give a path to datasets.load.")
    source = from_text(text, "the text")
    format = format or formats.recognise(source)
    read_form = formats.notation(format).read_form
    if read_form and text.strip() and not holds_rows(source):
        forms = (source.record(n, n, read_form, form, "") for n, form in source if form.strip())
        return list(formats.sound(forms))
    return list(formats.read(source, format))


def identity(data: str) -> str:
    """What tells one data argument from another: a file's checksum, or else its name."""
    return sha256(Path(data)) if Path(data).is_file() else data


def sample(graphs: list[_Item], limit: int | None, seed: int) -> list[_Item]:
    """A seeded sample of `limit` graphs in their first order. Smaller samples nest in larger."""
    if limit is not None and limit < 1:
        raise InputError(f"cannot use {limit} examples", "Give --limit 1 or more.")
    if limit is None or limit >= len(graphs):
        return graphs
    order = list(range(len(graphs)))
    random.Random(seed).shuffle(order)
    return [graphs[number] for number in sorted(order[:limit])]


def _named_split(data: str, *scoped: str) -> Iterator[Graph]:
    name, _, split = data.partition(":")
    if name in ("sick", "fracas"):
        cause = f"{name} holds problems of entailment, not graphs"
        raise InputError(cause, f"Use: semgraft entails --file {data}")
    if name not in CORPORA:
        raise unknown_name("corpus", name, list(CORPORA))
    module = import_module(f"semgraft.datasets.{CORPORA[name]}")
    splits = module.SPLITS[name] if isinstance(module.SPLITS, dict) else module.SPLITS
    if split not in splits:
        raise unknown_name("split", f"{name}:{split}", [f"{name}:{known}" for known in splits])
    return cast(Iterator[Graph], module.read_split(name, split, *scoped))
