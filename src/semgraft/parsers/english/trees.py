"""Dependency trees: what a model knows of its treebank, its examples, and its decoder."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from semgraft.decoding.trees import MH4_WORDS, best_tree, expresses
from semgraft.errors import InputError
from semgraft.graph import Edge, Graph, Node, Origin, Pairs, Remarks
from semgraft.parsers.english import characters
from semgraft.parsers.english.confidence import Analysis
from semgraft.parsers.english.stages import Array, Encoded, Stages
from semgraft.parsers.english.validity import Constraints, Tree
from semgraft.parsers.sentences import MAX_TOKENS
from semgraft.scoring.trees import heads_of
from semgraft.text import boundaries, english
from semgraft.text.lemmas import Speller, shared_start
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
_CHUNK = re.compile(r"\S+")
_CLITIC = re.compile(r"['’‘ʼ´`]?(s|m|d|r|re|ve|ll)|n['’‘ʼ´`]?t|not|na|ta|['’ʼ´]", re.IGNORECASE)
_WORD_CLASSES = {"NOUN": "n", "PROPN": "n", "VERB": "v", "AUX": "v", "ADJ": "a", "ADV": "r"}
_INFLECTED = ("NNS", "NNPS", "VBD", "VBG", "VBN", "VBZ", "JJR", "JJS", "RBR", "RBS")


class TreeDecoder:
    notation = "conllu"

    def __init__(self, tables: TreeTables, stages: Stages) -> None:
        self.tables, self.stages, self.search = tables, stages, "unrestricted"
        self.compose: Callable[[Encoded, Array], list[Array]] | None = None
        """The search called `composer`, which only a model that was trained with it has."""
        self.english = False
        """Whether the rules of English and the constraints of its treebank apply."""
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
        for text, own in zip(texts, places, strict=True) if self.english else ():
            for chunk in _CHUNK.finditer(text):
                for at in () if chunk[0].isalpha() else boundaries.word_starts(chunk[0]):
                    starts[own.start + chunk.start() + at] = True
        return [characters.cut(text, starts[own]) for text, own in zip(texts, places, strict=True)]

    def analyse(self, encoded: Encoded, sentences: Sequence[Words]) -> list[Analysis[TreeExample]]:
        """An arc rests on two decisions: its head and its relation."""
        (arcs,) = self.stages("arc_scores", *encoded)
        sentence, word = encoded.present.nonzero()
        head = np.concatenate(self.heads(encoded, arcs))
        dependents, heads = encoded.states[sentence, word], encoded.states[sentence, head]
        relations, tags = self.stages("label_scores", dependents, heads)
        columns = np.stack([head, np.where(head == word, -1, relations.argmax(1)), tags.argmax(1)])
        evidence = np.stack([arcs[sentence, word, head], relations.max(1)], 1)
        ends, analyses = encoded.present.sum(1).cumsum().tolist(), []
        for at, (words, end) in enumerate(zip(sentences, ends, strict=True)):
            size = len(words.forms)
            tree, own = Tree(*columns[:, end - size : end].tolist()), evidence[end - size : end]
            if self.english:
                tree, own = self._valid(
                    tree, own, words, encoded.states[at], arcs[at, :size, :size]
                )
            root = tree.relations.index(-1)
            decisions = np.concatenate([own[:root], own[root + 1 :]])
            analyses.append(Analysis(TreeExample(words, *tree), decisions, float(own[root, 0])))
        return analyses

    @cached_property
    def _constraints(self) -> Constraints:
        return Constraints(self.tables.relations, self._taggings)

    def _valid(
        self, tree: Tree, evidence: Array, words: Words, states: Array, arcs: Array
    ) -> tuple[Tree, Array]:
        def labels(dependents: Array, heads: Array) -> Sequence[Array]:
            return self.stages("label_scores", states[dependents], states[heads])

        def allowed(heads: list[int]) -> bool:
            return self.search not in ("projective", "mh4") or expresses(
                np.array(heads), self.search
            )

        touching = [False, *(a[1] == b[0] for a, b in pairwise(words.spans))]
        mended = self._constraints.mend(tree, touching, arcs, labels, allowed)
        if mended is tree:
            return tree, evidence
        word, head = np.arange(len(arcs)), np.array(mended.heads)
        relations = labels(word, head)[0][word, mended.relations]
        return mended, np.stack([arcs[word, head], relations], 1)

    def heads(self, encoded: Encoded, arcs: Array) -> list[Array]:
        if self.search == "composer" and self.compose is not None:
            return self.compose(encoded, arcs)
        sized = zip(arcs, encoded.present.sum(1).tolist(), strict=True)
        return [best_tree(scores[:size, :size], self.search) for scores, size in sized]

    def graph(self, tree: TreeExample, attributes: Iterator[Pairs], remarks: Remarks) -> Graph:
        text, spans, forms = tree.words
        nodes, edges, tops = [], [], []
        for at, (span, form, head) in enumerate(zip(spans, forms, tree.heads, strict=True)):
            columns = self._columns(form, tree.taggings[at], self.english)
            if at + 1 < len(spans) and spans[at + 1][0] == span[1]:
                columns += _NO_SPACE
            nodes.append(Node(at + 1, form, (span,), columns))
            if head == at:
                tops.append(at + 1)
            else:
                relation = self.tables.relations[tree.relations[at]]
                edges.append(Edge(head + 1, at + 1, relation, next(attributes)))
        for edge in edges if self.english else ():
            if edge.label == "goeswith":
                nodes[edge.target - 1] = _with(nodes[edge.target - 1], lemma="")
                nodes[edge.source - 1] = _misspelled(nodes[edge.source - 1])
        parts = tuple(nodes), tuple(edges), tuple(tops)
        return Graph(text, *parts, kind="tree", origin=_CONLLU, remarks=remarks)

    def _spell_columns(self, form: str, number: int, in_english: bool) -> Pairs:
        tagging, speller = self._taggings[number], self.tables.speller
        slot, family = tagging.lemma_slot
        if not speller or slot not in speller.seen:
            lemma = "_"
        elif in_english:
            seen = (speller.seen[key].get(form) for key in (slot, family))
            lemma = next(filter(None, seen), None) or _english_lemma(form, tagging)
        else:
            lemma = speller.spell(slot, family, form)
        columns = {"lemma": lemma, **tagging._asdict()}
        return tuple((name, value) for name, value in columns.items() if value != "_")


def with_multiword_tokens(tree: Graph) -> Graph:
    """As in EWT, a word and the clitics that touch it are one token: `don't`, `Kim's`, `cannot`."""
    tokens: list[list[Node]] = []
    for host, word in pairwise(tree.nodes):
        if host.anchors[0][1] != word.anchors[0][0] or not _CLITIC.fullmatch(word.label or ""):
            continue
        if (
            word.get("upos") in ("AUX", "PART", "PRON", "VERB", "ADP")
            and host.get("upos") != "PUNCT"
        ):
            tokens += [] if tokens and tokens[-1][-1] is host else [[host]]
            tokens[-1].append(word)
    rows = []
    for first, *_, last in tokens:
        form = tree.text[first.anchors[0][0] : last.anchors[0][1]]
        cells = [f"{first.id}-{last.id}", form, *"_" * 7, last.get("misc", "_")]
        rows.append((first.id - 1, "\t".join(cells)))
    return replace(tree, origin=replace(tree.origin, extra_rows=tuple(rows))) if rows else tree


def _english_lemma(form: str, tagging: Tagging) -> str:
    """Names, adjectives of names and acronyms keep their capitals, as in EWT."""
    upos, xpos, feats = tagging
    inflected = xpos in _INFLECTED and "Number=Ptan" not in feats
    if upos not in _WORD_CLASSES or (upos == "PROPN" and not inflected):
        return form if upos in ("PROPN", "NUM", "SYM", "X", "PUNCT") else form.lower()
    lemma = english.lemmas(form, _WORD_CLASSES[upos], inflected)[0]
    named = (upos == "ADJ" and form.istitle()) or (upos == "NOUN" and form[:2].isupper())
    if upos == "PROPN" or (named and not english.is_english(lemma)):
        kept = shared_start(form.lower(), lemma)
        return form[:kept] + lemma[kept:]
    return lemma


def _misspelled(word: Node) -> Node:
    """The first part of a word that was typed with a space in it."""
    features = {*word.get("feats", "Typo=Yes").split("|"), "Typo=Yes"}
    return _with(word, feats="|".join(sorted(features, key=str.lower)))


def _with(word: Node, **columns: str) -> Node:
    said = dict(word.properties) | columns
    return replace(word, properties=tuple(pair for pair in said.items() if pair[1]))
