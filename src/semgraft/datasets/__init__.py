"""Data arguments: a file, standard input, a profile's folder, or a named split like `slog:gen`."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from semgraft import formats
from semgraft.errors import InputError, log, unknown_name
from semgraft.formats import mrs, profiles
from semgraft.graph import Graph
from semgraft.io.files import sha256
from semgraft.io.text import from_text, open_text

__all__ = ["load", "loads", "stream"]

Data = str | Path | Iterable[Graph]

_CORPORA_OF_MODULE = {
    "demo": "demo",
    "benchmarks": "slog cogs scan-jump scan-length scan-around-right geo-question geo-query "
    "geo-length",
    "redwoods": "wescience redwoods",
    "treebanks": "ewt circse gum",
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
    if not is_named(data) and not profiles.is_profile(data):
        return formats.read(open_text(data), format)
    of_profiles = not is_named(data) or CORPORA.get(str(data).partition(":")[0]) == "redwoods"
    scoped = [format] if format and format in profiles.SCOPED and of_profiles else []
    if format and not scoped:
        log.warning("%s has a format of its own, so --from %s is not used", data, format)
    return _named_split(str(data), *scoped) if is_named(data) else profiles.read(data, *scoped)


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
    return list(formats.read(from_text(text, "the text"), format, bare=True))


def convert(data: Data, to: str, format: str | None = None) -> Iterator[str]:
    """Stream records in another notation, each with its closing newlines.

    Args:
        data: A file, a profile's folder, a named split, or graphs.
        to: The notation to write, such as `varfree` or `mrp`.
        format: A file's format, if not as recognised.

    Example:
        >>> list(convert([semgraft.parse("A cat slept.")], "varfree"))
        ['A cat slept.\\tsleep ( agent = cat )\\n']
    """
    writer, said = formats.notation(to), {""}
    for number, graph in enumerate(stream(data, format), 1):
        # A named split's users asked for its graphs, not for the MRS behind them.
        if (lost := mrs.dropped(graph, to)) not in said and not is_named(data):
            said.add(lost)
            log.warning("--to %s leaves out %s", to, lost)
        if writer.needs_id and not graph.id:
            graph = replace(graph, id=str(number))
        try:
            yield writer.header * (number == 1) + writer.write_record(graph)
        except InputError as error:
            if isinstance(data, str | Path):
                # A logical form's id is its line.
                in_rows = graph.kind == "logical" and graph.origin.notation not in ("mrp", "penman")
                error.at(data, int(graph.id) if in_rows and graph.id.isdigit() else None)
            raise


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
