"""Dependency trees: a head, a relation and a part of speech for each word."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from semgraft.decoding.trees import MH4_WORDS, best_tree
from semgraft.graph import Edge, Graph, Node
from semgraft.nn.tensors import Ints, padded
from semgraft.parsers.neural.composer import Composer
from semgraft.parsers.neural.encoder import Encoded
from semgraft.parsers.neural.scorers import Pointer, hidden_layer
from semgraft.parsers.neural.segmenter import Segmenter
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.protocols import MAX_TOKENS
from semgraft.scoring.attachment import heads_of
from semgraft.text.words import Words


class TreeTables(Struct, frozen=True, tag="trees"):
    relations: list[str]
    tags: list[str]

    @classmethod
    def learn(cls, trees: list[Graph]) -> TreeTables:
        relations = {edge.label or "_" for tree in trees for edge in tree.edges}
        tags = {node.get("upos", "_") for tree in trees for node in tree.nodes}
        return cls(sorted(relations or {"_"}), sorted(tags))


class TreeExample(NamedTuple):
    words: Words
    heads: list[int]
    relations: list[int]
    """-1 for the root."""
    tags: list[int]


def tree_example(tree: Graph, tables: TreeTables) -> TreeExample:
    labels = {edge.target: tables.relations.index(edge.label or "_") for edge in tree.edges}
    relations = [labels.get(node.id, -1) for node in tree.nodes]
    tags = [tables.tags.index(node.get("upos", "_")) for node in tree.nodes]
    return TreeExample(Words.of_tree(tree), heads_of(tree), relations, tags)


class TreeScorer(nn.Module):
    def __init__(self, tables: TreeTables, width: int, settings: Settings) -> None:
        super().__init__()
        self.tables, self.decoder = tables, str(settings.decoder)
        size, dropout = settings.size, settings.dropout
        self.segmenter = Segmenter(max(8, size // 4))
        self.arcs = Pointer(width, size, dropout)
        self.relation = nn.Sequential(
            hidden_layer(3 * width, 2 * size, dropout), nn.Linear(2 * size, len(tables.relations))
        )
        self.tag = nn.Linear(width, len(tables.tags))
        self.composer = Composer(width, settings) if settings.decoder == "composer" else None

    @property
    def longest(self) -> int:
        return MH4_WORDS if self.decoder == "mh4" else MAX_TOKENS

    def split(self, texts: Sequence[str]) -> list[Words]:
        return self.segmenter.split(texts)

    def losses(self, encoded: Encoded, examples: Sequence[TreeExample]) -> dict[str, Tensor]:
        """Each summed over the batch."""
        present = encoded.present
        _, heads, relations, tags = zip(*examples, strict=True)
        head, relation, tag = (
            padded(each, 0).to(present.device) for each in (heads, relations, tags)
        )
        arcs = self.arc_scores(encoded)
        named = self._relation_scores(encoded, head)
        losses = {
            "arcs": -arcs.gather(2, head[..., None])[present].sum(),
            "relations": cross_entropy(named, relation[present], ignore_index=-1, reduction="sum"),
            "tags": cross_entropy(self.tag(encoded.states[present]), tag[present], reduction="sum"),
            "words": self.segmenter.loss([example.words for example in examples]),
        }
        if self.composer is not None:
            losses["composer"] = self.composer.loss(encoded, arcs.detach(), np.concatenate(heads))
        return losses

    def arc_scores(self, encoded: Encoded) -> Tensor:
        """`[sentences, dependent, head]` log-probabilities, with the root's on the diagonal."""
        scores: Tensor = self.arcs(*encoded)[:, 0].log_softmax(-1)
        return scores

    def decode(self, encoded: Encoded, arcs: Tensor) -> list[Ints]:
        if self.decoder == "composer" and self.composer is not None:
            return self.composer.decode(encoded, arcs)
        sized = zip(arcs.cpu().numpy(), encoded.present.sum(1).tolist(), strict=True)
        return [best_tree(scores[:size, :size], self.decoder) for scores, size in sized]

    def predict(self, encoded: Encoded, sentences: Sequence[Words]) -> list[Graph]:
        heads = [tree.tolist() for tree in self.decode(encoded, self.arc_scores(encoded))]
        scores = self._relation_scores(encoded, padded(heads, 0).to(encoded.states.device))
        sizes = [*map(len, heads)]
        relations = scores.argmax(1).cpu().split(sizes)
        tags = self.tag(encoded.states[encoded.present]).argmax(1).cpu().split(sizes)
        return [
            self._tree(TreeExample(words, head, relation.tolist(), tag.tolist()))
            for words, head, relation, tag in zip(sentences, heads, relations, tags, strict=True)
        ]

    def _relation_scores(self, encoded: Encoded, heads: Tensor) -> Tensor:
        states, present = encoded
        own, above = states[present], states.take_along_dim(heads[..., None], 1)[present]
        scores: Tensor = self.relation(torch.cat([own, above, own * above], 1))
        return scores

    def _tree(self, found: TreeExample) -> Graph:
        text, spans, forms = found.words
        nodes, edges = [], []
        for at, (span, form, head) in enumerate(zip(spans, forms, found.heads, strict=True)):
            said = [("upos", self.tables.tags[found.tags[at]])]
            if at + 1 < len(spans) and spans[at + 1][0] == span[1]:
                said.append(("misc", "SpaceAfter=No"))
            nodes.append(Node(at + 1, form, (span,), tuple(p for p in said if p[1] != "_")))
            if head != at:
                edges.append(Edge(head + 1, at + 1, self.tables.relations[found.relations[at]]))
        tops = tuple(at + 1 for at, head in enumerate(found.heads) if head == at)
        return Graph(text, tuple(nodes), tuple(edges), tops, meta=(("notation", "conllu"),))
