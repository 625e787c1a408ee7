"""What is known of words: the table of their treatments, and the table compiled from WordNet."""

from __future__ import annotations

import gzip
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from semgraft.logic.structure import Predication

DATA = Path(__file__).parent / "data"

Value = TypeVar("Value")

_ENDINGS = {
    "n": (("s", ""), ("es", ""), ("ies", "y"), ("men", "man")),
    "v": (("s", ""), ("es", ""), ("ies", "y"), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")),
    "a": (("ly", ""), ("ily", "y"), ("ly", "le")),
}


class Counting(Struct, frozen=True, forbid_unknown_fields=True):
    means: str
    words: str = ""
    scope: Literal["up", "down", ""] = ""


class ClauseTaking(Struct, frozen=True, forbid_unknown_fields=True):
    words: str = ""
    content: Literal["up", "down", "exact", "none"] = "exact"
    follows: Literal["oo", "+o", "-o", "o+", "o-", "++", "--", "+-", "-+"] = "oo"


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """The layout of `data/words.toml`."""

    determiners: dict[str, str]
    counts: dict[str, Counting]
    bounds: dict[str, tuple[str, int]]
    conjunctions: dict[str, str]
    connectives: dict[str, str]
    clauses: list[ClauseTaking]
    words: dict[str, str]
    same: dict[str, str]
    postulates: dict[str, list[str]]


def _by_word(lists: dict[str, str]) -> dict[str, str]:
    return {word: kind for kind, words in lists.items() for word in words.split()}


TABLE = msgspec.convert(tomllib.loads((DATA / "words.toml").read_text("utf-8")), Table)
COUNTS = _by_word({name: each.words for name, each in TABLE.counts.items()})
DETERMINERS = _by_word(TABLE.determiners) | COUNTS
CONJUNCTIONS = _by_word(TABLE.conjunctions)
CONNECTIVES = _by_word(TABLE.connectives)
CLAUSES = {word: each for each in reversed(TABLE.clauses) for word in each.words.split()}
LISTS = {name: frozenset(words.split()) for name, words in TABLE.words.items()}


def entry(table: dict[str, Value], predication: Predication, suffix: str = "") -> Value | None:
    """The most specific entry for a word."""
    word, lemma, sense = predication.word, predication.lemma, predication.sense.partition("-")[0]
    keys = (f"{word}_{sense}", word + suffix, lemma + suffix, word, lemma)
    return next((table[key] for key in keys if key in table), None)


def listed(predication: Predication, name: str) -> bool:
    return predication.word in LISTS[name] or predication.lemma in LISTS[name]


class WordNet(Struct, frozen=True):
    """What `tools/compile_wordnet.py` writes. A word is a lemma and a part of speech: `dog_n`."""

    version: Literal[1]
    senses: dict[str, list[int]]
    """The number of a word's usual senses, and then its synsets, the usual ones first."""
    parents: list[list[int]]
    opposites: dict[str, list[str]]
    things: frozenset[str]
    """Proper names, in lower case, that are not people's."""
    forms: dict[str, str]
    """The lemmas of irregular forms."""

    def lemma(self, form: str, pos: str) -> str:
        if f"{form}_{pos}" in self.forms:
            return self.forms[f"{form}_{pos}"]
        stems = (form.removesuffix(old) + new for old, new in _ENDINGS[pos] if form.endswith(old))
        return next((stem for stem in stems if f"{stem}_{pos}" in self.senses), form)


@cache
def wordnet() -> WordNet:
    packed = (DATA / "wordnet.json.gz").read_bytes()
    return msgspec.json.decode(gzip.decompress(packed), type=WordNet)


def senses(word: str) -> list[int]:
    return wordnet().senses.get(word.replace("+", "_"), [0])


@cache
def _kinds(word: str) -> frozenset[int]:
    """The synsets at and above a word's usual senses."""
    usual, *synsets = senses(word)
    found = synsets[:usual]
    for synset in found:
        found += [parent for parent in wordnet().parents[synset] if parent not in found]
    return frozenset(found)


def is_kind_of(word: str, other: str) -> bool:
    """Whether `other` is a synonym or a hypernym of a usual sense of `word`."""
    return word == other or not _kinds(word).isdisjoint(senses(other)[1:])
