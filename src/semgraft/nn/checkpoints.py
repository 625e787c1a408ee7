"""Weights and training state in safetensors. Nothing is pickled."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from semgraft.errors import InputError
from semgraft.io.files import write_file
from semgraft.store.folder import FORMAT_VERSION, StoredModel
from semgraft.store.migrations import optimiser_slot

WEIGHTS_FILE = "weights.safetensors"


def learned_weights(module: nn.Module) -> dict[str, Tensor]:
    """A copy of the parameters that train. Frozen ones come from where they first came from."""
    return {
        name: parameter.detach().to("cpu", copy=True).contiguous()
        for name, parameter in module.named_parameters()
        if parameter.requires_grad
    }


def set_weights(into: nn.Module | Mapping[str, Tensor], weights: Mapping[str, Tensor]) -> None:
    """Fill a module's trainable parameters, or the given tensors, from those of the same name."""
    if isinstance(into, nn.Module):
        into = {name: p for name, p in into.named_parameters() if p.requires_grad}
    with torch.no_grad():
        for name, tensor in into.items():
            if weights[name].shape != tensor.shape:
                raise RuntimeError(f"{name} has another shape")
            tensor.copy_(weights[name])


def weights_file(module: nn.Module) -> dict[str, bytes]:
    """The entry for `Run.finish` that `load_weights` reads back."""
    return {WEIGHTS_FILE: save(learned_weights(module))}


def load_weights(into: nn.Module | Mapping[str, Tensor], stored: StoredModel) -> None:
    path = stored.file(WEIGHTS_FILE)
    try:
        set_weights(into, load_file(path))
    except (KeyError, RuntimeError, SafetensorError) as error:
        cause = f"does not fit the settings stored beside it ({error})"
        raise InputError(cause, "Restore the folder, or train again.", path=path) from None


def save_checkpoint(
    path: Path, module: nn.Module, optimiser: Optimizer, best: Mapping[str, Tensor], state: Any
) -> None:
    tensors = {f"model/{name}": value for name, value in learned_weights(module).items()}
    tensors |= {f"best/{name}": value for name, value in best.items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser0/{index}/{k}": v.cpu().contiguous() for k, v in moments.items()}
    notes = {"format_version": str(FORMAT_VERSION), "state": msgspec.json.encode(state).decode()}
    write_file(path, save(tensors, notes))


def load_checkpoint(
    path: Path, module: nn.Module, optimiser: Optimizer
) -> tuple[dict[str, Tensor], Any]:
    """Restore the module and optimiser; return the best weights so far and the loop's state."""
    try:
        tensors = load_file(path)
        with safe_open(path, "pt") as stream:
            state = msgspec.json.decode(stream.metadata()["state"])
        set_weights(module, _under("model/", tensors))
    except (KeyError, TypeError, RuntimeError, SafetensorError, msgspec.DecodeError) as error:
        fix = "Delete this file to train from the start."
        raise InputError(f"the checkpoint is damaged ({error})", fix, path=path) from None
    moments: dict[int, dict[str, Tensor]] = {}
    group_sizes = [len(group["params"]) for group in optimiser.param_groups]
    for key, value in _under("optimiser", tensors).items():
        number, name = optimiser_slot(key, group_sizes)
        moments.setdefault(number, {})[name] = value.clone()
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
    return {name: value.clone() for name, value in _under("best/", tensors).items()}, state


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
