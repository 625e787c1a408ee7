"""What scoring and sampling ask of a language model, whatever it is made of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import torch
from msgspec import Struct
from numpy.typing import NDArray
from torch import Tensor

from semgraft.errors import InputError, log
from semgraft.lm.sentences import Reader, Sentence
from semgraft.nn.batching import in_groups
from semgraft.slices.bits import Codes
from semgraft.slices.files import TaggedSlices
from semgraft.slices.tokens import Tokenizer, Tokens

Floats = NDArray[np.float64]
Columns = dict[str, list[Any]]
"""Under each name, a value for each token."""
Precision = Literal["float32", "bfloat16"]
Advance = Callable[[float], None]
"""Is told what share of the work is done."""

_TOKENS_AT_ONCE = 4096


class TokenScores(Struct, frozen=True):
    """A value for each token, in each field. Logs are natural."""

    log_probs: Floats
    columns: Columns = {}
    """What the model adds to a table of surprisals, such as `structural` or `attached_to`."""
    slices: dict[str, Codes] = {}
    """The model's own binary slices, under a name for each way that it has of guessing them."""

    def __getitem__(self, rows: slice) -> TokenScores:
        columns = {name: values[rows] for name, values in self.columns.items()}
        slices = {name: codes[rows] for name, codes in self.slices.items()}
        return TokenScores(self.log_probs[rows], columns, slices)


Summarise = Callable[[Tensor], Tensor]
"""From rows of log-probabilities over the vocabulary to a few values for each row."""

Measure = tuple[TokenScores, Floats | None]
"""A sentence's scores, and its summaries before each token and after the last."""


class TextModel(ABC):
    """A model of raw text gives the two abstract methods, and every call of `lm` then takes it."""

    tokenizer: Tokenizer
    oracle = False
    """Whether its scores read the gold graph of the word being predicted."""
    single_sentences = False
    """Whether it has only ever read one sentence at a time."""
    slice_names: Sequence[str] = ()
    """The slices that it sums over, if any."""
    masked = False
    """Whether it sees both sides of a token, so that its scores are no true probabilities."""
    precision: Precision = "float32"

    @abstractmethod
    def score_tokens(self, sentences: Sequence[Sequence[int]]) -> list[TokenScores]:
        """Score each sentence alone, after the start token."""

    @abstractmethod
    def distributions(self, ids: Sequence[int], first: int = 0) -> Iterator[Tensor]:
        """log p(token | ids[:t]) for t from `first` to `len(ids)`, both included.

        They come in blocks of `[rows, vocabulary]`, on the CPU.
        """

    def measure(
        self,
        sentences: Sequence[Sequence[int]],
        summarise: Summarise | None = None,
        explain: bool = False,
    ) -> list[Measure]:
        """A model may do this in one pass. With `explain` it adds columns that cost more."""
        found: list[Measure] = []
        for ids, scores in zip(sentences, self.score_tokens(sentences), strict=True):
            blocks = [*map(summarise, self.distributions(ids))] if summarise else None
            found.append((scores, floats(torch.cat(blocks)) if blocks else None))
        return found

    def check(self, text: str) -> None:
        """Refuse a text that is too long for it."""
        self.tokenizer(text)

    def prepared(self, precision: Precision, start: bool = True) -> TextModel:
        """As a scorer holds it. Without `start`, a pretrained model reads no start token."""
        if precision != self.precision:
            log.warning("only a plain causal transformer runs in bfloat16; using float32")
        return self

    def measure_texts(
        self, cuts: Sequence[Tokens], summarise: Summarise | None, explain: bool, advance: Advance
    ) -> list[Measure]:
        """`measure` for any number of texts, by the quickest path that the model has."""
        found: list[Measure] = []
        for group in in_groups([cut.ids for cut in cuts], len, _TOKENS_AT_ONCE):
            found += self.measure(group, summarise, explain)
            advance(len(found) / len(cuts))
        return found

    def next_log_probs(self, prefix: str = "") -> Tensor:
        """Natural logs over the whole vocabulary, for the token after a sentence's beginning."""
        return self.log_probs_after(self.tokenizer.prefix(prefix))

    def log_probs_after(self, ids: Sequence[int]) -> Tensor:
        return next(self.distributions(ids, len(ids)))[0]

    def joint_after(self, ids: Sequence[int]) -> Tensor:
        """log p(slice, token | ids), with a row for each of `slice_names`, or just one."""
        return self.log_probs_after(ids)[None]

    def reader(self, tagged: TaggedSlices | None = None) -> Reader:
        """Makes the sentences that `score` takes."""
        if tagged:
            fix = "Leave out --tagged, or use a model trained with --slices binary or --tagged."
            raise InputError("this model cannot take slices from a file", fix)
        return Reader(self.tokenizer)

    def score(self, sentences: Sequence[Sentence], cached: bool = False) -> list[TokenScores]:
        """With `cached`, work that other models can use again may be kept on disk."""
        return self.score_tokens([sentence.ids for sentence in sentences])


def floats(values: Tensor) -> Floats:
    return values.detach().cpu().numpy().astype(np.float64)
