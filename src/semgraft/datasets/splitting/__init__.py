"""Compositional splits of the user's own data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec import Struct

from semgraft import datasets, formats
from semgraft.datasets import Data
from semgraft.datasets.splitting import methods, parts
from semgraft.datasets.splitting.methods import ATOM_ALPHA, COMPOUND_ALPHA, Choice
from semgraft.datasets.splitting.parts import Corpus, Counts, Mask
from semgraft.errors import InputError, log, unknown_name
from semgraft.graph import Graph
from semgraft.io.files import as_json, write_new
from semgraft.store.settings import several

__all__ = ["Divergence", "Split", "divergence", "split"]

METHODS = ("length", "depth", "structure", "compounds", "random")
REPORT_FILE = "split.json"


class Divergence(Struct, frozen=True):
    """How far a test set is from a training set, from 0 to 1 (Keysers et al. 2020).

    Args:
        atom_divergence: Of the distributions of labels and words.
        compound_divergence: Of the distributions of their combinations.
        unseen_atoms: How many of the test set's atoms the training set lacks.

    Example:
        >>> divergence("demo:dev", "demo:dev").unseen_atoms
        0
    """

    atom_divergence: float
    compound_divergence: float
    unseen_atoms: int


class Split(Divergence, frozen=True):
    """What `split` made, with its `Divergence`. `split.json` holds the same.

    Args:
        by: The method.
        seed: Its seed.
        train: The number of training rows.
        test: The number of test rows.
        held_out: What the test rows have: a least length or depth, or structures.
        kept_back: Rows past that length or depth which stay in training, for their atoms.
        unused: Rows with a held-out structure and an atom that training lacks.
        files: The file of each set of rows, within the folder.
        format_version: Of `split.json`.

    Example:
        >>> split("demo:dev", by="random", out="drawn").files
        {'train': 'train.tsv', 'test': 'test.tsv'}
    """

    by: str
    seed: int
    train: int
    test: int
    held_out: tuple[str, ...]
    kept_back: int
    unused: int
    files: dict[str, str]
    format_version: int = 1


def split(
    data: Data,
    by: str,
    out: str | Path | None,
    *,
    test_share: float | None = None,
    hold_out: str | Iterable[str] = (),
    seed: int = 0,
    format: str | None = None,
) -> Split:
    """Divide data into a training set and a test set, every atom of which occurs in training.

    Args:
        data: Logical forms, terms, strings or graphs: a file, a named split, or graphs.
        by: `length`, `depth`, `structure`, `compounds`, or `random` for a baseline.
        out: The folder for the two files and `split.json`. With None, the split is only measured.
        test_share: About what share of the rows to test on. The default is 0.2.
        hold_out: For `structure`: words of a sentence, such as `around right`, or paths of labels,
            such as `agent > nmod.on`. Without any, structures are drawn.
        seed: For whatever is drawn.
        format: A file's format, if not as recognised.

    Example:
        >>> made = split("demo:dev", by="compounds", out="hard")
        >>> made.train, made.test, made.unseen_atoms
        (240, 60, 0)
    """
    structures = several(hold_out)
    _check_arguments(by, test_share, structures, seed)
    graphs = _load(data, format)
    corpus = Corpus(graphs)
    wanted = round((test_share or 0.2) * len(graphs))
    try:
        choice = _choose(corpus, by, wanted, structures, np.random.default_rng(seed))
    except InputError as error:
        cause = f"cannot be split by {by}: {error.cause}"
        raise InputError(cause, error.fix, path=data) from None
    sides = {"train": choice.train, "test": choice.test, "unused": ~(choice.train | choice.test)}
    rows = {side: [*compress(graphs, held[corpus.group_of_row])] for side, held in sides.items()}
    if not structures and not wanted / 1.5 <= len(rows["test"]) <= wanted * 1.5:
        log.warning("the test set has %d rows: none nearer %d exists", len(rows["test"]), wanted)
    files, contents = ({}, {}) if out is None else _written(rows)
    made = Split(
        *_divergence(corpus.atoms, corpus.compounds, choice.train, choice.test),
        by=by,
        seed=int(seed),
        train=len(rows["train"]),
        test=len(rows["test"]),
        held_out=choice.held_out,
        kept_back=choice.kept_back,
        unused=len(rows["unused"]),
        files=files,
    )
    if out is not None:
        write_new(Path(out), contents | {REPORT_FILE: as_json(made)})
    return made


def divergence(train: Data, test: Data, format: str | None = None) -> Divergence:
    """Measure a split that exists already, such as a published one.

    Args:
        train: The training set: a file, a named split, or graphs.
        test: The test set.
        format: The files' format, if not as recognised.

    Example:
        >>> divergence("demo:dev", "demo:gen").compound_divergence > 0.1
        True
    """
    groups = [_load(train, format), _load(test, format)]
    atoms, compounds = Counts(groups, parts.atoms), Counts(groups, parts.compounds)
    return Divergence(*_divergence(atoms, compounds, *np.eye(2, dtype=bool)))


def _check_arguments(by: str, test_share: float | None, structures: list[str], seed: int) -> None:
    if by not in METHODS:
        raise unknown_name("way to split", by, list(METHODS))
    if test_share is not None and not 0 < test_share < 1:
        raise InputError(f"{test_share} is no share of the rows", "Give one such as 0.2.")
    if structures and by != "structure":
        raise InputError(f"--by {by} has no use for --hold-out", "Give --by structure.")
    if structures and test_share is not None:
        cause = "--hold-out tests on all the rows that have it, so --test-share has no use"
        raise InputError(cause, "Leave out one of the two.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"{seed} is no seed", "Give a whole number, 0 or more.")


def _load(data: Data, format: str | None) -> list[Graph]:
    graphs = datasets.load(data, format)
    if not any(graph.nodes for graph in graphs):
        fix = "Give sentences with their forms or graphs."
        raise InputError("the data holds no forms or graphs", fix, path=data)
    return graphs


def _choose(
    corpus: Corpus, by: str, rows: int, structures: Sequence[str], random: np.random.Generator
) -> Choice:
    if structures:
        return methods.by_named_structures(corpus, structures)
    if not 0 < rows < corpus.sizes.sum() or len(corpus.groups) < 2:
        cause = f"{len(corpus.groups)} different sentences are too few for this --test-share"
        raise InputError(cause, "Give more data, or another share.")
    if by == "structure":
        return methods.by_drawn_structures(corpus, rows, random)
    if by in ("length", "depth"):
        choice = methods.by_size(corpus, rows, parts.length if by == "length" else parts.depth)
    else:
        choose = methods.by_compounds if by == "compounds" else methods.at_random
        choice = choose(corpus, rows, random)
    if not choice.test.any():
        cause = "each row that could be tested on has a word or label that no other row has"
        raise InputError(cause, "Give more data, or put placeholders for its rare words.")
    return choice


def _divergence(
    atoms: Counts, compounds: Counts, train: Mask, test: Mask
) -> tuple[float, float, int]:
    return (
        atoms.divergence(train, test, ATOM_ALPHA),
        compounds.divergence(train, test, COMPOUND_ALPHA),
        int(np.count_nonzero(atoms.total(test)[atoms.total(train) == 0])),
    )


def _written(rows: dict[str, list[Graph]]) -> tuple[dict[str, str], dict[str, bytes]]:
    """Each side's file, and each file's content, in the data's own notation."""
    first = rows["train"][0]
    by_kind = {"logical": "cogs", "term": "term", "string": "string", "tree": "conllu"}
    name = first.origin.notation
    name = name if name in formats.FORMATS else by_kind.get(first.kind, "mrp")
    notation = formats.notation(name)
    files = {side: f"{side}.{'tsv' if notation.read_form else name}" for side in rows if rows[side]}
    contents = {
        file: "".join([notation.header, *map(notation.write_record, rows[side])]).encode()
        for side, file in files.items()
    }
    return files, contents
