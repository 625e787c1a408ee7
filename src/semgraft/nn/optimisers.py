"""Optimisers and their schedules."""

from __future__ import annotations

import math
from typing import Protocol

import torch
from torch import nn
from torch.optim import Optimizer


class TwoRates(Protocol):
    @property
    def optimiser(self) -> str: ...
    @property
    def composer_rate(self) -> float: ...
    @property
    def solver_rate(self) -> float: ...
    @property
    def rate_decay(self) -> bool: ...
    @property
    def weight_decay(self) -> float: ...
    @property
    def clip(self) -> float: ...


class TwoOptimisers(list[Optimizer]):
    """One optimiser for a parser's Solver and one for all its other weights."""

    def __init__(self, network: nn.Module, solver: nn.Module, settings: TwoRates) -> None:
        # A Solver may have no weights, and torch refuses to optimise none.
        own = [*solver.parameters()] or [nn.Parameter(torch.zeros(1))]
        others = [p for p in network.parameters() if not any(p is mine for mine in own)]
        self.settings, decay = settings, settings.weight_decay
        super().__init__(
            torch.optim.Adam(parameters, weight_decay=decay, fused=True)
            if settings.optimiser == "adam"
            else torch.optim.Adadelta(parameters, weight_decay=decay)
            for parameters in (others, own)
        )

    def update(self, done: float) -> None:
        """Clip and step each optimiser apart. `done` is the share of training that has passed."""
        settings = self.settings
        for optimiser, rate in zip(
            self, (settings.composer_rate, settings.solver_rate), strict=True
        ):
            if settings.clip:
                _clip(optimiser, settings.clip)
            step_at(optimiser, rate * (1 - done if settings.rate_decay else 1))


def _clip(optimiser: Optimizer, limit: float) -> None:
    """Scale the gradient so that no entry passes the limit."""
    gradients = [p.grad for p in optimiser.param_groups[0]["params"] if p.grad is not None]
    if gradients:
        extremes = torch.stack([bound for g in gradients for bound in torch.aminmax(g)])
        if (largest := float(extremes.abs().max())) > limit:
            for gradient in gradients:
                gradient.mul_(limit / largest)


def step_at(optimiser: Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate
    optimiser.step()
    optimiser.zero_grad()


def warm_cosine(done: float, warmup: float) -> float:
    """A factor that rises to 1 over the first `warmup` of training, then falls to 0."""
    if done < warmup:
        return (done + 0.01 * warmup) / (1.01 * warmup)
    return (1 + math.cos(math.pi * (done - warmup) / (1 - warmup))) / 2
