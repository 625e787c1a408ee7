"""Choosing a test set by length, depth or held-out structure, or at random."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from semgraft.datasets.splitting import parts
from semgraft.datasets.splitting.corpus import Corpus, Mask
from semgraft.errors import InputError
from semgraft.graph import Graph

_TRY_ANOTHER = "Choose another --by, or give more data."
_OVERSHOOT = 1.1


class Choice(NamedTuple):
    train: Mask
    test: Mask
    held_out: tuple[str, ...] = ()
    """What the test set has, in words."""
    kept_back: int = 0
    """Rows that have it too, but stay in training for an atom that no other row there has."""


def at_random(corpus: Corpus, rows: int, random: np.random.Generator) -> Choice:
    order = random.permutation(len(corpus.groups))
    test = corpus.take(order, rows, np.ones(len(order), bool))
    return Choice(~test, test)


def by_size(corpus: Corpus, rows: int, measure: Callable[[Graph], int]) -> Choice:
    """Test on all rows past the cut that gives the nearest number of rows."""
    sizes = np.array([max(map(measure, group)) for group in corpus.groups])
    if sizes.min() == sizes.max():
        cause = f"every row has a {measure.__name__} of {sizes.min()}, so there is nowhere to cut"
        raise InputError(cause, _TRY_ANOTHER)
    # The largest go first, so that the rows which stay for their atoms are the smallest.
    order = np.argsort(-sizes, kind="stable")
    movable = corpus.take(order, corpus.sizes.sum(), np.ones(len(order), bool))
    cuts = np.unique(sizes)[1:]
    cuts = cuts[cuts <= sizes[movable].max(initial=0)] if movable.any() else cuts
    if not len(cuts):
        return Choice(np.ones_like(movable), np.zeros_like(movable))
    cut = min(cuts, key=lambda cut: abs(corpus.rows(movable & (sizes >= cut)) - rows))
    test = movable & (sizes >= cut)
    held_out = (f"{measure.__name__} {cut} or more",)
    return Choice(~test, test, held_out, corpus.rows(~test & (sizes >= cut)))


def by_named_structures(corpus: Corpus, structures: Sequence[str]) -> Choice:
    """A row with a structure and an atom that training lacks can go to neither side."""
    held = np.zeros(len(corpus.groups), bool)
    for structure in structures:
        holding = [any(parts.holds(g, structure) for g in group) for group in corpus.groups]
        if not any(holding):
            raise _not_found(corpus, structure)
        held |= holding
    if held.all():
        cause = f"every row has {' or '.join(structures)}, so none is left to train on"
        raise InputError(cause, "Hold out something rarer.")
    test = held & ~corpus.with_unseen_atom(~held)
    if not test.any():
        lost = np.flatnonzero(corpus.atoms.total(~held) == 0)
        listed = ", ".join(dict.fromkeys(parts.name(corpus.atoms.parts[at]) for at in lost[:8]))
        cause = f"each row with {' or '.join(structures)} has an atom that no other has: {listed}"
        raise InputError(cause, "Hold out a combination whose parts also occur apart.")
    return Choice(~held, test, tuple(structures))


def by_drawn_structures(corpus: Corpus, rows: int, random: np.random.Generator) -> Choice:
    """Draw structures, frequent ones likelier, and hold out each that fits and takes no atom."""
    columns = corpus.compounds.by_part
    structures = np.flatnonzero([parts.is_structure(each) for each in corpus.compounds.parts])
    keys = random.exponential(size=len(structures)) / np.diff(columns.indptr)[structures]
    test, names = np.zeros(len(corpus.groups), bool), []
    for structure in structures[np.argsort(keys)]:
        wider = test.copy()
        wider[columns.indices[slice(*columns.indptr[structure : structure + 2])]] = True
        fits = corpus.rows(test) < corpus.rows(wider) <= _OVERSHOOT * rows
        if fits and corpus.atoms.total(~wider).all():
            test = wider
            names.append(parts.name(corpus.compounds.parts[structure]))
        if _OVERSHOOT * corpus.rows(test) >= rows:
            break
    if not names:
        cause = "each structure is in too many rows, or in all the rows that have one of its atoms"
        raise InputError(cause, "Name one with --hold-out, or give a larger --test-share.")
    return Choice(~test, test, tuple(names))


def _not_found(corpus: Corpus, structure: str) -> InputError:
    names = [parts.name(each) for each in corpus.compounds.parts if parts.is_structure(each)]
    nearest = "', '".join(get_close_matches(structure, names, cutoff=0))
    fix = "Give words of a sentence, or a path of labels with ' > ' between them."
    return InputError(f"no row has '{structure}'", fix + (f" Try '{nearest}'." if nearest else ""))
