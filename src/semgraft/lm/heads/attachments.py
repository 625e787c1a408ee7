"""The attachments that each token may choose from: which earlier token, and which relation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from semgraft.lm.backbones.batches import Batch
from semgraft.lm.backbones.softmax import product
from semgraft.lm.heads.layers import zero_initialised
from semgraft.slices.encodings import RELATIONS

BOUND = 20.0
"""A structure changes a word's logit by this much at most, so its exponential stays in range."""

_KINDS = len(RELATIONS)
_KEY_WIDTH = 32
_ROWS = 64
_NEVER = -1e4


class Options(NamedTuple):
    """The attachments open to a run of tokens in one sentence.

    Option 0 is no attachment. Option `1 + 3 * k + r` is relation `r` to token `first + k`.
    """

    rows: slice
    first: int
    scores: Tensor
    """Log-weights before the word is known, `[rows, options]`."""
    values: Tensor
    """What each option expects of the word, `[options, rank]`."""
    repeats: Tensor
    """What each adds to the logit of its own earlier word, `[options]`."""
    words: Tensor
    """Those words, `[options]`."""

    def logits(self, words: Tensor, vectors: Tensor) -> Tensor:
        """For `[rows, count]` words and their `[rows, count, rank]` vectors: `[.., options]`."""
        same = words[:, :, None] == self.words
        fits = torch.addcmul(vectors @ self.values.T, same, self.repeats)
        return fits.clamp(-BOUND, BOUND) + self.scores[:, None]

    def weights(self, vectors: Tensor, first_word: int) -> Tensor:
        """The sum of `exp(logits)` over options for a block of the vocabulary: `[rows, block]`."""
        fits = product(self.values, vectors)
        columns = self.words - first_word
        inside = (columns >= 0) & (columns < len(vectors))
        fits.scatter_add_(1, (columns * inside)[:, None], (self.repeats * inside)[:, None])
        return product(self.scores.softmax(-1), fits.clamp_(-BOUND, BOUND).exp_().T)

    def number(self, attachments: Tensor) -> Tensor:
        """The option of each row's `[distance, relation]`."""
        distance, relation = attachments[self.rows].unbind(1)
        rows = torch.arange(self.rows.start, self.rows.stop, device=distance.device)
        return torch.where(distance > 0, 1 + _KINDS * (rows - distance - self.first) + relation, 0)


def likeliest(batch: Batch, runs: list[Options], logits: list[Tensor]) -> dict[str, list[Any]]:
    """Each token's likeliest attachment: a place in its sentence, and what that token is to it."""
    starts = [rows.start for rows in batch.rows for _ in range(rows.start, rows.stop)]
    places: list[int | None] = [None] * len(starts)
    relations = ["none"] * len(starts)
    for run, found in zip(runs, logits, strict=True):
        for row, option in enumerate(found[:, 0].argmax(-1).tolist(), run.rows.start):
            if option:
                earlier, relation = divmod(option - 1, _KINDS)
                places[row], relations[row] = run.first + earlier - starts[row], RELATIONS[relation]
    return {"attached_to": places, "relation": relations}


class Attacher(nn.Module):
    def __init__(self, features: int, rank: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.query = nn.Linear(features, _KINDS * _KEY_WIDTH)
        self.key = nn.Linear(features + rank, _KEY_WIDTH)
        self.value = zero_initialised(features + rank, _KINDS * rank)
        self.repeat = zero_initialised(features + rank, _KINDS)
        # A distance bias. At first the options together are worth as much as no attachment.
        nearness = -torch.arange(1.0, reach + 1).log() - 2
        self.nearness = nn.Parameter(nearness[:, None].repeat(1, _KINDS))

    def forward(self, batch: Batch, features: Tensor, vectors: Tensor) -> list[Options]:
        """`features` is each token's state before it is read, and `vectors` its word."""
        # The state that has read a token is the next token's, which is there for every later one.
        read = torch.cat([features.roll(-1, 0), vectors], dim=1)
        queries = self.query(features).view(len(features), _KINDS, -1) * _KEY_WIDTH**-0.5
        keys, values, repeats = self.key(read), self.value(read), self.repeat(read)
        places = torch.arange(len(features), device=features.device)
        found = []
        for rows, earlier in self._runs(batch):
            distance = places[rows, None] - places[earlier]
            scores = (queries[rows] @ keys[earlier].T).mT
            scores = scores + functional.embedding((distance - 1) % self.reach, self.nearness)
            closed = (distance < 1) | (distance > self.reach)
            scores = scores.masked_fill(closed[:, :, None], _NEVER).flatten(1)
            options = Options(
                rows,
                earlier.start,
                functional.pad(scores, (1, 0)).log_softmax(-1),
                functional.pad(values[earlier].view(-1, vectors.shape[1]), (0, 0, 1, 0)),
                functional.pad(repeats[earlier].flatten(), (1, 0)),
                functional.pad(batch.ids[earlier].repeat_interleave(_KINDS), (1, 0), value=-1),
            )
            found.append(options)
        return found

    def _runs(self, batch: Batch) -> Iterator[tuple[slice, slice]]:
        """Long sentences are cut into runs, so that time and memory grow only with length."""
        for rows in batch.rows:
            for first in range(rows.start, rows.stop, _ROWS):
                stop = min(first + _ROWS, rows.stop)
                yield slice(first, stop), slice(max(rows.start, first - self.reach), stop - 1)
