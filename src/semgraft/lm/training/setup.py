"""What training and the studies begin with: a pretrained model, and the record of the run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec

from semgraft.errors import InputError
from semgraft.lm.backbones.pretrained import Backbone
from semgraft.lm.data.sentences import Corpus
from semgraft.lm.settings import Settings
from semgraft.nn.devices import use_device
from semgraft.runs.folder import Recipe
from semgraft.slices.files import TaggedSlices


def trainable_backbone(lm: str | Path, device: str, threads: int | None, seed: int) -> Backbone:
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed {seed} is out of range", "Give a --seed of 0 or more.")
    backbone = Backbone(lm, use_device(device, threads))
    if not backbone.linear_output:
        cause = "rescales its logits after the output embedding, so slices cannot be added there"
        raise InputError(cause, "It can score text; to train, choose another model.", path=lm)
    return backbone


def recipe(
    kind: str,
    backbone: Backbone,
    design: dict[str, Any],
    settings: Settings,
    seed: int,
    corpora: tuple[Corpus, Corpus],
    tagged: TaggedSlices | None = None,
) -> Recipe:
    train, dev = corpora
    data = {"train": train.fingerprint, "dev": dev.fingerprint, "model": backbone.fingerprint}
    data |= {"tagged": tagged.fingerprint} if tagged else {}
    return Recipe(kind, {"lm": backbone.name} | design | msgspec.to_builtins(settings), seed, data)
