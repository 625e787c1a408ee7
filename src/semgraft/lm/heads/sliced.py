"""The paper's model: a slice's logits are added to the language model's.

Both pass through one embedding, so the vectors are added and there is one vocabulary product. The
slice is gold, or from the user's tagger, or from the variational autoencoder of section 6.1.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from semgraft.lm.backbones.batches import Batch
from semgraft.lm.backbones.softmax import Output
from semgraft.lm.heads.baseline import Head
from semgraft.lm.heads.layers import BitEncoder, FullEncoder, Standardise
from semgraft.lm.protocol import TokenScores
from semgraft.lm.sentences import Inventory
from semgraft.lm.settings import Settings
from semgraft.slices.bits import Codes, name_of, pack
from semgraft.slices.relatives import SLOTS


class BinaryHead(Head):
    supervised = oracle = reads_bits = True
    controls = ()

    def __init__(self, width: int, settings: Settings, inventory: Inventory) -> None:
        super().__init__(width, settings, inventory)
        self.encode_bits = BitEncoder(width, settings)

    def bits(self, batch: Batch) -> Tensor:
        return batch.bits()

    def vectors(self, batch: Batch, output: Output) -> Tensor:
        encoded: Tensor = self.encode_bits(self.bits(batch))
        return super().vectors(batch, output) + encoded


class TaggedHead(BinaryHead):
    """Its slices come from the user's files, which say themselves whether they are an oracle's."""

    supervised = oracle = False


class FullHead(BinaryHead):
    """Which slots are full is part of a full slice too, and is encoded as for a binary one."""

    reads_bits, reads_labels = False, True

    def __init__(self, width: int, settings: Settings, inventory: Inventory) -> None:
        super().__init__(width, settings, inventory)
        self.encode_slots = FullEncoder(width, len(inventory.labels), settings)

    def calibrate(self, batch: Batch, output: Output) -> None:
        super().calibrate(batch, output)
        self.encode_slots.standardise.calibrate(output.embedding[batch.ids])

    def vectors(self, batch: Batch, output: Output) -> Tensor:
        encoded: Tensor = self.encode_slots(batch, output)
        return super().vectors(batch, output) + encoded


class Tagger(nn.Module):
    """Predicts the next token's slice from a state that has not read that token."""

    threshold: Tensor

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        hidden, latent = settings.tagger_width, settings.latent_width
        self.standardise = Standardise(width)
        self.encode = nn.Sequential(
            nn.Linear(width, hidden),
            nn.GELU(),
            nn.Dropout(settings.slice_dropout),
            nn.Linear(hidden, 2 * latent),
        )
        self.decode = nn.Sequential(nn.Linear(latent, hidden), nn.GELU(), nn.Linear(hidden, SLOTS))
        self.register_buffer("threshold", torch.tensor(0.5))

    def losses(self, states: Tensor, bits: Tensor) -> tuple[Tensor, Tensor]:
        """The cross-entropy of the bits from one latent sample, and the latent's divergence."""
        mean, log_variance = self.encode(self.standardise(states)).chunk(2, dim=-1)
        latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        entropy = functional.binary_cross_entropy_with_logits(self.decode(latent), bits) * SLOTS
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(-1).mean() / 2
        return entropy, divergence

    def chances(self, states: Tensor) -> Tensor:
        """Each bit's probability at the latent's mean, `[tokens, 17]`."""
        mean, _ = self.encode(self.standardise(states)).chunk(2, dim=-1)
        return torch.sigmoid(self.decode(mean))

    def bits(self, states: Tensor) -> Tensor:
        return (self.chances(states) > self.threshold).float()

    def codes(self, states: Tensor) -> Codes:
        return pack(self.bits(states).cpu().numpy())


class PredictedHead(BinaryHead):
    """Takes its slices from a trained tagger, which reads the batch's first layer."""

    oracle = reads_bits = False
    reads_middle_layer = has_tagger = True

    def __init__(self, width: int, settings: Settings, inventory: Inventory) -> None:
        super().__init__(width, settings, inventory)
        self.tagger = Tagger(width, settings).requires_grad_(False)

    @torch.no_grad()
    def bits(self, batch: Batch) -> Tensor:
        return self.tagger.eval().bits(batch.layers[0])

    def scores(self, batch: Batch, output: Output) -> TokenScores:
        log_probs = super().scores(batch, output).log_probs
        codes = self.tagger.codes(batch.layers[0])
        names = [*map(name_of, codes.tolist())]
        return TokenScores(log_probs, {"slice_before": names}, {"predicted": codes})
