"""The small networks that sit on a language model."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from semgraft.lm.backbones.batches import Batch
from semgraft.lm.backbones.softmax import Output
from semgraft.lm.settings import Settings
from semgraft.slices.relatives import SLOTS


class Standardise(nn.Module):
    """A few dimensions of a model's states are hundreds of times as large as the rest."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    @torch.no_grad()
    def calibrate(self, rows: Tensor) -> None:
        spread, mean = torch.std_mean(rows, dim=0, correction=0)
        self.mean.copy_(mean)
        self.scale.copy_(1 / spread.clamp(min=max(0.1 * float(spread.median()), 1e-3)))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) * self.scale


class NarrowEmbedding(nn.Module):
    """The output embedding's first principal components, each of unit variance."""

    basis: Tensor
    mean: Tensor

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.register_buffer("basis", torch.zeros(width, rank))
        self.register_buffer("mean", torch.zeros(width))
        self._table: Tensor | None = None

    @torch.no_grad()
    def calibrate(self, rows: Tensor) -> None:
        self.mean.copy_(rows.mean(0))
        _, sizes, directions = torch.linalg.svd((rows - self.mean).cpu(), full_matrices=False)
        rank = min(self.basis.shape[1], int((sizes > 1e-3 * sizes[0]).sum()))
        self.basis[:, :rank] = directions[:rank].T * len(rows) ** 0.5 / sizes[:rank]
        self._table = None

    def train(self, mode: bool = True) -> NarrowEmbedding:
        self._table = None
        return super().train(mode)

    @torch.no_grad()
    def forward(self, output: Output) -> Tensor:
        """`[vocabulary, rank]`. It is kept until the embedding may have changed."""
        if self._table is None or (self.training and output.embedding.requires_grad):
            self._table = output.embedding @ self.basis - self.mean @ self.basis
        return self._table


def zero_initialised(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A layer that starts at zero, so that training starts from the pretrained model."""
    layer = nn.Linear(inputs, outputs, bias)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Adapter(nn.Module):
    """Tunes a frozen model to the corpus: `[tokens, width]` states plus a learned correction."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        self.standardise = Standardise(width)
        self.correction = None
        if settings.adapter_width:
            self.correction = nn.Sequential(
                nn.Linear(width, settings.adapter_width),
                nn.GELU(),
                nn.Dropout(settings.dropout),
                zero_initialised(settings.adapter_width, width),
            )

    def forward(self, states: Tensor) -> Tensor:
        if self.correction is None:
            return states
        corrected: Tensor = states + self.correction(self.standardise(states))
        return corrected


class BitEncoder(nn.Module):
    """B-SGS: `[tokens, 17]` bits to `[tokens, width]`."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        size = settings.slice_width
        self.hidden = nn.Sequential(
            nn.Linear(SLOTS, size), nn.GELU(), nn.Linear(size, size), nn.GELU()
        )
        self.out = zero_initialised(size, width, bias=False)

    def features(self, bits: Tensor) -> Tensor:
        """Bits enter as -1 and 1, so that a flipped slice is as easy to learn from as the slice."""
        features: Tensor = self.hidden(4 * bits - 2)
        return features

    def forward(self, bits: Tensor) -> Tensor:
        vectors: Tensor = self.out(self.features(bits))
        return vectors


class FullEncoder(nn.Module):
    """F-SGS to `[tokens, width]`.

    Embeddings are projected before they are averaged into their slots. That equals projecting
    each slot of the full vector, which is 13,000 numbers wide for GPT-2 and mostly zero.
    """

    def __init__(self, width: int, labels: int, settings: Settings) -> None:
        super().__init__()
        self.columns = labels + 1
        self.standardise = Standardise(width)
        self.project = nn.Linear(width, settings.rank, bias=False)
        size = 4 * settings.slice_width
        self.layers = nn.Sequential(
            nn.Linear(SLOTS * (self.columns + settings.rank), size),
            nn.GELU(),
            nn.Dropout(settings.slice_dropout),
            zero_initialised(size, width, bias=False),
        )

    def slots(self, batch: Batch, output: Output) -> Tensor:
        """`[tokens, 17, labels + 1 + rank]`."""
        words = self.project(self.standardise(output.embedding.detach()[batch.ids]))
        named, found = (
            [batch.tensor(terms[field]) for field in ("cell", "item", "weight")]
            for terms in batch.terms()
        )
        cells = len(words) * SLOTS
        labels = words.new_zeros(cells, self.columns)
        labels.index_put_((named[0], named[1]), named[2], accumulate=True)
        weighted = words.index_select(0, found[1]) * found[2][:, None]
        means = words.new_zeros(cells, words.shape[1]).index_add(0, found[0].long(), weighted)
        return torch.cat([labels, means], dim=1).view(len(words), SLOTS, -1)

    def forward(self, batch: Batch, output: Output) -> Tensor:
        vectors: Tensor = self.layers(self.slots(batch, output).flatten(1))
        return vectors
