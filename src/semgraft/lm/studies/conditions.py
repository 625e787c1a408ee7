"""The baseline and every noise condition as one network, trained in one pass.

The adapter learns from the baseline's loss alone, so it is the baseline of `lm train`. Each
condition adds a slice encoder of its own. They share the states, the negatives' embeddings and, in
scoring, the one large vocabulary product.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from semgraft.lm.backbones.batches import Batch, BatchLoader
from semgraft.lm.backbones.softmax import Output, log_sum, product
from semgraft.lm.heads.layers import Adapter, BitEncoder
from semgraft.lm.sentences import Sentence, present
from semgraft.lm.settings import Settings
from semgraft.lm.training.learner import StateLearner


class Conditions(nn.Module):
    """Results are `[tokens, 1 + conditions]`, with the baseline first."""

    def __init__(self, width: int, count: int, settings: Settings) -> None:
        super().__init__()
        self.adapter = Adapter(width, settings)
        self.encoders = nn.ModuleList(BitEncoder(width, settings) for _ in range(count))

    def _features(self, batch: Batch) -> list[tuple[Tensor, Tensor]]:
        """Each condition's `[tokens, size]` features and `[width, size]` last layer."""
        encoders = cast(Sequence[BitEncoder], self.encoders)
        pairs = zip(encoders, batch.bits().unbind(1), strict=True)
        return [(encoder.features(bits), encoder.out.weight) for encoder, bits in pairs]

    def forward(self, batch: Batch, output: Output) -> Tensor:
        """Log-probabilities over the whole vocabulary."""
        vectors, features = self.adapter(batch.states), self._features(batch)
        sums = []
        for block in output.blocks():
            base = output.logits(vectors, block)
            own = (
                product(found, product(output.embedding[block], last.T)).add_(base.detach())
                for found, last in features
            )
            sums.append(torch.stack([log_sum(base), *map(log_sum, own)], dim=1))
        targets = self._logits(vectors, features, batch.ids[:, None], output)[:, :, 0]
        return targets - torch.stack(sums).logsumexp(0)

    def losses(self, batch: Batch, output: Output) -> Tensor:
        if batch.negatives is None:
            return -self.forward(batch, output)
        vectors, features = self.adapter(batch.states), self._features(batch)
        return -batch.negatives.log_probs(
            self._logits(vectors, features, batch.negatives.words, output)
        )

    def _logits(
        self, vectors: Tensor, features: list[tuple[Tensor, Tensor]], words: Tensor, output: Output
    ) -> Tensor:
        """`[tokens, 1 + conditions, count]` for `[tokens, count]` words."""
        base = output.logits_of(vectors, words)[:, None]
        slices = torch.stack([found @ last.T for found, last in features], dim=1)
        return torch.cat([base, base.detach() + output.products_of(slices, words)], dim=1)


def learner_of(loader: BatchLoader, train: Sequence[Sentence], settings: Settings) -> StateLearner:
    """It has no dev score: dev is what the study reports, so it must choose nothing."""
    backbone, count = loader.backbone, present(train[0].codes).shape[1]
    network = Conditions(backbone.width, count, settings).to(backbone.device)
    network.adapter.standardise.calibrate(loader.sample(train).states)

    def loss(batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        losses = network.losses(batch, backbone.output).mean(0)
        return losses.sum(), {"baseline_loss": losses[0]}

    rates = {network: settings.slice_rate, network.adapter: settings.rate}
    return StateLearner(network, rates, loader, settings, train, loss)
