"""DEAR's Composer as a decoder: arcs are made one at a time, each with a Tree-LSTM merge."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.decoding.forest import Forest, choose
from semgraft.nn.tensors import Ints, log_sum_exp, rows
from semgraft.nn.tree_lstm import Composition, State, TreeLSTM
from semgraft.parsers.neural.encoder import WordStates
from semgraft.parsers.neural.settings import Settings


class Composer(nn.Module):
    """An arc's score is the one that the other decoders get, plus that of the merged state."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        self.attached_heads = settings.attached_heads
        self.leaf = nn.Linear(width, 2 * settings.composer_size)
        self.tree_lstm = TreeLSTM(settings.composer_size)
        self.query = nn.Parameter(torch.randn(settings.composer_size))

    def loss(self, encoded: WordStates, arcs: Tensor, gold: Ints) -> Tensor:
        """The oracle allows any gold arc that leaves the rest of the tree within reach.

        `gold` holds each word's head within its sentence. The best-scoring such arc is followed.
        """
        forest, loss = self._forest(encoded), arcs.new_zeros(())
        head = np.arange(len(gold)) - forest.place + gold
        for composition, scores, owners in self._steps(forest, encoded, arcs):
            right = head[forest.dependent] == forest.head
            if not self.attached_heads:
                waiting = np.bincount(head[forest.parent < 0], minlength=len(head))
                right &= waiting[forest.dependent] == 0
            allowed = np.flatnonzero(right)
            good = rows(scores, allowed)
            loss = loss + (log_sum_exp(scores, owners) - log_sum_exp(good, owners[allowed])).sum()
            best = choose(good.detach().cpu().numpy(), owners[allowed], None)
            composition.add_states(forest.attach(allowed[best]))
        return loss

    def decode(self, encoded: WordStates, arcs: Tensor) -> list[Ints]:
        forest = self._forest(encoded)
        for composition, scores, owners in self._steps(forest, encoded, arcs):
            composition.add_states(forest.attach(choose(scores.cpu().numpy(), owners, None)))
        heads = np.where(forest.parent < 0, forest.place, forest.place[forest.parent])
        return np.split(heads, np.cumsum(forest.sizes)[:-1])

    def _forest(self, encoded: WordStates) -> Forest:
        sizes = encoded.present.sum(1).cpu().numpy()
        return Forest(sizes, np.arange(len(sizes)), self.attached_heads)

    def _steps(
        self, forest: Forest, encoded: WordStates, arcs: Tensor
    ) -> Iterator[tuple[Composition, Tensor, Ints]]:
        """The score of each open arc, and which of the unfinished sentences it is in."""
        hidden, cell = self.leaf(encoded.states[encoded.present]).chunk(2, 1)
        leaves = State(hidden.tanh(), cell)
        composition = Composition(self.tree_lstm, self.query, leaves, forest.sizes)
        merged, flat, longest = arcs.new_empty(0), arcs.flatten(), arcs.shape[1]
        while not forest.finished:
            merged = torch.cat([merged, composition.scores(forest.open_pairs())])
            sentence = forest.rollout[forest.head]
            cell_of = (sentence * longest + forest.place[forest.dependent]) * longest
            scores = rows(merged, forest.pair) + rows(flat, cell_of + forest.place[forest.head])
            yield composition, scores, np.cumsum(np.diff(sentence, prepend=sentence[0]) > 0)
