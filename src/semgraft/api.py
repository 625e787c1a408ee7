"""The Python calls behind the commands."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semgraft.datasets import Data
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.parsers import Parser
from semgraft.parsers.loading import Model, load_parser, model_folder
from semgraft.parsers.running import parse_all
from semgraft.parsers.training import train_parser
from semgraft.store.folder import StoredModel
from semgraft.store.settings import with_epochs

if TYPE_CHECKING:
    from semgraft.lm.protocol import TextModel


def load(
    folder: str | Path,
    device: str = "cpu",
    decoder: str | None = None,
    int8: bool = False,
    any_language: bool = False,
) -> Parser | TextModel:
    """Open a trained model: a parser or a language model, whichever the folder holds.

    Args:
        folder: What `train` or `lm.train` wrote, or a shipped model, such as en-ud or slog.
        device: A torch device, such as cpu or cuda.
        decoder: For trees: projective, mh4, unrestricted or composer. For real-text graphs:
            connected or unrestricted. For an `am` model: crossing or projective.
        int8: For a `neural` parser: run the encoder in 8 bits.
        any_language: Make an English model parse text that does not seem to be English.

    Example:
        >>> _ = semgraft.train("grammar", "demo:dev", out="grammar")
        >>> [graph.to("varfree") for graph in semgraft.load("grammar").parse(["A cat slept."])]
        ['sleep ( agent = cat )']
    """
    if StoredModel(model_folder(folder)).recipe.kind.startswith("lm"):
        from semgraft import lm

        for name, given in {"decoder": decoder, "int8": int8}.items():
            if given:
                log.warning("%s=%r is not used, as %s is a language model", name, given, folder)
        return lm.load(folder, device=device)
    return load_parser(folder, device, decoder, int8, any_language=any_language)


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

    Args:
        kind: One of `parsers.KINDS`, such as grammar, dear or neural.
        train: A file, a named split or graphs.
        dev: Data on which to choose the best epoch.
        out: The model's folder.
        preset: A named set of settings. The default is tuned for a laptop.
        seed: For everything random.
        epochs: Passes over the training data.
        limit: Train on a seeded sample of this many examples.
        threads: CPU threads.
        device: A torch device, such as cpu or cuda.
        format: The data's format, if not as recognised.
        settings: Any of the kind's settings, by name.
        more_settings: The same as keywords: `samples=10`.

    Example:
        >>> parser = semgraft.train("grammar", train="demo:dev", out="grammar")
        >>> semgraft.parse("A cat slept.", parser).to("varfree")
        'sleep ( agent = cat )'
    """
    overrides = with_epochs({**(settings or {}), **more_settings}, epochs)
    train_parser(kind, train, dev, out, preset, overrides, seed, limit, threads, device, format)
    return load_parser(out, device)


def parse(sentence: str, model: Model = None) -> Graph:
    """The graph of one sentence. If it has none, the error says why.

    Args:
        sentence: As people write it, or cut into tokens by spaces.
        model: A parser, its folder or its name. Without it, the shipped model for English.

    Example:
        >>> semgraft.parse("Who held the cake?", "slog").to("varfree")
        'hold ( agent = ? , theme = * cake )'
    """
    if not isinstance(sentence, str):
        cause = f"parse() takes one sentence, not this {type(sentence).__name__}"
        raise InputError(cause, "For many, call parse_all(); for a file, parse_file().")
    (graph,) = parse_all(sentence, model)
    if not graph.nodes:
        raise InputError(f"no parse: {graph.remarks.refused}", excerpt=graph.text)
    return graph
