"""AdamW for embeddings and biases, and orthogonalised momentum for the square-ish weights."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)
"""Jordan et al.'s (2024) coefficients, which push every singular value towards 1."""


class Muon(torch.optim.AdamW):
    """Parameter groups with `orthogonal` set take Muon's step. torch's own needs bfloat16."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in filter(lambda group: group.get("orthogonal"), self.param_groups):
            for weight in filter(lambda weight: weight.grad is not None, group["params"]):
                state = self.state[weight]
                if not state:
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
                momentum = state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalised(weight.grad.lerp_(momentum, _MOMENTUM))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                # At this scale the step's entries are as large as AdamW's usually are.
                weight.sub_(update, alpha=0.2 * group["lr"] * max(weight.shape) ** 0.5)
                weight.grad = None
        return super().step(closure)


def orthogonalised(matrix: Tensor, steps: int = 4) -> Tensor:
    """Newton-Schulz steps, taken on the small Gram matrix."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalised(matrix.T, steps).T
    gram, (a, b, c) = matrix.T @ matrix, _QUINTIC
    scale: Tensor = gram.norm().clamp(min=1e-20)
    gram, product = gram / scale, gram
    for step in range(steps):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal().add_(a)
        product = product @ factor if step else factor
        if step + 1 < steps:
            gram = factor @ gram @ factor
    return matrix @ (product / scale.sqrt())
