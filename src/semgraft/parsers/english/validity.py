"""The constraints that Universal Dependencies puts on a tree, and a search that meets them.

They are those that UD's validator checks at level 3. A tree that breaks one is changed a word at a
time: of all changes of a word's head, relation and tagging, the likeliest that mends a fault.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from semgraft.graph.crossing import crossing_pairs, has_crossing
from semgraft.parsers.english.stages import BARRED, Array

_ONLY_TAGS = {
    "det": "DET PRON",
    "nummod": "NUM NOUN SYM",
    "advmod": "ADV ADJ CCONJ DET PART SYM",
    "expl": "PRON DET PART",
    "aux": "AUX",
    "cop": "AUX PRON DET SYM",
    "punct": "PUNCT",
    "goeswith": "X",
}
_BARRED_TAGS = {
    "case": "PROPN ADJ PRON DET NUM AUX",
    "mark": "NOUN PROPN ADJ PRON DET NUM AUX INTJ",
    "cc": "NOUN PROPN ADJ PRON DET NUM VERB AUX INTJ",
    "fixed": "PROPN",
}
_UNDER_ANY = {"goeswith", "reparandum", "conj", "punct"}
_UNDER_MARKER = _UNDER_ANY | {"advmod", "obl", "fixed", "cc"}
_DEPENDENTS = {
    **dict.fromkeys(("mark", "case", "clf"), _UNDER_MARKER),
    **dict.fromkeys(("aux", "cop"), _UNDER_ANY | {"fixed", "cc"}),
    "det": _UNDER_MARKER | {"det", "case", "clf", "flat", "compound", "discourse", "parataxis"},
    "cc": _UNDER_ANY | {"fixed"},
    "fixed": _UNDER_ANY,
    "goeswith": set(),
    "punct": {"punct"},
}
"""All that may depend on a function word."""
_RIGHTWARD = {"conj", "fixed", "flat", "goeswith", "appos"}
_NOMINAL = {"nsubj", "obj", "iobj", "obl", "vocative", "dislocated", "expl", "nmod"}
_CLAUSAL = {"cop", "nsubj", "csubj"}

_HEADS = 6
"""A word's likeliest heads, which are tried beside its neighbours and its grandparent."""
_TRIES = 200
_MOST_TRIES = 2000
"""For one fault, and for one sentence."""

LabelScores = Callable[[Array, Array], Sequence[Array]]
"""From words and their heads to the log-probabilities of relations and of taggings."""


class Tree(NamedTuple):
    heads: list[int]
    """The root is its own."""
    relations: list[int]
    """-1 for the root."""
    taggings: list[int]


class Constraints:
    def __init__(self, relations: Sequence[str], taggings: Sequence[tuple[str, str, str]]) -> None:
        """A tagging is a UPOS, an XPOS and features."""
        self._names = [*(name.partition(":")[0] for name in relations), "root"]
        self._single = [*map(_single_role, relations), ""]
        self._upos = [upos for upos, _, _ in taggings]
        self._features = [_features(feats) for _, _, feats in taggings]
        self._roles = [f.get("ExtPos", u) for u, f in zip(self._upos, self._features, strict=True)]
        self._fits = [
            [*map(_fits, [name] * len(taggings), self._roles, self._features)]
            for name in self._names
        ]
        self._misfit = np.where(self._fits, 0, BARRED)

    def faults(self, tree: Tree, touching: Sequence[bool]) -> list[tuple[int, ...]]:
        """For each broken constraint, the words of which one must change.

        `touching` says which words follow the one before with no space.
        """
        heads, relations, taggings = tree
        names = [self._names[relation] for relation in relations]
        found: list[tuple[int, ...]] = []
        filled: dict[tuple[int, str], int] = {}
        for word, (head, relation, tagging) in enumerate(zip(*tree, strict=True)):
            name, above = names[word], names[head]
            if not self._fits[relation][tagging] or (name in _RIGHTWARD and word < head):
                found.append((word,))
            if above in _DEPENDENTS and name not in _DEPENDENTS[above]:
                found += [(word, head)] * (not self._is_excused(tree, word))
            if role := self._single[relation]:
                first = filled.setdefault((head, role), word)
                found += [(word, first)] * (first != word)
            elif name == "fixed" and self._roles[taggings[head]] == "PROPN":
                found.append((word, head))
            elif name == "goeswith":
                follows = word - 1 == head or (heads[word - 1], names[word - 1]) == (head, name)
                found += [(word,)] * (touching[word] or not follows)
            elif name == "obl" and above in _NOMINAL:
                siblings = (other for other, own in zip(names, heads, strict=True) if own == head)
                noun = self._upos[taggings[head]] in ("NOUN", "PROPN", "PRON")
                found += [(word, head)] * (noun and _CLAUSAL.isdisjoint(siblings))
        return found + _crossed_marks(heads, names)

    def mend(
        self,
        tree: Tree,
        touching: Sequence[bool],
        arcs: Array,
        labels: LabelScores,
        allowed: Callable[[list[int]], bool],
    ) -> Tree:
        """`arcs[word, head]` is a log-probability, and `allowed` says which heads may be."""
        faults, tries, stuck = self.faults(tree, touching), 0, set[tuple[int, ...]]()
        while tries < _MOST_TRIES and (fault := next((f for f in faults if f not in stuck), ())):
            for changed in self._changes(tree, fault, arcs, labels):
                tries += 1
                left = self.faults(changed, touching)
                if len(left) < len(faults) and allowed(changed.heads):
                    tree, faults = changed, left
                    stuck.clear()
                    break
            else:
                stuck.add(fault)
        return tree

    def _changes(
        self, tree: Tree, words: Sequence[int], arcs: Array, labels: LabelScores
    ) -> Iterator[Tree]:
        """The trees that differ in one of these words, likeliest first."""
        pairs = np.array([(word, head) for word in words for head in _heads(tree, word, arcs)])
        word, head = pairs.T
        relations, taggings = labels(word, head)
        # The root's relation comes last, and is the root's alone.
        is_root = (word == head)[:, None]
        relations = np.hstack([np.where(is_root, BARRED, relations), np.where(is_root, 0, BARRED)])
        fitting = taggings[:, None, :] + self._misfit
        scores = arcs[word, head][:, None] + relations + fitting.max(2)
        for own in words:  # Its present head is its first.
            row = int((word == own).argmax())
            now = relations[row, tree.relations[own]] + taggings[row, tree.taggings[own]]
            scores[word == own] -= arcs[own, tree.heads[own]] + now
        for place in np.argsort(-scores, axis=None)[:_TRIES].tolist():
            row, relation = divmod(place, scores.shape[1])
            if scores[row, relation] < BARRED / 2:
                return
            changed, at = Tree(*map(list, tree)), word[row]
            changed.heads[at] = int(head[row])
            changed.relations[at] = -1 if is_root[row, 0] else relation
            changed.taggings[at] = int(fitting[row, relation].argmax())
            yield changed

    def _is_excused(self, tree: Tree, word: int) -> bool:
        """A function word may be negated, and a possessive determiner modified."""
        head, tagging = tree.heads[word], tree.taggings[word]
        name, above = self._names[tree.relations[word]], self._names[tree.relations[head]]
        if name == "advmod" and above != "punct" and self._upos[tagging] in ("PART", "ADV"):
            return self._features[tagging].get("Polarity") == "Neg"
        possessive = self._features[tree.taggings[head]].get("Poss") == "Yes"
        return above == "det" and possessive and name in ("appos", "acl", "nmod")


def _features(feats: str) -> dict[str, str]:
    return {name: value for name, _, value in (f.partition("=") for f in feats.split("|")) if value}


def _single_role(relation: str) -> str:
    """A head has one subject and one object at most."""
    name = relation.partition(":")[0]
    if name in ("nsubj", "csubj") and not relation.endswith(":outer"):
        return "subject"
    return "object" if name == "obj" else ""


def _fits(relation: str, tag: str, features: dict[str, str]) -> bool:
    if relation in _ONLY_TAGS:
        return tag in _ONLY_TAGS[relation].split() and not (relation == "goeswith" and features)
    return relation == "root" or tag not in ("PUNCT", *_BARRED_TAGS.get(relation, "").split())


def _crossed_marks(heads: list[int], names: list[str]) -> list[tuple[int, ...]]:
    """Each punctuation mark that causes a crossing, with the first word whose arc it crosses.

    An arc may leave from under the mark's head, on the far side: `Who did you say that Kim saw?`
    """
    arcs = [(-1 if head == word else head, word) for word, head in enumerate(heads)]
    if not has_crossing(arcs):
        return []
    found: dict[int, tuple[int, ...]] = {}
    for mark, word in np.argwhere(crossing_pairs(arcs)).tolist():
        if names[mark] == "punct" and mark not in found:
            low, high = sorted(arcs[word])
            inner = high if mark > high else low
            if low < mark < high or not _is_below(heads, inner, heads[mark]):
                found[mark] = mark, word
    return [*found.values()]


def _is_below(heads: list[int], word: int, head: int) -> bool:
    while word not in (head, heads[word]):
        word = heads[word]
    return word == head


def _heads(tree: Tree, word: int, arcs: Array) -> list[int]:
    """Its present head, and then others that leave a tree with the same root."""
    heads = tree.heads
    if heads[word] == word:
        return [word]

    near = [other for other in (word - 1, word + 1) if 0 <= other < len(heads)]
    others = [*np.argsort(-arcs[word])[:_HEADS].tolist(), heads[heads[word]], *near]
    others += [heads[other] for other in near]
    return [
        head for head in dict.fromkeys([heads[word], *others]) if not _is_below(heads, head, word)
    ]
