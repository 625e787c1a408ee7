"""What a tree model knows of its treebank, and its training examples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from semgraft.graph import Graph, Node
from semgraft.scoring.attachment import heads_of
from semgraft.text.lemmas import Speller
from semgraft.text.words import Words


class Tagging(NamedTuple):
    """All that is said of a word's form. Only those that training had are ever predicted."""

    upos: str
    xpos: str = "_"
    feats: str = "_"

    @classmethod
    def of(cls, word: Node, morphology: bool) -> Tagging:
        return cls(*(word.get(name, "_") for name in cls._fields[: 3 if morphology else 1]))

    def parts(self) -> Iterator[str]:
        yield self.upos
        if self.xpos != "_":
            yield f"xpos {self.xpos}"
        if self.feats != "_":
            yield from self.feats.split("|")

    @property
    def lemma_slot(self) -> tuple[str, str]:
        """The slot, and the family of slots that inflect alike."""
        return " ".join(self), f"{self.upos} {self.xpos}"


class TreeTables(Struct, frozen=True, tag="trees", omit_defaults=True):
    relations: list[str]
    tags: list[str]
    """The parts of taggings: UPOS tags and, with morphology, XPOS tags and single features."""
    morphology: list[Tagging] = []
    speller: Speller | None = None

    @property
    def taggings(self) -> list[Tagging]:
        return self.morphology or [*map(Tagging, self.tags)]


class TreeExample(NamedTuple):
    words: Words
    heads: list[int]
    relations: list[int]
    """-1 for the root."""
    taggings: list[int]


def learn_trees(trees: list[Graph], morphology: bool) -> tuple[TreeTables, list[TreeExample]]:
    relations = sorted({edge.label or "_" for tree in trees for edge in tree.edges} or {"_"})
    tagged = [(word, Tagging.of(word, morphology)) for tree in trees for word in tree.nodes]
    taggings = sorted({tagging for _, tagging in tagged})
    tables = TreeTables(relations, sorted({part for each in taggings for part in each.parts()}))
    if morphology:
        speller = Speller.learn(
            (*tagging.lemma_slot, word.label, lemma)
            for word, tagging in tagged
            if word.label and (lemma := word.get("lemma"))
        )
        tables = TreeTables(relations, tables.tags, taggings, speller)
    number = {each: at for table in (relations, taggings) for at, each in enumerate(table)}

    def example(tree: Graph) -> TreeExample:
        labels = {edge.target: number[edge.label or "_"] for edge in tree.edges}
        own = [labels.get(word.id, -1) for word in tree.nodes]
        tags = [number[Tagging.of(word, morphology)] for word in tree.nodes]
        return TreeExample(Words.of_tree(tree), heads_of(tree), own, tags)

    return tables, [*map(example, trees)]
