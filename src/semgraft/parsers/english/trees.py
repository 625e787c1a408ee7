"""Dependency trees: what a model knows of its treebank, its examples, and its decoder."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from semgraft.decoding.trees import MH4_WORDS, best_tree
from semgraft.errors import InputError
from semgraft.graph import Edge, Graph, Node, Origin, Pairs, Remarks
from semgraft.parsers.english import characters
from semgraft.parsers.english.confidence import Analysis
from semgraft.parsers.english.stages import Array, Encoded, Stages
from semgraft.parsers.sentences import MAX_TOKENS
from semgraft.scoring.trees import heads_of
from semgraft.text.lemmas import Speller
from semgraft.text.tokens import Words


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


_NO_SPACE = (("misc", "SpaceAfter=No"),)
_CONLLU = Origin("conllu")


class TreeDecoder:
    notation = "conllu"

    def __init__(self, tables: TreeTables, stages: Stages) -> None:
        self.tables, self.stages, self.search = tables, stages, "unrestricted"
        self.compose: Callable[[Encoded, Array], list[Array]] | None = None
        """The search called `composer`, which only a model that was trained with it has."""
        self._taggings = tables.taggings
        self._columns = lru_cache(30_000)(self._spell_columns)

    @property
    def longest(self) -> int:
        return MH4_WORDS if self.search == "mh4" else MAX_TOKENS

    def use_search(self, name: str) -> None:
        if name == "composer" and self.compose is None:
            fix = "Train with --set decoder=composer, and do not export the model."
            raise InputError("this model has no Composer", fix)
        # Every tree is connected.
        self.search = "unrestricted" if name == "connected" else name

    def split(self, texts: Sequence[str]) -> list[Words]:
        features, places = characters.laid_out(texts)
        starts = (self.stages("word_starts", features)[0] > 0).tolist()
        return [characters.cut(text, starts[own]) for text, own in zip(texts, places, strict=True)]

    def analyse(self, encoded: Encoded, sentences: Sequence[Words]) -> list[Analysis[TreeExample]]:
        """An arc rests on two decisions: its head and its relation."""
        (arcs,) = self.stages("arc_scores", *encoded)
        sentence, word = encoded.present.nonzero()
        head = np.concatenate(self.heads(encoded, arcs))
        dependents, heads = encoded.states[sentence, word], encoded.states[sentence, head]
        relations, tags = self.stages("label_scores", dependents, heads)
        is_root = head == word
        columns = np.stack([head, np.where(is_root, -1, relations.argmax(1)), tags.argmax(1)])
        evidence = np.stack([arcs[sentence, word, head], relations.max(1)], 1)
        sizes = encoded.present.sum(1)
        return [
            Analysis(TreeExample(words, *own.tolist()), decisions, root)
            for words, own, decisions, root in zip(
                sentences,
                np.split(columns, sizes.cumsum()[:-1], 1),
                np.split(evidence[~is_root], (sizes - 1).cumsum()[:-1]),
                evidence[is_root, 0].tolist(),
                strict=True,
            )
        ]

    def heads(self, encoded: Encoded, arcs: Array) -> list[Array]:
        if self.search == "composer" and self.compose is not None:
            return self.compose(encoded, arcs)
        sized = zip(arcs, encoded.present.sum(1).tolist(), strict=True)
        return [best_tree(scores[:size, :size], self.search) for scores, size in sized]

    def graph(self, tree: TreeExample, attributes: Iterator[Pairs], remarks: Remarks) -> Graph:
        text, spans, forms = tree.words
        nodes, edges, tops = [], [], []
        for at, (span, form, head) in enumerate(zip(spans, forms, tree.heads, strict=True)):
            columns = self._columns(form, tree.taggings[at])
            if at + 1 < len(spans) and spans[at + 1][0] == span[1]:
                columns += _NO_SPACE
            nodes.append(Node(at + 1, form, (span,), columns))
            if head == at:
                tops.append(at + 1)
            else:
                relation = self.tables.relations[tree.relations[at]]
                edges.append(Edge(head + 1, at + 1, relation, next(attributes)))
        parts = tuple(nodes), tuple(edges), tuple(tops)
        return Graph(text, *parts, kind="tree", origin=_CONLLU, remarks=remarks)

    def _spell_columns(self, form: str, number: int) -> Pairs:
        tagging, speller = self._taggings[number], self.tables.speller
        slot, family = tagging.lemma_slot
        lemma = speller.spell(slot, family, form) if speller and slot in speller.seen else "_"
        columns = {"lemma": lemma, **tagging._asdict()}
        return tuple((name, value) for name, value in columns.items() if value != "_")
