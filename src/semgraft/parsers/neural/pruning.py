"""A smaller network: the attention heads and hidden units that its task needs least are cut.

A cut's harm is estimated to the second order, once least squares has let the units that stay stand
in for it (optimal brain surgeon). The encoder must be of BERT's family.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from semgraft.parsers.neural.parser import Network
from semgraft.parsers.neural.scorers import Pointer
from semgraft.parsers.neural.trees import TreeScorer

_UNITS_AT_ONCE = 16
"""The width of a tile in ONNX Runtime's products."""
_RIDGE = 1e-3


def prune(network: Network, losses: Iterable[Tensor], share: float) -> None:
    """Cut this share of the blocks' weights. Each of `losses` must be computed as it is drawn."""
    blocks = [*_blocks(network)]
    lowest = network.encoder.model.embeddings.LayerNorm.bias.requires_grad_()
    for loss in losses:
        loss.backward(inputs=[lowest])
    network.zero_grad()
    wanted = share * sum(block.cost * block.reader.in_features for block in blocks)
    with torch.no_grad():
        for block in blocks:
            block.prepare()
        while wanted > 0 and (block := min(blocks, key=lambda each: each.harm)).harm < torch.inf:
            wanted -= block.cut()
        for block in blocks:
            block.apply()


def _blocks(network: Network) -> Iterator[_Block]:
    for layer in network.encoder.model.encoder.layer:
        heads = layer.attention.self
        makers = heads.query, heads.key, heads.value
        yield _Block(makers, layer.attention.output.dense, heads.attention_head_size)
        yield _Block([layer.intermediate.dense], layer.output.dense)
    pairs: list[tuple[Any, Any]] = []
    for part in network.modules():
        if isinstance(part, Pointer):
            pairs += (part.source, part.query), (part.target, part.key)
        elif isinstance(part, TreeScorer):
            pairs.append((part.relation[0], part.relation[1]))
    yield from (_Block([hidden[0]], reader) for hidden, reader in pairs)


class _Block:
    """Layers that make units, and the one that reads them. Units go in groups, such as a head's."""

    def __init__(self, makers: Sequence[nn.Linear], reader: nn.Linear, group: int = 1) -> None:
        self.makers, self.reader = makers, reader
        self.cost = sum(maker.in_features for maker in makers) + reader.out_features
        self.kept = torch.arange(reader.in_features).view(-1, group)
        # The last input is the constant 1, whose weight is the bias.
        self.weights = torch.column_stack([reader.weight, reader.bias]).detach().cpu().double()
        self.gradients, self.inputs = (torch.zeros(n, n).double() for n in self.weights.shape)
        self._hook = reader.register_forward_hook(self._observe)

    def _observe(self, _: nn.Module, given: tuple[Tensor], output: Tensor) -> None:
        def add_moments(gradient: Tensor) -> None:
            used = gradient.any(-1)  # Padding has no gradient.
            inputs = nn.functional.pad(given[0].detach()[used], (0, 1), value=1)
            self.inputs += (inputs.T @ inputs).cpu()
            self.gradients += (gradient[used].T @ gradient[used]).cpu()

        output.register_hook(add_moments)

    def prepare(self) -> None:
        self._hook.remove()
        ridge = _RIDGE * self.inputs.diagonal().median() * torch.eye(len(self.inputs))
        self.inverse = torch.linalg.inv(self.inputs + ridge)
        self._plan()

    def _plan(self) -> None:
        """Choose the next cut, and note its harm for each weight that it saves."""
        weights = self.weights.T[self.kept]
        inverse = self.inverse[self.kept[:, :, None], self.kept[:, None, :]]
        harms = torch.linalg.solve(inverse, weights @ self.gradients @ weights.mT)
        harms, order = harms.diagonal(dim1=1, dim2=2).sum(1).sort()
        count = -(-_UNITS_AT_ONCE // self.kept.shape[1])
        self.going, self.staying = self.kept[order[:count]], self.kept[order[count:].sort().values]
        self.saving = self.cost * self.going.numel()
        self.harm = float(harms[:count].sum()) / self.saving if len(self.staying) else torch.inf

    def cut(self) -> int:
        """Return the number of weights that it saves."""
        gone, saved, self.kept = self.going.flatten(), self.saving, self.staying
        stand_ins = torch.linalg.solve(self.inverse[gone][:, gone], self.inverse[gone])
        self.weights -= self.weights[:, gone] @ stand_ins
        self.inverse -= self.inverse[:, gone] @ stand_ins
        self._plan()
        return saved

    def apply(self) -> None:
        kept, weights = self.kept.flatten(), self.weights.to(self.reader.weight)
        for maker in self.makers:
            maker.weight, maker.bias = map(nn.Parameter, (maker.weight[kept], maker.bias[kept]))
        self.reader.weight = nn.Parameter(weights[:, kept].contiguous())
        self.reader.bias = nn.Parameter(weights[:, -1].contiguous())
