"""Commands that write sentences: from a learned grammar, or of an invented language."""

from __future__ import annotations

import sys
from typing import Annotated

from cyclopts import Parameter

from semgraft import formats
from semgraft.cli.options import DataArgument, FromFormat
from semgraft.datasets import languages
from semgraft.errors import log
from semgraft.parsers.grammar import generation
from semgraft.store.settings import parse_assignments


def sample(
    *, model: str | None = None, count: int = 10, seed: int = 0, to: str | None = None
) -> None:
    """Print new rows of sentence, form and category, drawn from a grammar.

    Parameters
    ----------
    model
        A grammar's folder. Without it, the grammar that ships with semgraft.
    count
        How many different sentences.
    seed
        The same seed gives the same rows.
    to
        cogs, varfree, recogs, mrp or penman. The default is what the grammar was trained on.
    """
    for graph in generation.sample(model, count, seed):
        sys.stdout.write(formats.notation(to or graph.origin.notation).write_record(graph))


def realise(data: DataArgument, /, *, model: str | None = None, format: FromFormat = None) -> None:
    """Print a sentence for each graph, or an empty line where the grammar cannot say it.

    Parameters
    ----------
    model
        A grammar's folder. Without it, the grammar that ships with semgraft.
    """
    for sentence in generation.realise(data, model, format):
        print(sentence)


def language(
    preset: str | None = None,
    /,
    *,
    out: str,
    seed: int = 0,
    settings: Annotated[list[str] | None, Parameter(name="--set", negative="")] = None,
) -> None:
    """Invent a small language, and write its train.tsv, dev.tsv and a harder gen.tsv.

    Parameters
    ----------
    preset
        plain, particles, suffixes, coordination, conjunctions, modifiers, negation, reflexives,
        tense, topics, extraposition or serial.
    out
        The folder to write.
    seed
        Chooses the words and the sentences.
    settings
        A switch as KEY=VALUE, such as order=sov. It may be given many times.
    """
    splits = languages.language(
        preset, seed=seed, out=out, settings=parse_assignments(settings or [])
    )
    log.info(
        "wrote %s to %s",
        ", ".join(f"{len(rows)} {name} rows" for name, rows in splits.items()),
        out,
    )
