"""The layers that score dependency trees, and find their words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, gelu

from semgraft.nn.tensors import on, padded
from semgraft.parsers.english import characters
from semgraft.parsers.english.trees import TreeExample, TreeTables
from semgraft.parsers.neural.composer import Composer
from semgraft.parsers.neural.encoder import WordStates
from semgraft.parsers.neural.scorers import ByParts, Pointer, hidden_layer
from semgraft.parsers.neural.settings import Settings
from semgraft.text.tokens import Words


class Segmenter(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(characters.FEATURES, width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.layers = nn.ModuleList(
            nn.Conv1d(width, width, 5, padding=2 * step, dilation=step) for step in (1, 1, 3)
        )
        self.output = nn.Conv1d(width, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        states = self.embedding(features).sum(1).T[None]
        for layer in self.layers:
            states = states + gelu(layer(states))
        scores: Tensor = self.output(states)[0, 0]
        return scores

    def loss(self, sentences: Sequence[Words]) -> Tensor:
        features, places = characters.laid_out([words.text for words in sentences])
        wanted, counted = np.zeros((2, len(features)), np.float32)
        for words, place in zip(sentences, places, strict=True):
            counted[place] = 1
            wanted[[place.start + start for start, _ in words.spans]] = 1
        scores = self(on(features, self.embedding.weight)).float()
        return binary_cross_entropy_with_logits(
            scores, on(wanted, scores), on(counted, scores), reduction="sum"
        )


class TreeScorer(nn.Module):
    def __init__(self, tables: TreeTables, width: int, settings: Settings) -> None:
        super().__init__()
        self.tables, size, dropout = tables, settings.size, settings.dropout
        self.segmenter = Segmenter(max(8, size // 4))
        self.arcs = Pointer(width, size, dropout)
        self.relation = nn.Sequential(
            hidden_layer(3 * width, 2 * size, dropout), nn.Linear(2 * size, len(tables.relations))
        )
        number = {part: at for at, part in enumerate(tables.tags)}
        taggings = [[number[part] for part in tagging.parts()] for tagging in tables.taggings]
        self.tag: nn.Linear = ByParts(width, len(tables.tags), taggings)
        self.composer = Composer(width, settings) if settings.decoder == "composer" else None

    def losses(self, encoded: WordStates, examples: Sequence[TreeExample]) -> dict[str, Tensor]:
        """Each summed over the batch."""
        states, present = encoded
        _, heads, relations, taggings = zip(*examples, strict=True)
        head, relation, tagging = (
            padded(each, 0).to(present.device) for each in (heads, relations, taggings)
        )
        arcs = self.arc_scores(*encoded)
        above = states.take_along_dim(head[..., None], 1)
        named, tagged = self.label_scores(states[present], above[present])
        losses = {
            "arcs": -arcs.gather(2, head[..., None])[present].sum(),
            "relations": cross_entropy(named, relation[present], ignore_index=-1, reduction="sum"),
            "tags": cross_entropy(tagged, tagging[present], reduction="sum"),
        }
        with torch.autocast(states.device.type, enabled=False):
            losses["words"] = self.segmenter.loss([example.words for example in examples])
            if self.composer is not None:
                gold = np.concatenate(heads)
                losses["composer"] = self.composer.loss(encoded, arcs.detach(), gold)
        return losses

    def word_starts(self, characters: Tensor) -> Tensor:
        scores: Tensor = self.segmenter(characters)
        return scores

    def arc_scores(self, states: Tensor, present: Tensor) -> Tensor:
        """The root's are on the diagonal."""
        scores: Tensor = self.arcs(states, present)[:, 0].log_softmax(-1)
        return scores

    def label_scores(self, dependents: Tensor, heads: Tensor) -> tuple[Tensor, Tensor]:
        relations = self.relation(torch.cat([dependents, heads, dependents * heads], 1))
        return relations.float().log_softmax(1), self.tag(dependents)
