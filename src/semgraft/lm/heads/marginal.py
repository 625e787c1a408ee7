"""A proper language model that sums over the next token's structure.

The structure is a code `c`, one of the frequent binary slices, and an attachment `a`:

    p(word, c, a | prefix) ∝ exp(L[word]) · C[c, word] / C[word]^(1-γ) · A[a, word] / A[word]^(1-δ)

`L` is the tuned model's logit. `C[c, word]` and `A[a, word]` say how well a structure fits both
the prefix and the word, and `C[word]` and `A[word]` are their sums over structures. Over the
vocabulary each sum is one matrix product, so it is exact.

With γ = δ = 1 this is a plain mixture of softmaxes. But `L` already favours the words that fit,
so the mixture counts that twice, and loses perplexity. The two exponents are learned instead.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from semgraft.lm.backbones.batches import Batch
from semgraft.lm.backbones.softmax import Output, log_sum, product
from semgraft.lm.heads.attachments import BOUND, Attacher, Options, likeliest
from semgraft.lm.heads.baseline import DISTRIBUTION_ROWS, Head
from semgraft.lm.heads.layers import NarrowEmbedding, Standardise
from semgraft.lm.protocol import TokenScores, floats
from semgraft.lm.sentences import Inventory, Sentence, present
from semgraft.lm.settings import Settings
from semgraft.slices.bits import bit_matrix, name_of, pack

_FIRST_EXPONENT = 0.1


def coded_targets(
    train: Sequence[Sentence], settings: Settings, seed: int
) -> tuple[list[int], list[Sentence]]:
    """The most frequent codes, and the sentences with each token's number among them as its code.

    A rarer code counts as the one that differs from it in fewest bits, and an attachment beyond
    the model's reach counts as none.
    """
    codes = np.concatenate([present(sentence.codes) for sentence in train])
    links = np.concatenate([present(sentence.attachments) for sentence in train])
    inventory = [code for code, _ in Counter(codes.tolist()).most_common(max(settings.codes, 1))]
    distinct, places = np.unique(codes, return_inverse=True)
    nearest = np.bitwise_count(distinct[:, None] ^ np.array(inventory)).argmin(1)
    numbers = nearest[places].astype(np.int32)
    links[links[:, 0] > settings.reach] = 0
    if settings.control == "shuffled":
        rng = np.random.default_rng([seed, 2])
        numbers = rng.permutation(numbers)
        # Attachments move only among tokens at the same position, so all stay in their sentence.
        positions = np.concatenate([np.arange(len(sentence)) for sentence in train])
        shuffled = np.lexsort((rng.random(len(positions)), positions))
        links[np.argsort(positions, kind="stable")] = links[shuffled]
    ends = np.cumsum([len(sentence) for sentence in train])[:-1]
    parts = zip(train, np.split(numbers, ends), np.split(links, ends), strict=True)
    return inventory, [Sentence(each.ids, own, attachments=linked) for each, own, linked in parts]


class Prefix(NamedTuple):
    """What the model makes of the text before each token."""

    vectors: Tensor
    code_scores: Tensor
    """Log-weights before the word is known, `[tokens, codes]`."""
    options: list[Options]

    def of(self, rows: slice) -> Prefix:
        options = [
            run._replace(scores=run.scores[max(0, rows.start - first) : rows.stop - first])
            for run in self.options
            if (first := run.rows.start) < rows.stop and rows.start < run.rows.stop
        ]
        return Prefix(self.vectors[rows], self.code_scores[rows], options)


class MarginalHead(Head):
    """Structure is read from the batch's first layer, and words from its last."""

    supervised = reads_middle_layer = True
    controls = ("unsupervised", "shuffled")
    targets = staticmethod(coded_targets)

    def __init__(self, width: int, settings: Settings, inventory: Inventory) -> None:
        super().__init__(width, settings, inventory)
        codes, self.code_bits = len(inventory.codes), bit_matrix(inventory.codes)
        self.named = settings.control == "none"  # A control's codes mean nothing.
        self.slice_names = [
            name_of(code) if self.named else f"code{at}" for at, code in enumerate(inventory.codes)
        ]
        self.supervision = 0.0 if settings.control == "unsupervised" else settings.supervision
        size, rank = settings.tagger_width, settings.rank
        self.standardise = Standardise(width)
        self.features = nn.Sequential(
            nn.Linear(width, size), nn.GELU(), nn.Dropout(settings.slice_dropout)
        )
        self.narrow = NarrowEmbedding(width, rank)
        self.code_scores = nn.Linear(size, codes)
        self.code_values = nn.Parameter(torch.randn(codes, rank) * 0.05)
        self.attach = Attacher(size, rank, settings.reach) if settings.reach else None
        self.exponents = nn.Parameter(torch.full([2], _FIRST_EXPONENT))

    def calibrate(self, batch: Batch, output: Output) -> None:
        super().calibrate(batch, output)
        self.standardise.calibrate(batch.layers[0])
        self.narrow.calibrate(output.embedding[batch.ids.unique()])

    def prefix(self, batch: Batch, output: Output) -> Prefix:
        features = self.features(self.standardise(batch.layers[0]))
        words = self.narrow(output)[batch.ids]
        options = self.attach(batch, features, words) if self.attach else []
        code_scores = self.code_scores(features).log_softmax(-1)
        return Prefix(self.vectors(batch, output), code_scores, options)

    def log_probs(self, batch: Batch, output: Output) -> Tensor:
        prefix = self.prefix(batch, output)
        logits, _, _ = self._logits(prefix, batch.ids[:, None], output)
        return logits[:, 0] - self._code_masses(prefix, output).logsumexp(-1)

    def scores(self, batch: Batch, output: Output) -> TokenScores:
        """`structural` surprisal is how far the word moves belief about its slice.

        That is the divergence of the posterior from the prior. The `lexical` rest is the
        posterior's mean of -log p(word | prefix, code), so neither part is negative.
        """
        prefix = self.prefix(batch, output)
        logits, codes, attachments = self._logits(prefix, batch.ids[:, None], output)
        masses = self._code_masses(prefix, output)
        log_probs = floats(logits[:, 0] - masses.logsumexp(-1))
        prior, posterior = masses.log_softmax(-1), codes[:, 0].log_softmax(-1)
        structural = floats((posterior.exp() * (posterior - prior)).sum(-1).clamp(min=0))
        columns = {
            "structural": structural.tolist(),
            "lexical": (-log_probs - structural).tolist(),
            "slice_before": [self.slice_names[code] for code in prior.argmax(-1).tolist()],
            "slice_after": [self.slice_names[code] for code in posterior.argmax(-1).tolist()],
            **likeliest(batch, prefix.options, attachments),
        }
        beliefs = {"prior": prior, "posterior": posterior} if self.named else {}
        slices = {
            k: pack(floats(belief.exp()) @ self.code_bits > 0.5) for k, belief in beliefs.items()
        }
        return TokenScores(log_probs, columns, slices)

    def distributions(self, batch: Batch, output: Output, first: int) -> Iterator[Tensor]:
        whole, fits = self.prefix(batch, output), self._code_fits(self.narrow(output)).exp()
        for start in range(first, len(batch.ids), DISTRIBUTION_ROWS):
            prefix = whole.of(slice(start, start + DISTRIBUTION_ROWS))
            codes = product(prefix.code_scores.exp(), fits).log()
            yield (self._shared(prefix, fits, output, slice(0, None)) + codes).log_softmax(-1)

    def last_joint(self, batch: Batch, output: Output) -> Tensor:
        prefix = self.prefix(batch, output).of(slice(len(batch.ids) - 1, len(batch.ids)))
        fits = self._code_fits(self.narrow(output))
        joint = self._shared(prefix, fits.exp(), output, slice(0, None)) + prefix.code_scores.T
        joint += fits.T
        return joint - joint.logsumexp((0, 1))

    def loss(self, batch: Batch, output: Output) -> Tensor:
        """The words' loss, plus `supervision` times that of the gold structure given the word."""
        prefix = self.prefix(batch, output)
        words = batch.ids[:, None] if batch.negatives is None else batch.negatives.words
        logits, codes, attachments = self._logits(prefix, words, output)
        if batch.negatives is None:
            loss = (self._code_masses(prefix, output).logsumexp(-1) - logits[:, 0]).sum()
        else:
            loss = -batch.negatives.log_probs(logits).sum()
        if self.supervision:
            gold = batch.tensor(batch.codes()).long()
            wrong = functional.cross_entropy(codes[:, 0], gold, reduction="sum")
            links = batch.tensor(np.concatenate([present(e.attachments) for e in batch.sentences]))
            for options, found in zip(prefix.options, attachments, strict=True):
                wanted = options.number(links)
                wrong = wrong + functional.cross_entropy(found[:, 0], wanted, reduction="sum")
            loss = loss + self.supervision * wrong
        return loss / len(words)

    def _logits(
        self, prefix: Prefix, words: Tensor, output: Output
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The logits of `[tokens, count]` words, summed over structure.

        Also log C, `[tokens, count, codes]`, and log A, `[rows, count, options]` for each run.
        """
        vectors = functional.embedding(words, self.narrow(output))
        codes = self._code_fits(vectors) + prefix.code_scores[:, None]
        logits = output.logits_of(prefix.vectors, words) + self.exponents[0] * log_sum(codes)
        if not prefix.options:
            return logits, codes, []
        sizes = [len(options.scores) for options in prefix.options]
        runs = zip(prefix.options, words.split(sizes), vectors.split(sizes), strict=True)
        attachments = [options.logits(found, narrow) for options, found, narrow in runs]
        sums = torch.cat([log_sum(found) for found in attachments])
        return logits + self.exponents[1] * sums, codes, attachments

    def _code_masses(self, prefix: Prefix, output: Output) -> Tensor:
        """The log of each code's sum over all words and attachments, `[tokens, codes]`."""
        vocabulary, sums = self.narrow(output), []
        for block in output.blocks():
            fits = self._code_fits(vocabulary[block]).exp()
            logits = self._shared(prefix, fits, output, block)
            top = logits.detach().amax(-1, keepdim=True)
            sums.append(product(logits.sub_(top).exp_(), fits.T).log() + top)
        return torch.stack(sums).logsumexp(0) + prefix.code_scores

    def _shared(self, prefix: Prefix, fits: Tensor, output: Output, block: slice) -> Tensor:
        """The log of every factor but `C[c, word]`, summed over attachments: `[tokens, block]`."""
        logits = output.logits(prefix.vectors, block)
        logits.addcmul_(product(prefix.code_scores.exp(), fits).log_(), self.exponents[0] - 1)
        if prefix.options:
            words = self.narrow(output)[block]
            sums = torch.cat([options.weights(words, block.start) for options in prefix.options])
            logits.addcmul_(sums.log_(), self.exponents[1])
        return logits

    def _code_fits(self, words: Tensor) -> Tensor:
        return (words @ self.code_values.T).clamp(-BOUND, BOUND)


class WideHead(Head):
    """A control with no slices, whose adapter has as many parameters as the marginal head."""

    def __init__(self, width: int, settings: Settings, inventory: Inventory) -> None:
        marginal = MarginalHead(width, settings, Inventory(codes=[0] * settings.codes))
        wanted = sum(parameter.numel() for parameter in marginal.parameters())
        wider = math.ceil((wanted - width) / (2 * width + 1))
        super().__init__(width, msgspec.structs.replace(settings, adapter_width=wider), inventory)
