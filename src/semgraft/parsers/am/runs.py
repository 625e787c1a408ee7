"""Scores for arcs between two runs of like words, such as three nouns and then three verbs."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from semgraft.parsers.am.reading import ADJUNCT, Column

_FAR = 3
_OFFSETS = 2 * _FAR + 2


class RunScorer(nn.Module):
    """Crossing arcs join the nth word of one run to the nth of the next, and nested arcs join it
    to the nth from the end. The function words in the two runs tell which it is."""

    def __init__(self, sorts: int, functions: int, operations: int) -> None:
        super().__init__()
        self.sorts, self.functions, rows = sorts, functions, 2 * 3 * sorts**2 * _OFFSETS
        self.by_operation = nn.Parameter(torch.zeros(rows, operations))
        self.by_function_word = nn.Parameter(torch.zeros(rows, functions))

    def forward(self, words: Tensor, real: Tensor, side: Tensor) -> Tensor:
        """`[sentences, dependents, heads, operations]`. `real` is false for padding."""
        sort, order = words[..., Column.SORT] * real, torch.arange(len(side), device=side.device)
        is_content = sort > ADJUNCT
        latest = sort.gather(1, (order * is_content).cummax(1).values)
        run = (is_content & (latest != nn.functional.pad(latest, (1, 0))[:, :-1])).cumsum(1)
        apart = run[:, :, None] - run[:, None]
        fellows = (apart == 0) & is_content[:, None]
        before, after = (fellows & (side == 2)).sum(2), (fellows & (side == 0)).sum(2)
        crossed = before[:, :, None] - before[:, None]
        nested = after[:, :, None] - before[:, None]
        nested = torch.where(side == 0, nested, nested.transpose(1, 2))
        marks = nn.functional.one_hot(words[..., Column.MARKS :], self.functions).sum(2)
        within = (fellows.float() @ marks.float()).clamp(max=1)
        within = torch.maximum(within[:, :, None], within[:, None])
        pair = (sort[:, :, None] * self.sorts + sort[:, None]) * 3 + side
        scores = []
        for number, offset in enumerate((crossed, nested)):
            offset = (offset.clamp(-_FAR, _FAR) + _FAR + 1) * (apart.abs() == 1)
            row = (2 * pair + number) * _OFFSETS + offset
            cued = (nn.functional.embedding(row, self.by_function_word) * within).sum(3, True)
            scores.append(nn.functional.embedding(row, self.by_operation) + cued)
        return scores[0] + scores[1]
