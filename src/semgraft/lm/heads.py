"""The paper's model: a slice's logits are added to the language model's.

Both pass through one embedding, so the vectors are added and there is one vocabulary product.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from semgraft.lm.examples import Batch
from semgraft.lm.parts import Adapter, BitEncoder, FullEncoder
from semgraft.lm.settings import Settings
from semgraft.lm.softmax import Output
from semgraft.lm.tagger import Tagger


class Head(nn.Module):
    """The baseline, which has no slices. Every other head starts from it."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        self.adapter = Adapter(width, settings)

    def calibrate(self, batch: Batch, output: Output) -> None:
        self.adapter.standardise.calibrate(batch.states)

    def vectors(self, batch: Batch, output: Output) -> Tensor:
        """What the output embedding is multiplied by, `[tokens, width]`."""
        vectors: Tensor = self.adapter(batch.states)
        return vectors

    def log_probs(self, batch: Batch, output: Output) -> Tensor:
        """Each token's log-probability over the whole vocabulary, `[tokens]`."""
        return output.log_probs(self.vectors(batch, output), batch.ids)

    def last_log_probs(self, batch: Batch, output: Output) -> Tensor:
        """The distribution that the batch's last token is drawn from, `[vocabulary]`."""
        return output.logits(self.vectors(batch, output)[-1:])[0].log_softmax(-1)

    def loss(self, batch: Batch, output: Output) -> Tensor:
        if batch.rivals is None:
            return -self.log_probs(batch, output).mean()
        logits = output.logits_of(self.vectors(batch, output), batch.rivals.words)
        return -batch.rivals.log_probs(logits).mean()


class BinaryHead(Head):
    """Reads the batch's binary slices: gold ones, or a tagger's from a file."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__(width, settings)
        self.encode_bits = BitEncoder(width, settings)

    def bits(self, batch: Batch) -> Tensor:
        return batch.bits()

    def vectors(self, batch: Batch, output: Output) -> Tensor:
        encoded: Tensor = self.encode_bits(self.bits(batch))
        return super().vectors(batch, output) + encoded


class FullHead(BinaryHead):
    """Which slots are full is part of a full slice too, and is encoded as for a binary one."""

    def __init__(self, width: int, labels: int, settings: Settings) -> None:
        super().__init__(width, settings)
        self.encode_slots = FullEncoder(width, labels, settings)

    def calibrate(self, batch: Batch, output: Output) -> None:
        super().calibrate(batch, output)
        self.encode_slots.standardise.calibrate(output.embedding[batch.ids])

    def vectors(self, batch: Batch, output: Output) -> Tensor:
        encoded: Tensor = self.encode_slots(batch, output)
        return super().vectors(batch, output) + encoded


class PredictedHead(BinaryHead):
    """Takes its slices from a trained tagger, which reads the batch's first layer."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__(width, settings)
        self.tagger = Tagger(width, settings).requires_grad_(False)

    def bits(self, batch: Batch) -> Tensor:
        with torch.no_grad():
            return self.tagger.eval().bits(batch.layers[0])
