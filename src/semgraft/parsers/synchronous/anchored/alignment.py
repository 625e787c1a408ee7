"""Which words and target symbols stand for each other, learned by EM (IBM model 1)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semgraft.parsers.synchronous.anchored.chart import Floats
from semgraft.parsers.synchronous.pairs import Tokens

_ROUNDS = 10


class Alignments(NamedTuple):
    words: list[str]
    symbols: list[str]
    agreement: Floats
    """`[words, symbols]`: the geometric mean of P(word | symbol) and P(symbol | word)."""
    evidence: Floats
    """`[words, symbols]`: the log of how much likelier a word is with a symbol than with none."""


def align(sentences: Sequence[Tokens], targets: Sequence[Tokens]) -> Alignments:
    words, sources = _numbered(sentences)
    symbols, outputs = _numbered(targets)
    forward, backward = _translation_table(sources, outputs), _translation_table(outputs, sources)
    agreement = np.sqrt(forward[:-1] * backward[:-1].T)
    return Alignments(words, symbols, agreement, np.log1p(backward[:-1] / backward[-1]).T)


def _numbered(rows: Sequence[Tokens]) -> tuple[list[str], list[list[int]]]:
    ids: dict[str, int] = {}
    numbered = [[ids.setdefault(token, len(ids)) for token in row] for row in rows]
    return list(ids), numbered


def _translation_table(given: Sequence[list[int]], produced: Sequence[list[int]]) -> Floats:
    """`[given, produced]` probabilities. The last row is for what nothing given produces."""
    table = np.ones((max(map(max, given)) + 2, max(map(max, produced)) + 1))
    rows, columns, tokens, count = [], [], [], 0
    for causes, effects in zip(given, produced, strict=True):
        for effect in effects:
            rows += [*causes, len(table) - 1]
            columns += [effect] * (len(causes) + 1)
            tokens += [count] * (len(causes) + 1)
            count += 1
    cells, token = np.ravel_multi_index((rows, columns), table.shape), np.array(tokens)
    for _ in range(_ROUNDS):
        shares = table.flat[cells]
        shares /= np.bincount(token, shares)[token]
        table[:] = np.bincount(cells, shares, table.size).reshape(table.shape) + 0.01
        table /= table.sum(1, keepdims=True)
    return table
