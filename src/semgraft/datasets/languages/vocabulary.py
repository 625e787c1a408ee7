"""Invented words, drawn from a seed."""

from __future__ import annotations

import random
from itertools import product

SIZES = {
    "noun": 24,
    "name": 8,
    "intransitive": 6,
    "transitive": 6,
    "ditransitive": 3,
    "complement": 3,
    "control": 2,
    "serial": 3,
    "adjective": 8,
    "adverb": 5,
    "modal": 3,
}
_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"
_IRREGULAR_SHARE = 0.2


class Vocabulary:
    def __init__(self, rng: random.Random, glossed: bool) -> None:
        self._rng = rng
        self._syllables = ["".join(pair) for pair in product(_CONSONANTS, _VOWELS)]
        self._taken: set[str] = set()
        self._markers: dict[str, str] = {}
        self.stems = {kind: [self._stem() for _ in range(size)] for kind, size in SIZES.items()}
        self.stems["name"] = [stem.capitalize() for stem in self.stems["name"]]
        self.labels = {
            stem: self._stem() if glossed and kind != "name" else stem
            for kind, stems in self.stems.items()
            for stem in stems
        }
        self.irregular = {
            stem: stem[0] + self._stem() for stem in self.labels if rng.random() < _IRREGULAR_SHARE
        }
        self._free = rng.sample(self._syllables, len(self._syllables))

    def _stem(self) -> str:
        while True:
            stem = "".join(self._rng.choices(self._syllables, k=2)) + self._rng.choice(_CONSONANTS)
            if stem not in self._taken:
                self._taken.add(stem)
                return stem

    def marker(self, meaning: str) -> str:
        """The function word or affix with this meaning."""
        if meaning not in self._markers:
            self._markers[meaning] = self._free.pop()
        return self._markers[meaning]
