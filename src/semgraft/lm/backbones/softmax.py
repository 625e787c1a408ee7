"""The product with the vocabulary, which is most of a frozen model's work.

Scores use the whole vocabulary, a block at a time so that the logits stay in the processor's
cache. Training may use a few negative samples for each token instead.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 2048

_FLATTEN = 0.85
"""Negatives come from the model's distribution to this power, so that rare words get a turn."""
_ROWS_IN_CACHE = 8


def product(rows: Tensor, columns: Tensor) -> Tensor:
    """`rows @ columns.T`.

    On AMD processors NumPy's BLAS is quicker than torch's (`benchmarks/lm_speed.py blas`). Its
    threads obey only the environment, so it is used only where that asks for one.
    """
    alone = torch.get_num_threads() == 1 and os.environ.get("OMP_NUM_THREADS") == "1"
    if alone and rows.is_cpu and not torch.is_grad_enabled():
        return torch.from_numpy(rows.detach().numpy() @ columns.detach().numpy().T)
    return rows @ columns.T


def log_sum(logits: Tensor) -> Tensor:
    """`logsumexp` over the last dimension, whose first entry must be finite.

    The fused `log_softmax` is quicker, and by far where entries are masked.
    """
    return logits[..., 0] - logits.log_softmax(-1)[..., 0]


class Output(NamedTuple):
    """A language model's output layer."""

    embedding: Tensor
    """`[vocabulary, width]`."""
    bias: Tensor | None

    def blocks(self) -> Iterator[slice]:
        # Each block's gradient would be a copy of the whole embedding.
        size = len(self.embedding) if self.embedding.requires_grad else BLOCK
        size = size if torch.is_grad_enabled() else BLOCK
        return (slice(start, start + size) for start in range(0, len(self.embedding), size))

    def logits(self, vectors: Tensor, block: slice = slice(None)) -> Tensor:
        """`[tokens, width]` to `[tokens, words in the block]`."""
        logits = product(vectors, self.embedding[block])
        return logits if self.bias is None else logits + self.bias[block]

    def logits_of(self, vectors: Tensor, words: Tensor) -> Tensor:
        """The logits of each token's own `[tokens, count]` words."""
        logits = self.products_of(vectors[:, None], words)[:, 0]
        return logits if self.bias is None else logits + self.bias[words]

    def products_of(self, vectors: Tensor, words: Tensor) -> Tensor:
        """`[tokens, n, width]` vectors and `[tokens, count]` words to `[tokens, n, count]`."""
        if self.embedding.requires_grad or words.shape[1] == 1 or not words.is_cpu:
            return vectors @ functional.embedding(words, self.embedding).mT
        products: Tensor = cast(Any, _ChosenProduct).apply(vectors, self.embedding, words)
        return products

    def log_probs(self, vectors: Tensor, targets: Tensor) -> Tensor:
        """Each target's log-probability under the full softmax, `[tokens]`."""
        sums = [log_sum(self.logits(vectors, block)) for block in self.blocks()]
        return self.logits_of(vectors, targets[:, None])[:, 0] - torch.stack(sums).logsumexp(0)


class Negatives(NamedTuple):
    """`[tokens, 1 + count]` words for a sampled softmax; the target comes first."""

    words: Tensor
    log_chances: Tensor
    """The chance that each word had of being drawn. It is infinite in an unused place."""

    def log_probs(self, logits: Tensor) -> Tensor:
        """The log-probability that the first word is the target, given the words drawn.

        Dividing by the chances makes the best model the same as under the full softmax.
        `logits` is `[tokens, ..., 1 + count]`, and the result lacks its last dimension.
        """
        chances = self.log_chances.view(len(logits), *[1] * (logits.dim() - 2), -1)
        return (logits - chances).log_softmax(-1)[..., 0]


def draw_negatives(
    output: Output, states: Tensor, targets: Tensor, offsets: Tensor, count: int
) -> Negatives:
    """Draw up to `count` different words for each token from the pretrained model's own guess.

    Likely words are certain to be drawn, and the rest by systematic sampling: at even steps along
    their summed chances, from the token's offset in [0, 1). The result is on the CPU.
    """
    blocks = [output.logits(states * _FLATTEN, block).cpu() for block in output.blocks()]
    drawn, threads = [], torch.get_num_threads()
    # Threads would meet after each of these small steps, and wait long for one on a busy core.
    torch.set_num_threads(1)
    try:
        for start in range(0, len(states), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            chances = _chances(torch.cat([block[rows] for block in blocks], dim=1), count)
            steps = offsets[rows, None] + torch.arange(count)
            negatives = torch.searchsorted(chances.cumsum(-1), steps, right=True)
            unused = (negatives == chances.shape[1]) | (negatives == targets[rows, None])
            words = torch.cat([targets[rows, None], negatives.masked_fill(unused, 0)], dim=1)
            log_chances = chances.gather(1, words).clamp(min=1e-30).log()
            log_chances[:, 1:].masked_fill_(unused, torch.inf)
            drawn.append((words, log_chances))
    finally:
        torch.set_num_threads(threads)
    return Negatives(*map(torch.cat, zip(*drawn, strict=True)))


def _chances(logits: Tensor, count: int) -> Tensor:
    """Chances in proportion to the softmax, capped at 1, that add up to nearly `count`."""
    chances = logits.softmax(-1).mul_(count).clamp_(max=1)
    for _ in range(3):
        chances.mul_(count / chances.sum(-1, keepdim=True)).clamp_(max=1)
    return chances


class _ChosenProduct(torch.autograd.Function):
    """`vectors @ embedding[words].mT` a few tokens at a time, as `embedding[words]` is large."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, embedding: Tensor, words: Tensor) -> Tensor:
        context.save_for_backward(embedding, words)
        return torch.cat([part @ rows.mT for part, rows in _gather(vectors, embedding, words)])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        (embedding, words), weights = context.saved_tensors, gradients[0].contiguous()
        if weights.shape[1] == 1:
            sums = functional.embedding_bag(
                words, embedding, mode="sum", per_sample_weights=weights[:, 0]
            )
            return sums[:, None], None, None
        parts = [part @ rows for part, rows in _gather(weights, embedding, words)]
        return torch.cat(parts), None, None


def _gather(values: Tensor, embedding: Tensor, words: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """A few tokens' values and their words' embeddings, in one buffer: fresh memory is slow."""
    buffer = embedding.new_empty(_ROWS_IN_CACHE * words.shape[1], embedding.shape[1])
    for part, chosen in zip(values.split(_ROWS_IN_CACHE), words.split(_ROWS_IN_CACHE), strict=True):
        rows = torch.index_select(embedding, 0, chosen.flatten(), out=buffer[: chosen.numel()])
        yield part, rows.view(*chosen.shape, -1)
