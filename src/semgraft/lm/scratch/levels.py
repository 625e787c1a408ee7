"""The two recurrences, for many sentences at once and with no loop over actions.

Items of one height are composed together, and states of one depth are read together. The
gradients are written out, so that each weight's is one large product and not one for each level.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from semgraft.lm.scratch.actions import Ints
from semgraft.nn.tensors import on, rows, tanh


def cell(gates: Tensor, memory_below: Tensor) -> tuple[Tensor, Tensor]:
    """An LSTM's output and memory. `gates` is overwritten with its activations."""
    width = memory_below.shape[1]
    gates[:, : 3 * width].sigmoid_()
    _tanh_(gates[:, 3 * width :])
    show, add, keep, news = gates.split(width, 1)
    memory = torch.addcmul(add * news, keep, memory_below)
    return tanh(memory).mul_(show), memory


def gated_sum(gates: Tensor, pairs: Tensor) -> Tensor:
    """A head and its dependent, mixed, and what they add together. `gates` is overwritten."""
    (head, dependent), (share, news) = pairs.chunk(2, 1), gates.chunk(2, 1)
    return torch.lerp(dependent, head, share.sigmoid_()).add_(_tanh_(news), alpha=0.5)


def _tanh_(values: Tensor) -> Tensor:
    return values.copy_(tanh(values))


def read_stacks(inputs: Tensor, item: Ints, below: Ints, depth: Ints, recurrent: Tensor) -> Tensor:
    """The LSTM's output for each state. `item` is the row of `inputs` that its top item has."""
    order = np.argsort(depth, kind="stable")
    place = np.argsort(order)
    plan = place[below[order]], _levels(depth[order]), on(item[order], inputs)
    return rows(_Reading.apply(*plan, inputs, recurrent), place)  # type: ignore[no-untyped-call]


def _levels(ascending: Ints) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(ascending)) + 1).tolist(), len(ascending)]
    return [slice(*pair) for pair in pairwise(edges)]


class _Reading(Function):
    @staticmethod
    def forward(ctx: Any, below: Ints, levels: list[slice], *tensors: Tensor) -> Tensor:
        item, inputs, recurrent = tensors
        gates = inputs.index_select(0, item)
        outputs, memories = (gates.new_zeros(len(item), recurrent.shape[1]) for _ in range(2))
        # All the states on one base share its recurrent product.
        bases, base_of = np.unique(below[levels[0].stop :], return_inverse=True)
        shares = np.searchsorted(bases, [level.start for level in levels]).tolist()
        bases_at, below_at = on(bases, gates), on(below, gates)
        base_at = on(np.concatenate([np.zeros(levels[0].stop, np.int64), base_of]), gates)
        shared = gates.new_empty(len(bases), gates.shape[1])
        own_bases = [slice(0, 0), *(slice(*pair) for pair in pairwise(shares))]
        for level, own in zip(levels, own_bases, strict=True):
            here = gates[level]
            if level.start:
                torch.mm(outputs.index_select(0, bases_at[own]), recurrent.T, out=shared[own])
                here.add_(shared.index_select(0, base_at[level]))
            outputs[level], memories[level] = cell(here, memories.index_select(0, below_at[level]))
        ctx.save_for_backward(item, inputs, recurrent, gates, outputs, memories)
        ctx.plan = list(zip(levels, own_bases, strict=True)), bases_at, below_at, base_at
        return outputs

    @staticmethod
    def backward(ctx: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        item, inputs, recurrent, gates, outputs, memories = ctx.saved_tensors
        levels, bases, below, base_of = ctx.plan
        show, add, keep, news = gates.chunk(4, 1)
        squashed, before = tanh(memories), memories.index_select(0, below)
        before[levels[0][0]] = 0
        d_gates = torch.empty_like(gates)
        slopes = d_gates.unflatten(1, (4, -1))
        for number, (factor, gate) in enumerate([(squashed, show), (news, add), (before, keep)]):
            torch.ops.aten.sigmoid_backward(factor, gate, grad_input=slopes[:, number])
        torch.ops.aten.tanh_backward(add, news, grad_input=slopes[:, 3])
        through_output = torch.ops.aten.tanh_backward(show, squashed)
        d_outputs, d_memories = given[0].clone(), torch.zeros_like(memories)
        d_shared = gates.new_zeros(len(bases), gates.shape[1])
        for level, own in reversed(levels):
            d_output = d_outputs[level]
            d_memory = torch.addcmul(d_memories[level], d_output, through_output[level])
            slopes[level, 0].mul_(d_output)
            slopes[level, 1:].mul_(d_memory[:, None])
            if level.start:
                d_shared.index_add_(0, base_of[level], d_gates[level])
                d_outputs.index_add_(0, bases[own], d_shared[own] @ recurrent)
                d_memories.index_add_(0, below[level], d_memory.mul_(keep[level]))
        d_recurrent = d_shared.T @ outputs.index_select(0, bases)
        return None, None, None, torch.zeros_like(inputs).index_add_(0, item, d_gates), d_recurrent


def compose(leaves: Tensor, parts: Ints, height: Ints, weight: Tensor, biases: Tensor) -> Tensor:
    """The `leaves`, and after them an item for each join. The joins come in order of `height`.

    `parts` is `[joins, 2]`: the rows of a head and its dependent in the result.
    """
    plan = on(parts, leaves), _levels(height)
    items: Tensor = _Composing.apply(*plan, leaves, weight, biases)  # type: ignore[no-untyped-call]
    return items


class _Composing(Function):
    @staticmethod
    def forward(ctx: Any, parts: Tensor, levels: list[slice], *tensors: Tensor) -> Tensor:
        leaves, weight, biases = tensors
        gates, width = biases.clone(), leaves.shape[1]
        items = torch.cat([leaves, leaves.new_empty(len(parts), width)])
        joined, pairs = items[len(leaves) :], leaves.new_empty(len(parts), 2 * width)
        for level in levels:
            here = pairs[level]
            torch.index_select(items, 0, parts[level].flatten(), out=here.view(-1, width))
            joined[level] = gated_sum(gates[level].addmm_(here, weight.T), here)
        ctx.save_for_backward(parts, weight, gates, pairs)
        ctx.levels = levels
        return items

    @staticmethod
    def backward(ctx: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        parts, weight, gates, pairs = ctx.saved_tensors
        head, dependent = pairs.chunk(2, 1)
        d_items, width = given[0].clone(), head.shape[1]
        leaves, (share, news) = len(d_items) - len(parts), gates.chunk(2, 1)
        slopes = [torch.ops.aten.sigmoid_backward(head - dependent, share), (1 - news.square()) / 2]
        d_gates, shares = torch.stack(slopes, 1), torch.stack([share, 1 - share], 1)
        for level in reversed(ctx.levels):
            d_item = d_items[leaves:][level, None]
            here = d_gates[level].mul_(d_item).flatten(1)
            d_pairs = (shares[level] * d_item).flatten(1).addmm_(here, weight)
            d_items.index_add_(0, parts[level].flatten(), d_pairs.view(-1, width))
        d_gates = d_gates.flatten(1)
        return None, None, d_items[:leaves], d_gates.T @ pairs, d_gates
