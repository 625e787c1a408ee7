"""A proper language model that sums over the next token's structure.

The structure is a code `c`, one of the frequent binary slices, and an attachment `a`:

    p(word, c, a | prefix) ∝ exp(L[word] + s[c] + B[c, word] + s[a] + A[a, word])

`L` is the tuned model's logit, each `s` reads the prefix, and `A` reads the earlier word that is
attached to. Given the word the two sums are independent, and over the vocabulary each is one
matrix product, so the sum is exact.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from semgraft.lm.attaching import BOUND, Attacher, Options
from semgraft.lm.examples import Batch, present
from semgraft.lm.heads import Head
from semgraft.lm.parts import NarrowEmbedding, silent_layer
from semgraft.lm.settings import Settings
from semgraft.lm.softmax import Output, log_sum, product

_FEATURES = 128


class Prefix(NamedTuple):
    """What the model makes of the text before each token."""

    vectors: Tensor
    code_scores: Tensor
    """`[tokens, codes]`."""
    options: list[Options]


class Reading(NamedTuple):
    """Natural logs."""

    word: Tensor
    """p(word | prefix), `[tokens]`."""
    prior: Tensor
    """p(code | prefix), `[tokens, codes]`."""
    posterior: Tensor
    """p(code | prefix, word), `[tokens, codes]`."""
    attachments: list[tuple[Options, Tensor]]
    """p(attachment | prefix, word), `[rows, options]` for each run of tokens."""

    @property
    def structural(self) -> Tensor:
        """How far the word moves belief about its slice. The rest of its surprisal is lexical.

        This is the divergence of the posterior from the prior. The rest is the posterior's mean
        of -log p(word | prefix, code), so neither part is negative.
        """
        return (self.posterior.exp() * (self.posterior - self.prior)).sum(-1).clamp(min=0)

    def likeliest_attachments(self) -> list[tuple[int, int] | None]:
        """For each token, an earlier token of the batch and the number of its relation."""
        links: list[tuple[int, int] | None] = [None] * len(self.word)
        for options, posterior in self.attachments:
            links[options.rows] = map(options.meaning, posterior.argmax(-1).tolist())
        return links


class MarginalHead(Head):
    def __init__(self, width: int, codes: int, settings: Settings) -> None:
        super().__init__(width, settings)
        self.supervision = 0.0 if settings.control == "unsupervised" else settings.supervision
        self.features = nn.Sequential(
            nn.Linear(width, _FEATURES), nn.GELU(), nn.Dropout(settings.dropout)
        )
        self.narrow = NarrowEmbedding(width, settings.rank)
        self.code_scores = nn.Linear(_FEATURES, codes)
        self.code_values = nn.Parameter(torch.randn(codes, settings.rank) * 0.05)
        self.attach = Attacher(_FEATURES, settings.rank, settings.reach) if settings.reach else None
        self.history = silent_layer(2 * codes, width) if settings.history else None

    def calibrate(self, batch: Batch, output: Output) -> None:
        super().calibrate(batch, output)
        self.narrow.calibrate(output.embedding[batch.ids.unique()])

    def prefix(self, batch: Batch, output: Output) -> Prefix:
        features = self.features(self.adapter.standardise(batch.states))
        words = self.narrow(output)[batch.ids]
        options = self.attach(batch, features, words) if self.attach else []
        code_scores = self.code_scores(features).log_softmax(-1)
        vectors = self.vectors(batch, output)
        if self.history:
            post = (code_scores + self._code_fits(words)).softmax(-1)
            at = torch.arange(len(post))
            sent = torch.repeat_interleave(torch.tensor(batch.lengths))
            d = at[:, None] - at
            ok = (sent[:, None] == sent) & (d > 0)
            vectors = vectors + self.history(
                torch.cat([(ok & (d == 1)).float() @ post, (ok * 0.8 ** d.clamp(min=0)) @ post], 1)
            )
        return Prefix(vectors, code_scores, options)

    def read(self, batch: Batch, output: Output) -> Reading:
        prefix = self.prefix(batch, output)
        logits, codes, attachments = self._logits(prefix, batch.ids[:, None], output)
        masses = self._code_masses(prefix, output)
        return Reading(
            logits[:, 0] - masses.logsumexp(-1),
            masses.log_softmax(-1),
            codes[:, 0].log_softmax(-1),
            [
                (o, a[:, 0].log_softmax(-1))
                for o, a in zip(prefix.options, attachments, strict=True)
            ],
        )

    def log_probs(self, batch: Batch, output: Output) -> Tensor:
        return self.read(batch, output).word

    def last_joint(self, batch: Batch, output: Output) -> Tensor:
        """log p(code, word | prefix) at the batch's last token, `[codes, vocabulary]`."""
        prefix, words = self.prefix(batch, output), self.narrow(output)
        logits = output.logits(prefix.vectors[-1:])
        for options in prefix.options[-1:]:
            logits = logits + options._replace(scores=options.scores[-1:]).weights(words, 0).log()
        joint = logits + prefix.code_scores[-1, :, None] + self._code_fits(words).T
        return joint - joint.logsumexp((0, 1))

    def last_log_probs(self, batch: Batch, output: Output) -> Tensor:
        return self.last_joint(batch, output).logsumexp(0)

    def loss(self, batch: Batch, output: Output) -> Tensor:
        """The words' loss, plus `supervision` times that of the gold structure given the word."""
        prefix = self.prefix(batch, output)
        words = batch.ids[:, None] if batch.rivals is None else batch.rivals.words
        logits, codes, attachments = self._logits(prefix, words, output)
        if batch.rivals is None:
            loss = (self._code_masses(prefix, output).logsumexp(-1) - logits[:, 0]).sum()
        else:
            loss = -batch.rivals.log_probs(logits).sum()
        if self.supervision:
            gold = batch.tensor(batch.codes()).long()
            wrong = functional.cross_entropy(codes[:, 0], gold, reduction="sum")
            links = batch.tensor(np.concatenate([present(e.attachments) for e in batch.examples]))
            for options, found in zip(prefix.options, attachments, strict=True):
                wanted = options.number(links)
                wrong = wrong + functional.cross_entropy(found[:, 0], wanted, reduction="sum")
            loss = loss + self.supervision * wrong
        return loss / len(words)

    def _logits(
        self, prefix: Prefix, words: Tensor, output: Output
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """For `[tokens, count]` words: their logits, summed over structure; and the terms of the
        two sums, `[tokens, count, codes]` and `[rows, count, options]` for each run."""
        vectors = functional.embedding(words, self.narrow(output))
        codes = self._code_fits(vectors) + prefix.code_scores[:, None]
        logits = output.logits_of(prefix.vectors, words) + log_sum(codes)
        if not prefix.options:
            return logits, codes, []
        sizes = [len(options.scores) for options in prefix.options]
        runs = zip(prefix.options, words.split(sizes), vectors.split(sizes), strict=True)
        attachments = [options.logits(found, narrow) for options, found, narrow in runs]
        return logits + torch.cat([log_sum(a) for a in attachments]), codes, attachments

    def _code_masses(self, prefix: Prefix, output: Output) -> Tensor:
        """The log of each code's sum over all words and attachments, `[tokens, codes]`."""
        vocabulary, sums = self.narrow(output), []
        for block in output.blocks():
            logits, words = output.logits(prefix.vectors, block), vocabulary[block]
            top = logits.detach().amax(-1, keepdim=True)
            weights = logits.sub_(top).exp_()
            if prefix.options:
                weights = weights * torch.cat(
                    [o.weights(words, block.start) for o in prefix.options]
                )
            sums.append(product(weights, self._code_fits(words).exp().T).log() + top)
        return torch.stack(sums).logsumexp(0) + prefix.code_scores

    def _code_fits(self, words: Tensor) -> Tensor:
        return (words @ self.code_values.T).clamp(-BOUND, BOUND)
