"""Language models that read or predict graph slices. There is a call for each `lm` command.

Names are imported on first use, so that importing this package does not import torch.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semgraft.lm.comparison import compare
    from semgraft.lm.generation import generate
    from semgraft.lm.model import LanguageModel, load
    from semgraft.lm.probing import probe
    from semgraft.lm.scoring import evaluate
    from semgraft.lm.surprisals import surprisal
    from semgraft.lm.sweep import noise
    from semgraft.lm.training import train

_MODULES = {
    "LanguageModel": "model",
    "compare": "comparison",
    "evaluate": "scoring",
    "generate": "generation",
    "load": "model",
    "noise": "sweep",
    "probe": "probing",
    "surprisal": "surprisals",
    "train": "training",
}

__all__ = [
    "LanguageModel",
    "compare",
    "evaluate",
    "generate",
    "load",
    "noise",
    "probe",
    "surprisal",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
