"""What DEAR counts from the training set before it trains, and sentences as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from semgraft.nn.tensors import Ints
from semgraft.parsers.logical import Gold, find_control
from semgraft.parsers.logical.lexicon import Reading, Tagged, Tagger, learn_tagger
from semgraft.parsers.reinforce.dear import Settings

ENTITY, PREDICATE = 0, 1
TYPE_PAIRS = 4
RELATIVE_CLAUSE = 2 * ENTITY + PREDICATE
"""An edge's type pair is twice its head's type plus its dependent's."""
ARGUMENT = 2 * PREDICATE + ENTITY
NO_ROLE = -1


class Encoded(NamedTuple):
    tokens: Ints
    classes: Ints
    """For each token, the id that stands for its class; a function word stands for itself."""
    content: Ints
    """The positions of the content words."""
    types: Ints


class Tables(Struct, frozen=True, dict=True):
    tagger: Tagger
    by_lemma: bool
    vocabulary: list[str]
    roles: list[str]
    choices: list[list[int]]
    """The roles seen with each type pair."""
    control: list[tuple[int, int, int]]
    """A clause's role, the role that the clause lacks, and the head's role that fills it."""
    question_mark: bool = False
    """Whether a closing `?`, which the tagger drops, is put back for the encoder."""

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {entry: number for number, entry in enumerate(self.vocabulary)}

    def encode(self, tagged: Tagged) -> Encoded:
        ids = self._ids
        tokens = [ids.get(word, 0) for word in tagged.words]
        if self.question_mark and tagged.text.endswith("?") and tagged.words[-1:] != ["?"]:
            tokens.append(ids.get("?", 0))
        classes = list(tokens)
        for node, reading in zip(tagged.nodes, tagged.readings, strict=True):
            classes[node.id] = ids.get(_class_entry(reading), 0)
            entry = _lemma_entry(reading) if self.by_lemma else tagged.words[node.id]
            tokens[node.id] = ids.get(entry, classes[node.id])
        content = [node.id for node in tagged.nodes]
        types = [_type(reading.word_class.sort) for reading in tagged.readings]
        return Encoded(*(np.array(row, np.int64) for row in (tokens, classes, content, types)))

    def gold_roles(self, gold: Gold, content: Ints) -> Ints:
        """The role of each ordered pair of content words, row by row."""
        index = {position: number for number, position in enumerate(content.tolist())}
        roles = [NO_ROLE] * len(index) ** 2
        for source, target, role in gold.edges:
            if source in index and target in index:
                roles[index[source] * len(index) + index[target]] = self.roles.index(role)
        return np.array(roles, np.int64)


def _type(sort: str) -> int:
    return PREDICATE if sort == "event" else ENTITY


def _class_entry(reading: Reading) -> str:
    return f"<{reading.word_class.sort} {reading.word_class.constant}>"


def _lemma_entry(reading: Reading) -> str:
    return f"{reading.label} {reading.word_class.sort}"


def learn_tables(golds: Sequence[Gold], stand_ins: dict[str, str], settings: Settings) -> Tables:
    by_lemma = settings.embed == "lemma"
    tagger = learn_tagger(golds, stand_ins)
    entries = set(tagger.lexicon.function_words)
    for word, readings in tagger.lexicon.readings.items():
        for reading in readings:
            entries |= {_class_entry(reading), _lemma_entry(reading) if by_lemma else word}
    typed = {
        (2 * _type(gold.nodes[s].get("sort")) + _type(gold.nodes[t].get("sort")), role)
        for gold in golds
        for s, t, role in gold.edges
    }
    roles = sorted({role for _, role in typed}) or [""]
    choices = [
        sorted(roles.index(role) for pair, role in typed if pair == wanted) or [0]
        for wanted in range(TYPE_PAIRS)
    ]
    control = [(roles.index(a), roles.index(b), roles.index(c)) for a, b, c in find_control(golds)]
    vocabulary = ["<unknown>", *sorted(entries)]
    return Tables(tagger, by_lemma, vocabulary, roles, choices, control, settings.question_mark)
