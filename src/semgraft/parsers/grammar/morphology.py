"""Words as a stem and an affix, read off the lexicon."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

from semgraft.parsers.grammar.rules import is_anaphor
from semgraft.parsers.logical.lexicon import Lexicon, Reading
from semgraft.text.lemmas import shared_start

_SHORTEST_STEM = 2
_LEMMAS_FOR_AN_AFFIX = 2


class Affix(NamedTuple):
    prefix: str
    cut: str
    """What the stem loses at its end. An irregular form loses all of it."""
    suffix: str

    def __str__(self) -> str:
        return f"{self.prefix}~{f'({self.cut})' if self.cut else ''}{self.suffix}"

    def on(self, stem: str) -> str | None:
        fits = stem.endswith(self.cut)
        return self.prefix + stem.removesuffix(self.cut) + self.suffix if fits else None

    def off(self, word: str) -> str | None:
        if word.startswith(self.prefix) and word.endswith(self.suffix):
            rest = word[len(self.prefix) : len(word) - len(self.suffix)]
            return rest + self.cut if len(rest) >= _SHORTEST_STEM else None
        return None


def _shared_stems(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each word with each start or end that it has in common with another, if that is long."""
    for one, other in combinations(words, 2):
        start, end = shared_start(one, other), shared_start(one[::-1], other[::-1])
        for stem in (one[:start], one[len(one) - end :]):
            if 2 * len(stem) >= min(len(one), len(other)):
                yield from ((one, stem), (other, stem))


def affix_of(word: str, stem: str) -> Affix:
    if not word.startswith(stem) and stem in word:
        prefix, _, suffix = word.partition(stem)
        return Affix(prefix, "", suffix)
    shared = shared_start(word, stem)
    return Affix("", stem[shared:], word[shared:])


class Morphology:
    def __init__(self, lexicon: Lexicon) -> None:
        self.forms: dict[Reading, list[str]] = {}
        for word, readings in lexicon.readings.items():
            for reading in readings:
                self.forms.setdefault(reading, []).append(word)
        self._stems = self._find_stems()

    def _find_stems(self) -> dict[Reading, str]:
        """A label is its own stem, unless it is an anaphor's, or most are unlike their words."""
        unlike = {
            reading: words
            for reading, words in self.forms.items()
            if not any(reading.label.casefold()[:3] in word for word in words)
        }
        if 2 * len(unlike) < len(self.forms):
            unlike = {each: words for each, words in unlike.items() if is_anaphor(each.label)}
        seen = Counter(
            affix_of(word, reading.label.casefold())
            for reading, words in self.forms.items()
            for word in (words if unlike and reading not in unlike else ())
        )
        for words in unlike.values():
            seen.update(dict.fromkeys((affix_of(*each) for each in _shared_stems(words)), 1))
        common = [affix for affix, count in seen.items() if count > _LEMMAS_FOR_AN_AFFIX]
        stems = {}
        for reading, words in unlike.items():
            votes = Counter({words[0]: 0})
            for word, affix in product(words, common):
                if stem := affix.off(word):
                    votes[stem] += seen[affix]
            stems[reading] = max(votes, key=lambda stem: (votes[stem], -len(stem)))
        return stems

    def stem(self, reading: Reading) -> str:
        return self._stems.get(reading) or reading.label.casefold()

    def affix(self, word: str, reading: Reading) -> Affix:
        return affix_of(word, self.stem(reading))

    @cached_property
    def regular(self) -> dict[str, set[Affix]]:
        """By sort, the affixes that several lemmas take."""
        counts = Counter(
            (reading.word_class.sort, self.affix(word, reading))
            for reading, words in self.forms.items()
            for word in words
        )
        found: dict[str, set[Affix]] = {sort: set() for sort, _ in counts}
        for (sort, affix), count in counts.items():
            if count >= _LEMMAS_FOR_AN_AFFIX:
                found[sort].add(affix)
        return found

    @cached_property
    def _seen(self) -> set[Affix]:
        return {self.affix(word, r) for r, words in self.forms.items() for word in words}

    def morphemes(self, affix: Affix, sort: str) -> tuple[Affix, ...]:
        """The two regular affixes of which this one is made, if there are two."""
        prefix, cut, suffix = affix
        pairs = [(Affix(prefix, "", ""), Affix("", cut, suffix))] if prefix and suffix else []
        for at in range(1, len(suffix)):
            pairs.append((Affix(prefix, cut, suffix[:at]), Affix("", "", suffix[at:])))
        for at in range(1, len(prefix)):
            pairs.append((Affix(prefix[:at], "", ""), Affix(prefix[at:], cut, suffix)))
        regular = self.regular.get(sort, set())
        return next((pair for pair in pairs if regular.issuperset(pair)), ())

    def relatives(self, word: str) -> list[Reading]:
        """Known lemmas of which an unknown word is a form, by one affix that was seen, or two."""
        found = []
        for reading in self.forms:
            stem, sort = self.stem(reading), reading.word_class.sort
            if len(stem) >= _SHORTEST_STEM and stem[: max(_SHORTEST_STEM, len(stem) - 2)] in word:
                affix = affix_of(word, stem)
                is_seen = affix in self.regular[sort] or (not affix.cut and affix in self._seen)
                if word == stem or is_seen or self.morphemes(affix, sort):
                    found.append(reading)
        return found
