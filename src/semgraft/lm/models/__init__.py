"""Opening a language model by its name or its folder."""

from __future__ import annotations

from pathlib import Path

import torch

from semgraft.errors import InputError, log
from semgraft.lm.backbones import Backbone
from semgraft.lm.models.masked import MaskedModel
from semgraft.lm.models.pretrained import INVENTORY_FILE, LanguageModel
from semgraft.lm.protocol import TextModel
from semgraft.lm.scratch import models as scratch
from semgraft.lm.sentences import Inventory
from semgraft.lm.settings import LSTM, STACK, Design, Settings
from semgraft.nn import hub
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.parsers.loading import model_folder
from semgraft.store.folder import MODEL_FILE, RUN_FILE, StoredModel

KIND = "lm"

Model = TextModel | str | Path
"""A model, its folder, `en-stack`, or the name or folder of a plain Hugging Face model."""
Stored = LanguageModel | scratch.ScratchModel
"""What a run's folder can hold."""


def load(model: Model, device: str = "cpu", beam: int | None = None) -> TextModel:
    """Open a language model.

    Args:
        model: A folder that `train` wrote, `en-stack`, or a Hugging Face model's name or folder.
        device: A torch device.
        beam: For a stack model: how many partial trees to keep, if not as in its settings.

    Example:
        >>> log_probs = semgraft.lm.load("gpt2").next_log_probs("The cat")
        >>> round(float(log_probs.exp().sum()), 2)
        1.0
    """
    opened = _open(model, use_device(device)) if isinstance(model, str | Path) else model
    if beam is None:
        return opened
    if isinstance(opened, scratch.StackModel):
        return opened.with_beam(beam)
    log.warning("--beam is not used, as only a stack model has one")
    return opened


def _open(model: str | Path, place: torch.device) -> TextModel:
    folder = model_folder(model)
    if not any((folder / name).is_file() for name in (MODEL_FILE, RUN_FILE)):
        if hub.is_masked(model):
            return MaskedModel(model, place)
        backbone, plain = Backbone(model, place), Settings(adapter_width=0)
        return LanguageModel(backbone, Design(backbone.name), plain, Inventory())
    stored = StoredModel(folder)
    if stored.recipe.kind != KIND:
        cause = f"holds a run of the kind '{stored.recipe.kind}', not a language model"
        raise InputError(cause, "Give the folder that `semgraft lm train` wrote.", path=model)
    name = stored.settings(Design).lm
    if name in (LSTM, STACK):
        return scratch.restore(stored, place)
    return restore(stored, Backbone(hub.find(name, stored.path), place))


def open_model(model: Model, device: str = "cpu", threads: int | None = None) -> TextModel:
    use_device(device, threads)
    return load(model, device) if isinstance(model, str | Path) else model


def restore(stored: StoredModel, backbone: Backbone) -> LanguageModel:
    if backbone.fingerprint != stored.recipe.data.get("model"):
        cause = f"was trained on other weights than {backbone.name} has now"
        raise InputError(cause, "Restore that model, or train again.", path=stored.path)
    inventory = stored.json(INVENTORY_FILE, Inventory)
    model = LanguageModel(backbone, stored.settings(Design), stored.settings(Settings), inventory)
    wanted = model.head.state_dict(prefix="head.")
    if model.design.finetune:
        wanted |= dict(backbone.named_parameters(prefix="backbone"))
    load_weights(wanted, stored)
    model.summary = stored.manifest.summary
    return model.requires_grad_(False)
