"""The paper's model: a given slice's logits are added to the language model's.

Both pass through one embedding, so the vectors are added and there is one vocabulary product.
"""

from __future__ import annotations

from torch import Tensor

from semgraft.lm.backbones.batches import Batch
from semgraft.lm.backbones.softmax import Output
from semgraft.lm.data.sentences import Inventory
from semgraft.lm.heads.baseline import Head
from semgraft.lm.heads.layers import BitEncoder, FullEncoder
from semgraft.lm.settings import Settings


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
