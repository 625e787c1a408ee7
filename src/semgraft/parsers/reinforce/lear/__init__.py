"""LEAR (Liu et al. 2021), adapted to SLOG as in section 4.1 of the DEAR paper.

The defaults of its settings are those of that paper's runs.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from semgraft.parsers.jobs import deferred
from semgraft.store.settings import Count, Rate, Width, read_presets


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    size: Width = 128
    bilstm: bool = True
    """Whether function words are read in context. Without it, equal words share all their work."""
    skip_inexpressible: bool = False
    """Leave out training rows that LEAR cannot produce, such as those with relative clauses."""
    epochs: Count = 1
    batch_size: Count = 1
    samples: Count = 10
    entropy: Rate = 0.1
    """Bonus for the mean entropy of a sample's choices, each as a share of its largest."""
    reward_power: Rate = 1.0
    """Above 1, a nearly right output earns less. That keeps the Composer from settling for a
    safe order of merges before the Solver has learned the operations that the right one needs."""
    optimiser: Literal["adam", "adadelta"] = "adadelta"
    composer_rate: Rate = 1.0
    solver_rate: Rate = 0.5
    rate_decay: bool = False
    """Whether both rates fall linearly to zero."""
    weight_decay: Rate = 1e-4
    clip: Rate = 0.5
    """The largest gradient entry. 0 turns clipping off."""


SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.model:LearLearner.train")
load = deferred(f"{__name__}.model:LearParser.load")
