"""Adadelta in one pass over the weights, where torch makes a dozen."""

from __future__ import annotations

import numpy as np
import torch


class Adadelta(torch.optim.Adadelta):
    """torch's rule and stored state."""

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
