"""The optimiser step of every model, and a schedule for it."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, clip_grads_with_norm_, get_total_norm
from torch.optim import Optimizer

from semgraft.errors import SemgraftError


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
