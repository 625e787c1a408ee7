"""A BiLSTM over ragged sentences, with no padding and both directions in one product."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.nn.tensors import Ints, rows, tanh


class BiLSTM(nn.Module):
    """Embeds words and reads them both ways. Gates are ordered input, forget, output, candidate."""

    def __init__(self, words: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.embedding = nn.Parameter(torch.randn(words, size))
        self.from_input = nn.Linear(size, 2 * 4 * size)
        self.from_hidden = nn.Parameter(torch.empty(2, size, 4 * size))
        with torch.no_grad():
            for gate in self.from_input.weight.split(size):
                nn.init.orthogonal_(gate)
            for direction in self.from_hidden:
                for gate in direction.split(size, 1):
                    gate.copy_(nn.init.orthogonal_(torch.empty(size, size)))
            self.from_input.bias.zero_().view(2, 4, size)[:, 1] = 1

    def forward(self, tokens: Ints, lengths: Ints, wanted: Ints, compiled: bool = False) -> Tensor:
        """Read `[tokens]` word ids, sentence after sentence; return `[wanted, 2 * size]` states.

        `compiled` is faster for a few sentences. It needs a processor, and a size in fours.
        """
        order, widths = _time_major(lengths)
        distinct, inverse = np.unique(tokens, return_inverse=True)
        inputs = self.from_input(rows(self.embedding, distinct)).view(-1, 4 * self.size)
        picked = 2 * inverse[order] + np.arange(2)[:, None]
        gates = rows(inputs, picked.ravel()).view(2, len(tokens), -1)
        recurrence: Any = _CompiledRecurrence if compiled else _Recurrence
        states = recurrence.apply(gates, self.from_hidden, widths)
        place = np.argsort(order, axis=1)[:, wanted] + np.array([[0], [len(tokens)]])
        return rows(states.view(-1, self.size), place.T.ravel()).view(-1, 2 * self.size)


def _time_major(lengths: Ints) -> tuple[Ints, list[int]]:
    """Each direction's `[2, tokens]` reading order, and how many sentences each step reads."""
    starts = np.cumsum(lengths) - lengths
    longest_first = np.argsort(-lengths, kind="stable")
    step, rank = np.nonzero(np.arange(lengths.max())[:, None] < lengths[longest_first])
    sentence = longest_first[rank]
    order = starts[sentence] + np.stack([step, lengths[sentence] - 1 - step])
    return order, np.bincount(step).tolist()


class _Recurrence(torch.autograd.Function):
    """The LSTM's steps. Autograd would add up the weights' gradient a step at a time, which
    costs more than all else for a small batch; here it is one product at the end."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, widths: list[int]) -> Tensor:
        size = weight.shape[1]
        gates, cells, hiddens = list[Tensor](), list[Tensor](), list[Tensor]()
        for given in inputs.split(widths, 1):
            width = given.shape[1]
            step = torch.baddbmm(given, hiddens[-1][:, :width], weight) if gates else given.clone()
            enter, forget, output = step[..., : 3 * size].sigmoid_().split(size, 2)
            cell = enter * step[..., 3 * size :].copy_(tanh(step[..., 3 * size :]))
            if gates:
                cell.addcmul_(forget, cells[-1][:, :width])
            gates.append(step)
            cells.append(cell)
            hiddens.append(tanh(cell).mul_(output))
        context.steps = gates, cells, hiddens, widths
        context.save_for_backward(weight)
        return torch.cat(hiddens, 1)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        (weight,), (gates, cells, hiddens, widths) = context.saved_tensors, context.steps
        size = weight.shape[1]
        to_hidden = upstream.clone().split(widths, 1)
        to_gates: list[Tensor] = []
        carried = upstream[:, :0]
        for step in reversed(range(len(widths))):
            enter, forget, output, candidate = gates[step].split(size, 2)
            squashed, width = tanh(cells[step]), widths[step]
            to_cell = to_hidden[step] * output * (1 - squashed * squashed)
            to_cell[:, : carried.shape[1]] += carried
            before = cells[step - 1][:, :width] if step else torch.zeros_like(to_cell)
            parts = to_cell * candidate, to_cell * before, to_hidden[step] * squashed
            slopes = gates[step] * (1 - gates[step])
            slopes[..., 3 * size :] = 1 - candidate * candidate
            to_gates.append(torch.cat([*parts, to_cell * enter], 2).mul_(slopes))
            carried = to_cell * forget
            if step:
                to_hidden[step - 1][:, :width] += to_gates[-1] @ weight.transpose(1, 2)
        to_inputs = torch.cat(to_gates[::-1], 1)
        read = [hidden[:, :width] for hidden, width in zip(hiddens, widths[1:], strict=False)]
        earlier = torch.cat([hiddens[0][:, :0], *read], 1)
        return to_inputs, earlier.transpose(1, 2) @ to_inputs[:, widths[0] :], None


class _CompiledRecurrence(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, widths: list[int]) -> Tensor:
        from semgraft.nn import loops

        sums, weights = inputs.detach().numpy().copy(), weight.detach().numpy()
        starts, gates = np.cumsum([0, *widths]), np.empty_like(sums)
        states = np.zeros((2, 3, starts[-1], weight.shape[1]), sums.dtype)
        for way in range(2):
            loops.read(sums[way], weights[way], starts, gates[way], states[way])
        context.steps = weights, starts, gates, states
        return torch.from_numpy(states[:, 0].copy())

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        from semgraft.nn import loops

        weights, starts, gates, states = context.steps
        to_states = torch.stack([upstream, torch.zeros_like(upstream)], 1).numpy()
        to_gates = np.zeros_like(gates)
        for way in range(2):
            steps = weights[way], starts, gates[way], states[way]
            loops.read_back(to_states[way], *steps, to_gates[way])
        widths = np.diff(starts)
        before = np.arange(starts[1], starts[-1]) - np.repeat(widths[:-1], widths[1:])
        earlier, to_inputs = torch.from_numpy(states[:, 0, before]), torch.from_numpy(to_gates)
        return to_inputs, earlier.transpose(1, 2) @ to_inputs[:, starts[1] :], None
