"""What is read off whole next-token distributions: entropy, a word's end, and cloze."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semgraft.lm.protocol import Columns, Floats
from semgraft.slices.tokens import Tokenizer, Tokens

ENTROPY, SPACED, UNSPACED = range(3)

_SPACES = ("Ġ", "▁", " ")
_LETTER = re.compile(r"[^\W_]")


class Summariser:
    """From log-probabilities, `[rows, vocabulary]`, to `[rows, 3]`, all in nats.

    `SPACED` is the log-probability of a token that begins with a space or ends the text, and
    `UNSPACED` that of a token that does not begin with a space.
    """

    def __init__(self, tokenizer: Tokenizer, entropy: bool = True) -> None:
        backend, self._tokenizer, self._entropy = tokenizer.backend, tokenizer, entropy
        strings = tokenizer.strings(list(range(len(backend))))
        self.spaced = np.array([(string or "").startswith(_SPACES) for string in strings])
        self._members = torch.from_numpy(np.column_stack([self.spaced, ~self.spaced])).float()
        end = backend.bos_token_id if backend.eos_token_id is None else backend.eos_token_id
        if end is not None:
            self._members[end] = 1

    def __call__(self, log_probs: Tensor) -> Tensor:
        probs = log_probs.exp()
        terms = probs * log_probs.clamp(min=-1e4) if self._entropy else probs[:, :0]
        # A model may pad its vocabulary with rows that are no tokens.
        masses = probs[:, : len(self._members)] @ self._members
        return torch.cat([-terms.sum(-1, keepdim=True), masses.clamp(min=1e-37).log()], dim=1)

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

    def cloze(
        self, tokens: Tokens, log_probs: Floats, rows: Iterator[Tensor], top: int, boundary: bool
    ) -> Columns:
        """The likeliest candidates before each token, its `rank`, and its whole word's.

        With `boundary` a word is known to have ended, so only tokens that begin one compete.
        """
        found: Columns = {"rank": [], "word_rank": [], "top": [], "top_probabilities": []}
        words = {span.start: span for _, span in tokens.words()}
        for at, (token, whole) in enumerate(zip(tokens.ids, rows, strict=False)):
            row, span = whole[: len(self.spaced)].numpy(), words.get(at, [at])
            rivals = np.arange(len(row))
            if boundary and at in words:
                alike = self.spaced == self.spaced[token]
                row, rivals = row - np.logaddexp.reduce(row[alike]), rivals[alike & self._worded]
            # Punctuation after a word is no part of the guess.
            last = max(
                (t for t in span if _LETTER.search(tokens.text, *tokens.spans[t])), default=at
            )
            others = row[rivals[rivals != token]]
            found["rank"].append(1 + int((others > row[token]).sum()))
            found["word_rank"].append(
                1 + int((others > row[token] + log_probs[at + 1 : last + 1].sum()).sum())
            )
            best = rivals[torch.from_numpy(row[rivals]).topk(min(top, len(rivals))).indices.numpy()]
            found["top"].append([*map(self._spelled, best.tolist())])
            found["top_probabilities"].append([float(f"{p:.4g}") for p in np.exp(row[best])])
        return found

    def _spelled(self, token: int) -> str:
        """White space keeps the vocabulary's spelling."""
        return self._tokenizer.decode([token]).strip() or self._tokenizer.strings([token])[0]

    @cached_property
    def _worded(self) -> NDArray[np.bool_]:
        texts = (self._tokenizer.decode([token]) for token in range(len(self.spaced)))
        worded = np.array([bool(_LETTER.search(text)) for text in texts])
        worded[self._tokenizer.backend.all_special_ids] = False
        return worded
