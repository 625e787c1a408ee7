"""What is read off a whole next-token distribution: its entropy, and the chance of a word's end."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from semgraft.lm.protocol import Floats
from semgraft.slices.tokens import Tokenizer, Tokens

ENTROPY, SPACED, UNSPACED = range(3)

_SPACES = ("Ġ", "▁", " ")


class Summariser:
    """From log-probabilities, `[rows, vocabulary]`, to `[rows, 3]`, all in nats.

    `SPACED` is the log-probability of a token that begins with a space or ends the text, and
    `UNSPACED` that of a token that does not begin with a space.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        backend = tokenizer.backend
        strings = tokenizer.strings(list(range(len(backend))))
        self.spaced = np.array([(string or "").startswith(_SPACES) for string in strings])
        self._members = torch.from_numpy(np.column_stack([self.spaced, ~self.spaced])).float()
        end = backend.bos_token_id if backend.eos_token_id is None else backend.eos_token_id
        if end is not None:
            self._members[end] = 1

    def __call__(self, log_probs: Tensor) -> Tensor:
        probs = log_probs.exp()
        entropy = -(probs * log_probs.clamp(min=-1e4)).sum(-1, keepdim=True)
        # A model may pad its vocabulary with rows that are no tokens.
        masses = probs[:, : len(self._members)] @ self._members
        return torch.cat([entropy, masses.clamp(min=1e-37).log()], dim=1)

    def boundary_shifts(self, tokens: Tokens, summaries: Floats) -> Floats:
        """What to add to each token's log-probability (Pimentel and Meister 2024).

        A word gains the chance of a boundary after it, and gives back the chance of the one
        before it. A text's first word has no space before it, unless the tokenizer adds one.
        """
        shifts = np.zeros(len(tokens.ids))
        starts = [span.start for _, span in tokens.words() if self.spaced.any()]
        # A word whose space the tokenizer drops goes on from the one before it.
        starts = [start for start in starts if not start or self.spaced[tokens.ids[start]]]
        for start, stop in pairwise([*starts, len(shifts)]):
            bare = not self.spaced[tokens.ids[start]]
            shifts[start] -= summaries[start, UNSPACED if bare else SPACED]
            shifts[stop - 1] += summaries[stop, SPACED]
        return shifts
