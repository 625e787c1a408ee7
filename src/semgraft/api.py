"""The Python calls behind the commands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from semgraft import datasets, formats
from semgraft.datasets import Data
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.parsers import Parser
from semgraft.parsers.running import Model, load_parser
from semgraft.parsers.training import train_parser
from semgraft.results.scores import evaluate as evaluate
from semgraft.results.scores import score as score
from semgraft.runs.folder import StoredModel


def load(
    folder: str | Path, device: str = "cpu", decoder: str | None = None, int8: bool = False
) -> Any:
    """Open a trained model: a parser or a language model, whichever the folder holds.

    `decoder` and `int8` are for a `neural` parser.
    """
    if StoredModel(folder).recipe.kind.startswith("lm"):
        from semgraft import lm

        return lm.load(folder, device=device)
    return load_parser(folder, device, decoder, int8)


def train(
    kind: str,
    train: Data,
    dev: Data | None = None,
    *,
    out: str | Path,
    preset: str | None = None,
    seed: int = 0,
    epochs: int | None = None,
    limit: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    format: str | None = None,
    settings: Mapping[str, Any] | None = None,
    **more_settings: Any,
) -> Parser:
    """Train a parser into the folder `out`, or resume the run that is there, and return it.

    Any setting may be given in `settings` or as a keyword: `samples=10`.
    """
    overrides = {**(settings or {}), **more_settings}
    if epochs is not None:
        overrides["epochs"] = epochs
    train_parser(kind, train, dev, out, preset, overrides, seed, limit, threads, device, format)
    return load_parser(out, device)


def parse(sentence: str, model: Model = None) -> Graph:
    """The graph of one sentence. If it has none, the error says why."""
    if not isinstance(sentence, str):
        raise TypeError("parse() takes one sentence; for many, use parse_all() or a parser's own")
    (graph,) = load_parser(model).parse([sentence])
    if not graph.nodes:
        raise InputError(f"no parse: {graph.get('refused')}", excerpt=graph.text)
    return graph


def convert(data: Data, to: str, format: str | None = None) -> Iterator[str]:
    """Stream the records of a file in the notation `to`, each with its closing newlines."""
    writer = formats.notation(to)
    for graph in datasets.stream(data, format):
        try:
            yield writer.write_record(graph)
        except InputError as error:
            line = int(graph.id) if graph.get("notation") in formats.LOGICAL_FORMS else None
            raise error.at(data, line) if isinstance(data, str | Path) else error from None
