"""The optimiser step of every model, a schedule for it, and the optimisers that torch lacks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, clip_grads_with_norm_, get_total_norm
from torch.optim import Optimizer

from semgraft.errors import SemgraftError

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)
"""Jordan et al.'s (2024) coefficients, which push every singular value towards 1."""


def take_step(
    optimiser: Optimizer, factor: float = 1.0, clip: float = 0.0, entrywise: bool = False
) -> None:
    """Step on the gradients that `backward` left, and clear them.

    Args:
        factor: Multiplies the learning rate that each parameter group was built with.
        clip: The largest norm of the whole gradient. With 0 no norm is taken, so a NaN shows only
            in the weights, which the training loop checks after each epoch.
        entrywise: `clip` bounds the largest entry instead, in each group apart.
    """
    groups = [[p for p in g["params"] if p.grad is not None] for g in optimiser.param_groups]
    norms = []
    if entrywise:
        norms = [_clip_entries(group, clip or math.inf) for group in groups if group]
    elif clip:
        norms = [clip_grad_norm_([p for group in groups for p in group], clip)]
    if not all(map(math.isfinite, norms)):
        raise diverged()
    for group in optimiser.param_groups:
        group["lr"] = group.setdefault("initial_lr", group["lr"]) * factor
    optimiser.step()
    optimiser.zero_grad()


def _clip_entries(parameters: list[Tensor], limit: float) -> Tensor:
    # On a CPU, torch finds extremes many times as fast as it takes the infinity norm.
    extremes = [bound for p in parameters if p.grad is not None for bound in p.grad.aminmax()]
    largest = get_total_norm(torch.stack(extremes), math.inf)
    if largest > limit:
        clip_grads_with_norm_(parameters, limit, largest)
    return largest


def diverged() -> SemgraftError:
    fix = "Train into a new folder with a lower learning rate, by --set."
    return SemgraftError("training has diverged: the loss is not a number", fix)


def warm_cosine(done: float, warmup: float) -> float:
    """A factor that rises to 1 over the first `warmup` of training, then falls to 0."""
    if done < warmup:
        return (done + 0.01 * warmup) / (1.01 * warmup)
    return (1 + math.cos(math.pi * (done - warmup) / (1 - warmup))) / 2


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


class Adadelta(torch.optim.Adadelta):
    """torch's rule and stored state, in one compiled pass on a CPU."""

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        if not self.param_groups[0]["params"][0].is_cpu:
            super().step()
            return
        from semgraft.nn import loops

        for group in self.param_groups:
            rho = group["rho"]
            constants = group["lr"], group["weight_decay"], rho, 1 - rho, group["eps"]
            for weights in group["params"]:
                if weights.grad is None:
                    continue
                if not (state := self.state[weights]):
                    state["step"] = torch.zeros(())
                    state["square_avg"] = torch.zeros_like(weights)
                    state["acc_delta"] = torch.zeros_like(weights)
                state["step"] += 1
                tensors = weights, weights.grad, state["square_avg"], state["acc_delta"]
                values, gradient, squares, deltas = (t.detach().view(-1).numpy() for t in tensors)
                loops.adadelta(values, gradient, squares, deltas, np.array(constants, values.dtype))
