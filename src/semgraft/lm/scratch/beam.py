"""The likeliest stacks after many prefixes at once, advanced a piece at a time.

What is dropped depends on the prefix alone, and what is left is renormalised before the next
piece is seen. So the beam is itself a proper and causal language model.

Most stacks differ only inside their phrases, and predict alike. Those whose items have the same
heads are merged: the likeliest goes on, with the weight of all.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semgraft.lm.backbones.softmax import log_sum
from semgraft.lm.protocol import Floats, floats
from semgraft.lm.scratch.actions import GENERATE, Brackets, Ints
from semgraft.lm.scratch.levels import cell, gated_sum
from semgraft.lm.scratch.network import Network
from semgraft.lm.scratch.pieces import END
from semgraft.nn.tensors import on
from semgraft.nn.tensors import rows as rows_of

FLOOR = 0
"""The base of the empty stack."""
_MARGIN, _MERGED_MARGIN = 4.0, 1.5
"""A stack is dropped once it is the width times e to this power less likely than the best."""
_HASH = 0x5851F42D4C957F2D
_ROWS_IN_CACHE = 192


class Stacks(NamedTuple):
    """A row for each stack."""

    prefix: Ints
    score: Floats
    below: Ints
    """A row of `Bases`."""
    head: Ints
    """The place of the piece that heads the top item."""
    text: np.ndarray
    """The top item in brackets, where trees are asked for."""
    item: Tensor
    memory: Tensor
    own_output: Tensor
    """That of the stack's LSTM."""
    output: Tensor
    """What predicts."""

    def take(self, rows: Ints) -> Stacks:
        arrays, index = (array[rows] for array in self[:5]), on(rows, self.item)
        return Stacks._make([*arrays, *(tensor.index_select(0, index) for tensor in self[5:])])

    @staticmethod
    def together(parts: Sequence[Stacks]) -> Stacks:
        fields = list(zip(*parts, strict=True))
        return Stacks._make([*map(np.concatenate, fields[:5]), *map(torch.cat, fields[5:])])


class Bases:
    """Stacks that have been built upon. A row is used again once nothing rests on it."""

    def __init__(self, like: Tensor) -> None:
        width = like.shape[1]
        self.item, self.memory = like.new_zeros(1, width), like.new_zeros(1, width)
        self.gates = like.new_zeros(1, 4 * width)
        """The recurrent product, which all that is put on this base shares."""
        self.below, self.depth = np.array([FLOOR]), np.array([-1])
        self.head, self.heads = np.array([0]), np.array([0])
        """That of its top item, and a hash of all its items' heads."""
        self.text = np.array([""], object)
        self._free = np.zeros(0, np.int64)

    def keep(self, stacks: Stacks, recurrent: Callable[[Tensor], Tensor]) -> Ints:
        """The rows of new bases. They must be all that the beam goes on with."""
        if len(self._free) < len(stacks.below):
            self._make_room(stacks.below)
        rows, self._free = np.split(self._free, [len(stacks.below)])
        index = on(rows, self.item)
        self.item.index_copy_(0, index, stacks.item)
        self.memory.index_copy_(0, index, stacks.memory)
        self.gates.index_copy_(0, index, recurrent(stacks.own_output))
        self.below[rows], self.depth[rows] = stacks.below, self.depth[stacks.below] + 1
        self.head[rows], self.heads[rows] = stacks.head, self.hashed(stacks.below, stacks.head)
        self.text[rows] = stacks.text
        return rows

    def hashed(self, below: Ints, head: Ints) -> Ints:
        hashes: Ints = (self.heads[below] + head + 1) * _HASH
        return hashes

    def texts(self, base: int) -> Iterator[str]:
        """A base's items, from the top down."""
        while self.depth[base] > 0:
            yield self.text[base]
            base = self.below[base]

    def _make_room(self, below: Ints) -> None:
        used, rows = np.zeros(len(self.below), bool), below
        used[FLOOR] = True
        while len(rows := np.unique(rows[~used[rows]])):
            used[rows], rows = True, self.below[rows]
        wanted = int(used.sum()) + len(below)
        if wanted > 0.75 * len(used):
            more = 2 * wanted - len(used)
            for name in ("item", "memory", "gates"):
                table = getattr(self, name)
                setattr(self, name, torch.cat([table, table.new_empty(more, table.shape[1])]))
            for name in ("below", "depth", "head", "heads", "text"):
                setattr(self, name, np.pad(getattr(self, name), (0, more)))
            used = np.pad(used, (0, more))
        self._free = np.flatnonzero(~used)


class Update(NamedTuple):
    """What a piece did to the stacks before it, for each piece that was read."""

    log_probs: Floats
    structural: Floats
    """The divergence of the stacks' new weights from their old ones."""
    overturned: Floats
    """The share of the weight that moved."""


class Beam:
    """It begins with one empty prefix. `stacks` are ready to generate, and sorted by prefix."""

    stacks: Stacks

    def __init__(self, network: Network, width: int, brackets: Brackets | None = None) -> None:
        self.network, self._brackets = network, brackets
        self._width, self._merges = width, network.settings.merge
        self._margin = math.log(width) + (_MERGED_MARGIN if self._merges else _MARGIN)
        self._bases, self._place = Bases(network.embeddings), 0
        nothing = network.embeddings.new_zeros(1, network.embeddings.shape[1])
        self._in_order = nothing, nothing
        one = np.zeros(1, np.int64)
        self._push(one + END, one, one, np.zeros(1), one + FLOOR)

    def read(self, prefixes: Ints, pieces: Ints, going_on: NDArray[np.bool_]) -> Update:
        """Put each piece after its prefix. Those `going_on` are the new prefixes, in order."""
        stacks, network = self.stacks, self.network
        edges = np.searchsorted(stacks.prefix, np.arange(self.prefixes + 1))
        counts = np.diff(edges)[prefixes]
        firsts, owner = np.cumsum(counts) - counts, np.repeat(np.arange(len(pieces)), counts)
        rows = (edges[prefixes] - firsts)[owner] + np.arange(len(owner))
        logits = (rows_of(stacks.output, rows) * network.embed(pieces[owner])).sum(1)
        logits += rows_of(network.piece_bias, pieces[owner])
        normalisers = torch.cat(self._normalisers or [log_sum(own) for _, own in self._logits()])
        prior = stacks.score[rows]
        joint = prior + floats(logits) - floats(normalisers)[rows]
        log_probs = np.logaddexp.reduceat(joint, firsts)
        posterior = joint - log_probs[owner]
        weights = np.exp(posterior)
        structural = np.add.reduceat(weights * (posterior - prior), firsts).clip(0)
        overturned = np.add.reduceat((weights - np.exp(prior)).clip(0), firsts)
        best = np.maximum.reduceat(posterior, firsts)
        if (kept := going_on[owner] & (posterior >= best[owner] - self._margin)).any():
            used, base_of = np.unique(rows[kept], return_inverse=True)
            bases = self._bases.keep(stacks.take(used), network.stack.recurrent)[base_of]
            renumbered = (np.cumsum(going_on) - 1)[owner[kept]]
            self._push(pieces[going_on], prefixes[going_on], renumbered, posterior[kept], bases)
        return Update(log_probs, structural, overturned)

    def distributions(self) -> Tensor:
        """log p(piece | prefix), `[prefixes, pieces]`, on the CPU."""
        network = self.network
        mixed = network.embeddings.new_zeros(self.prefixes, len(network.embeddings))
        weights = on(np.exp(self.stacks.score), mixed)[:, None]
        self._normalisers = []
        for rows, logits in self._logits():
            owners, log_probs = on(self.stacks.prefix[rows], mixed), logits.log_softmax(1)
            self._normalisers.append(logits[:, 0] - log_probs[:, 0])
            mixed.index_add_(0, owners, log_probs.exp_().mul_(weights[rows]))
        return mixed.clamp_(min=torch.finfo(mixed.dtype).tiny).log_().cpu()

    def likeliest(self) -> list[str]:
        """Each prefix's best stack, in brackets."""
        assert self._brackets
        best = np.searchsorted(self.stacks.prefix, np.arange(self.prefixes))
        tops, below = self.stacks.text[best], self.stacks.below[best]
        return [
            self._brackets.show(top, self._bases.texts(base))
            for top, base in zip(tops, below, strict=True)
        ]

    def _logits(self) -> Iterator[tuple[slice, Tensor]]:
        for first in range(0, len(self.stacks.score), _ROWS_IN_CACHE):
            rows = slice(first, first + _ROWS_IN_CACHE)
            yield rows, self.network.piece_logits(self.stacks.output[rows])

    def _push(self, pieces: Ints, parents: Ints, prefix: Ints, score: Floats, below: Ints) -> None:
        """There is a piece and a parent for each new prefix, and the rest for each new stack."""
        network, self.prefixes = self.network, len(pieces)
        leaves = network.embed(pieces)
        if reader := network.sequence:
            output, memory = (rows_of(part, parents) for part in self._in_order)
            self._in_order = cell(reader.input(leaves) + reader.recurrent(output), memory)
        self._place, self._normalisers = self._place + 1, list[Tensor]()
        text = self._brackets.pieces[pieces[prefix]] if self._brackets else prefix
        items, gates = (rows_of(x, prefix) for x in (leaves, network.stack.input(leaves)))
        head = np.full(len(prefix), self._place)
        self.stacks = self._ready(self._stacks(prefix, score, below, head, text, items, gates))

    def _stacks(
        self,
        prefix: Ints,
        score: Floats,
        below: Ints,
        head: Ints,
        text: np.ndarray,
        item: Tensor,
        gates: Tensor,
    ) -> Stacks:
        gates += rows_of(self._bases.gates, below)
        own, memory = cell(gates, rows_of(self._bases.memory, below))
        output = own + rows_of(self._in_order[0], prefix) if self.network.sequence else own
        return Stacks(prefix, score, below, head, text, item, memory, own, output)

    def _ready(self, stacks: Stacks) -> Stacks:
        """Try joins until none could enter the beam, and keep the best stacks that then generate.

        A join makes a stack shorter, so this ends. The best is always kept, so none is empty.
        """
        tried, best, bases = [], np.full(self.prefixes, -np.inf), self._bases
        while True:
            depth = bases.depth[stacks.below] + 1
            scores = floats(self.network.action_log_probs(stacks.output, depth))
            scores += stacks.score[:, None]
            tried.append(stacks._replace(score=scores[:, GENERATE]))
            np.maximum.at(best, stacks.prefix, scores[:, GENERATE])
            bar = best.copy()
            if self._merges:
                np.maximum.at(bar, stacks.prefix, scores.max(1))
            rows, joins = np.nonzero(scores[:, 1:] > bar[stacks.prefix, None] - self._margin)
            if not len(rows):
                break
            actions, base = joins + 1, stacks.below[rows]
            head = np.where(
                self.network.head_is_lower[actions], bases.head[base], stacks.head[rows]
            )
            kept, score = self._best(
                stacks.prefix[rows], scores[rows, actions], bases.below[base], head
            )
            stacks = self._joined(stacks, rows[kept], actions[kept], score, head[kept])
        stacks = Stacks.together(tried)
        kept, score = self._best(stacks.prefix, stacks.score, stacks.below, stacks.head)
        prefix = stacks.prefix[kept]
        totals = np.logaddexp.reduceat(score, np.searchsorted(prefix, np.arange(self.prefixes)))
        return stacks.take(kept)._replace(score=score - totals[prefix])

    def _best(self, prefix: Ints, score: Floats, below: Ints, head: Ints) -> tuple[Ints, Floats]:
        """The rows that fit into the beam, by prefix and falling score, and their scores."""
        rows = np.arange(len(prefix))
        if self._merges:
            alike = self._bases.hashed(below, head) + prefix
            order = np.lexsort((-score, alike))
            firsts = np.unique(alike[order], return_index=True)[1]
            rows, score = order[firsts], np.logaddexp.reduceat(score[order], firsts)
        order = np.lexsort((-score, prefix[rows]))
        rows, score = rows[order], score[order]
        first = np.searchsorted(prefix[rows], prefix[rows])
        fits = (np.arange(len(rows)) - first < self._width) & (score >= score[first] - self._margin)
        return rows[fits], score[fits]

    def _joined(
        self, stacks: Stacks, rows: Ints, actions: Ints, score: Floats, head: Ints
    ) -> Stacks:
        network, bases, base = self.network, self._bases, stacks.below[rows]
        upper, lower = rows_of(stacks.item, rows), rows_of(bases.item, base)
        pairs = torch.cat([upper, lower], 1)
        turned = np.flatnonzero(network.head_is_lower[actions])
        pairs[turned] = rows_of(pairs, turned).roll(upper.shape[1], 1)
        gates = rows_of(network.join_biases, actions)
        item = gated_sum(gates.addmm_(pairs, network.composition.weight.T), pairs)
        text = stacks.text[rows]
        if self._brackets:
            text = self._brackets.join(bases.text[base], actions, text)
        gates = network.stack.input(item)
        return self._stacks(stacks.prefix[rows], score, bases.below[base], head, text, item, gates)
