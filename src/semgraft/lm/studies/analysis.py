"""Which tokens slices help: the paper's section 6.3. Surprisal is in bits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from semgraft.lm.protocol import Floats
from semgraft.lm.studies.results import Box, Condition, Detail, Word
from semgraft.slices.tokens import Tokens

_EDGES = (3, 6, 9, 12, 15, 18)
_BINS = (*(f"{low}–{low + 3}" for low in (0, *_EDGES[:-1])), f"{_EDGES[-1]}+")
_WORDS = 10
_CONTEXT_WORDS = 4


def bin_sizes(baseline: Floats) -> dict[str, int]:
    counts = np.bincount(np.digitize(baseline, _EDGES), minlength=len(_BINS))
    return dict(zip(_BINS, counts.tolist(), strict=True))


def detail(
    condition: Condition, sentences: Sequence[Tokens], baseline: Floats, own: Floats, f1: Floats
) -> Detail:
    """The three arrays hold a value for each token of the sentences."""
    bins, change = np.digitize(baseline, _EDGES), own - baseline
    words = sorted(_words(sentences, baseline, change), key=lambda word: word.change)
    return Detail(
        condition,
        [_box(f1[bins == number]) for number in range(len(_BINS))],
        [_box(change[bins == number]) for number in range(len(_BINS))],
        _distinct([word for word in words if word.change < 0]),
        _distinct([word for word in reversed(words) if word.change > 0]),
    )


def _box(values: Floats) -> Box | None:
    if not len(values):
        return None
    return Box(float(values.mean()), tuple(np.percentile(values, [5, 25, 50, 75, 95]).tolist()))


def _words(sentences: Sequence[Tokens], baseline: Floats, change: Floats) -> list[Word]:
    found, start = [], 0
    for tokens in sentences:
        words = tokens.words()
        for number, (text, span) in enumerate(words):
            rows = slice(start + span.start, start + span.stop)
            before = " ".join(word for word, _ in words[max(0, number - _CONTEXT_WORDS) : number])
            found.append(Word(text, before, float(baseline[rows].sum()), float(change[rows].sum())))
        start += len(tokens.ids)
    return found


def _distinct(words: list[Word]) -> list[Word]:
    """The first few, each once. Formulas and addresses would otherwise fill the list."""
    first: dict[str, Word] = {}
    for word in words:
        if (letters := word.word.strip("\"'()[].,;:!?").lower()).isalpha():
            first.setdefault(letters, word)
    return list(first.values())[:_WORDS]
