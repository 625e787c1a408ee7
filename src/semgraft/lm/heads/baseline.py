"""The head that has no slices. Every other head starts from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from torch import Tensor, nn

from semgraft.lm.backbones.batches import Batch
from semgraft.lm.backbones.softmax import Output
from semgraft.lm.heads.layers import Adapter
from semgraft.lm.protocol import TokenScores, floats
from semgraft.lm.sentences import Inventory, Sentence
from semgraft.lm.settings import Settings

DISTRIBUTION_ROWS = 256
"""This many whole distributions are held at once."""


class Head(nn.Module):
    supervised = False
    """Training reads gold graphs."""
    oracle = False
    """Scoring reads them too."""
    reads_bits = False
    """It reads binary slices and no others, so a tagger's file can give them."""
    reads_labels = False
    """It reads full slices."""
    reads_middle_layer = False
    """Its batches hold the layer that the setting `layer` names, before the last."""
    has_tagger = False
    """It has a `tagger`, which is trained first, and needs gold graphs for dev."""
    controls: Sequence[str] = ("wide",)
    """The values of the setting `control` that go with it."""
    slice_names: Sequence[str] = ()

    def __init__(self, width: int, settings: Settings, inventory: Inventory) -> None:
        super().__init__()
        self.adapter = Adapter(width, settings)

    @staticmethod
    def targets(
        train: list[Sentence], settings: Settings, seed: int
    ) -> tuple[list[int], list[Sentence]]:
        """The codes for its inventory, and the training set as its loss takes it."""
        return [], train

    def calibrate(self, batch: Batch, output: Output) -> None:
        self.adapter.standardise.calibrate(batch.states)

    def vectors(self, batch: Batch, output: Output) -> Tensor:
        """What the output embedding is multiplied by, `[tokens, width]`."""
        vectors: Tensor = self.adapter(batch.states)
        return vectors

    def log_probs(self, batch: Batch, output: Output) -> Tensor:
        """Each token's log-probability over the whole vocabulary, `[tokens]`."""
        return output.log_probs(self.vectors(batch, output), batch.ids)

    def scores(self, batch: Batch, output: Output) -> TokenScores:
        return TokenScores(floats(self.log_probs(batch, output)))

    def distributions(self, batch: Batch, output: Output, first: int) -> Iterator[Tensor]:
        """Those that the tokens from `first` on are drawn from, in `[rows, vocabulary]` blocks."""
        for vectors in self.vectors(batch, output)[first:].split(DISTRIBUTION_ROWS):
            yield output.logits(vectors).log_softmax(-1)

    def last_joint(self, batch: Batch, output: Output) -> Tensor:
        """log p(slice, word | prefix) at the last token, for a head that has `slice_names`."""
        raise NotImplementedError

    def loss(self, batch: Batch, output: Output) -> Tensor:
        if batch.negatives is None:
            return -self.log_probs(batch, output).mean()
        logits = output.logits_of(self.vectors(batch, output), batch.negatives.words)
        return -batch.negatives.log_probs(logits).mean()
