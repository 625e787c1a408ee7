"""Fitting a language model. Its options are checked here, without torch, for sweeps too."""

from __future__ import annotations

from pathlib import Path

from semgraft.errors import InputError, unknown_name
from semgraft.lm.heads import HEADS, head_class
from semgraft.lm.settings import (
    LSTM,
    Overrides,
    ScratchSettings,
    Settings,
    choose_settings,
    from_scratch,
    with_flags,
)
from semgraft.store.settings import resolve


def settings_for(
    lm: str | Path,
    slices: str,
    finetune: bool,
    overrides: Overrides,
    epochs: int | None,
    control: str | None = None,
    tagged: bool = False,
) -> Settings | ScratchSettings:
    """Those of the model that `train` is asked for. Options that do not go together are refused."""
    if slices not in HEADS:
        raise unknown_name("kind of slices", slices, list(HEADS))
    if from_scratch(lm):
        flags = {"slices": slices != "none", "finetune": finetune, "tagged": tagged}
        if flag := next(filter(flags.get, flags), None):
            cause = f"--{flag} is for a pretrained model, and --lm {lm} trains from nothing"
            raise InputError(cause, f"Leave out --{flag}, or use --lm gpt2.")
        values = with_flags(overrides, epochs=epochs, control=control)
        own = resolve(ScratchSettings, values, facts={"lm": lm})
        if lm == LSTM and own.control != "none":
            cause = f"the control '{own.control}' changes trees, and the LSTM reads none"
            raise InputError(cause, "Use --lm stack.")
        return own
    settings = choose_settings(overrides, epochs, finetune, slices, tagged, control=control)
    if tagged and not head_class(slices).has_tagger:
        raise InputError("a tagger's slices are predicted slices", "Add --slices predicted.")
    if (control := settings.control) != "none" and control not in head_class(slices).controls:
        needed = next(name for name in HEADS if control in head_class(name).controls)
        cause = f"the control '{control}' does not go with --slices {slices}"
        raise InputError(cause, f"Use --slices {needed}.")
    if slices == "none" and not (finetune or settings.adapter_width):
        raise InputError("there is nothing to train", "Add --finetune, or keep the adapter.")
    return settings
