"""Two optimisers for the two modules of a reinforcement-trained parser."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import torch
from torch import nn
from torch.optim import Optimizer

OptimiserName = Literal["adam", "adadelta"]


def make_optimiser(
    name: OptimiserName, parameters: Iterable[nn.Parameter], rate: float, weight_decay: float
) -> Optimizer:
    if name == "adam":
        return torch.optim.Adam(parameters, rate, weight_decay=weight_decay, fused=True)
    return torch.optim.Adadelta(parameters, rate, weight_decay=weight_decay)


def update(optimiser: Optimizer, rate: float, largest_entry: float) -> None:
    """Step at `rate`, first scaling the gradient so that no entry passes `largest_entry`."""
    (group,) = optimiser.param_groups
    gradients = [parameter.grad for parameter in group["params"] if parameter.grad is not None]
    if gradients and largest_entry:
        extremes = torch.stack([bound for g in gradients for bound in torch.aminmax(g)])
        if (largest := float(extremes.abs().max())) > largest_entry:
            for gradient in gradients:
                gradient.mul_(largest_entry / largest)
    group["lr"] = rate
    optimiser.step()
    optimiser.zero_grad()
