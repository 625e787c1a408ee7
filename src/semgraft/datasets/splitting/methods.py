"""Choosing a test set: by length, depth, held-out structure or compounds, or at random."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from semgraft.datasets.splitting import parts
from semgraft.datasets.splitting.parts import Corpus, Counts, Floats, Mask
from semgraft.errors import InputError
from semgraft.graph import Graph

_TRY_ANOTHER = "Choose another --by, or give more data."
_OVERSHOOT = 1.1

ATOM_DIVERGENCE = 0.02
"""What Keysers et al. allow. More is penalised, as small data cannot always keep to it."""

ATOM_ALPHA, COMPOUND_ALPHA = 0.5, 0.1

_PENALTY = 5
_ALPHAS = (0.5, 0.3, COMPOUND_ALPHA)
"""At the last alone, nothing is gained until a compound's last row has left the training set."""
_STEPS, _PATIENCE = 300, 25
_CANDIDATES = 0.5
"""The share of the groups that a step may move. Drawing them lets a failed step be tried anew."""


class Choice(NamedTuple):
    train: Mask
    test: Mask
    held_out: tuple[str, ...] = ()
    """What the test set has, in words."""
    kept_back: int = 0
    """Rows that have it too, but stay in training for an atom that no other row there has."""


def at_random(corpus: Corpus, rows: int, random: Generator) -> Choice:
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
    unseen, test = corpus.atoms.total(~held) == 0, held.copy()
    test[corpus.atoms.rows[unseen[corpus.atoms.columns]]] = False
    if not test.any():
        lost = np.flatnonzero(unseen)
        listed = ", ".join(dict.fromkeys(parts.name(corpus.atoms.parts[at]) for at in lost[:8]))
        cause = f"each row with {' or '.join(structures)} has an atom that no other has: {listed}"
        raise InputError(cause, "Hold out a combination whose parts also occur apart.")
    return Choice(~held, test, tuple(structures))


def by_drawn_structures(corpus: Corpus, rows: int, random: Generator) -> Choice:
    """Draw structures, frequent ones likelier, and hold out each that fits and takes no atom."""
    rows_of, columns = corpus.compounds.rows, corpus.compounds.columns
    holders = np.split(rows_of[np.argsort(columns)], np.bincount(columns).cumsum())
    structures = np.flatnonzero([parts.is_structure(each) for each in corpus.compounds.parts])
    keys = random.exponential(size=len(structures)) / [len(holders[at]) for at in structures]
    test, names = np.zeros(len(corpus.groups), bool), []
    for structure in structures[np.argsort(keys)]:
        wider = test.copy()
        wider[holders[structure]] = True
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


def by_compounds(corpus: Corpus, rows: int, random: Generator) -> Choice:
    """From a random split, swap batches of rows while that raises the divergence."""
    test = at_random(corpus, rows, random).test
    for alpha in _ALPHAS if test.any() else ():
        test = _climb(corpus, test, rows, alpha, random)
    return Choice(~test, test)


def _climb(corpus: Corpus, test: Mask, rows: int, alpha: float, random: Generator) -> Mask:
    value, batch, last_gain = _objective(corpus, test, alpha), max(1, rows // 10), 0
    for step in range(_STEPS):
        swapped = _swap(corpus, test, rows, batch, alpha, random)
        if (new_value := _objective(corpus, swapped, alpha)) > value:
            test, value, last_gain = swapped, new_value, step
            batch = min(batch + 1 + batch // 4, rows)
        elif step - last_gain > _PATIENCE:
            break
        else:
            batch = max(1, batch // 2)
    return test


def _objective(corpus: Corpus, test: Mask, alpha: float) -> float:
    if not test.any():
        return -np.inf
    excess = corpus.atoms.divergence(~test, test, ATOM_ALPHA) - ATOM_DIVERGENCE
    return corpus.compounds.divergence(~test, test, alpha) - _PENALTY * max(0, excess)


def _swap(
    corpus: Corpus, test: Mask, rows: int, batch: int, alpha: float, random: Generator
) -> Mask:
    """Return the test groups that are best moved, and fill the test set up again with others."""
    gains = _gains(corpus.compounds, test, alpha)
    if corpus.atoms.divergence(~test, test, ATOM_ALPHA) > 0.9 * ATOM_DIVERGENCE:
        gains -= random.uniform(0, _PENALTY) * _gains(corpus.atoms, test, ATOM_ALPHA)
    order = np.argsort(-gains / corpus.sizes, kind="stable")
    order = order[random.random(len(order)) < _CANDIDATES]
    kept = test.copy()
    kept[order[test[order]][:batch]] = False
    wanted = rows - corpus.rows(kept)
    candidates = order[~test[order]][: 20 * (batch + 10)]
    return kept | corpus.take(candidates, wanted, ~kept)


def _gains(counts: Counts, test: Mask, alpha: float) -> Floats:
    """About how much the divergence rises if each group alone changes sides."""
    in_train, in_test = counts.total(~test), counts.total(test)
    train_sum, test_sum = max(in_train.sum(), 1), max(in_test.sum(), 1)

    def overlap(moved: int) -> Floats:
        p, q = np.maximum(in_train - moved, 0), np.maximum(in_test + moved, 0)
        return np.asarray((p / train_sum) ** alpha * (q / test_sum) ** (1 - alpha))

    now = overlap(0)
    rescaling = now.sum() * ((1 - alpha) / test_sum - alpha / train_sum)
    to_test, to_train = now - overlap(1) + rescaling, now - overlap(-1) - rescaling
    return counts.weigh(np.array([to_test, to_train]), test)
