"""What earlier releases stored, as this one reads it. Nothing on disk is rewritten.

| version | differs from the next in |
|---|---|
| 1 | a grammar's slots; a checkpoint's optimisers; an adapter's base; slice rules 1 |
| 2 | the names of some settings |
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_LANGUAGE_MODELS = {"rivals": "negative_samples"}
_RENAMED_IN_3: dict[str, dict[str, str]] = {
    **dict.fromkeys(("lm", "probe", "noise"), _LANGUAGE_MODELS),
    "dear": {"distances": "distance_bias", "length_pool": "bucket_batches"},
    "llm": {"checkpoint_gradients": "gradient_checkpointing", "rate": "learning_rate"},
    "transformer": {"rate": "learning_rate"},
}

FORMER_PRESETS = {("dear", "authors"): "authors-v1"}
"""A preset that has changed keeps its first form under another name, for the runs that had it."""
FORMER_DATA = {"redwoods:train": "redwoods:train-v1"}
"""So does a named split."""


def recipe_settings(kind: str, settings: Mapping[str, Any], version: int) -> dict[str, Any]:
    """A run's settings under today's names, with those that its release took for granted."""
    names = _RENAMED_IN_3.get(kind, {}) if version < 3 else {}
    settings = {names.get(name, name): value for name, value in settings.items()}
    if "slice_width" in settings and settings.get("slice_rules") is None:
        settings["slice_rules"] = 1
    return settings


def merges(settings: Mapping[str, Any]) -> bool:
    """A stack model that was stored without the setting `merge` kept all its stacks apart."""
    return bool(settings.get("merge", False))


def grammar_rules(rules: list[list[Any]], version: int) -> list[list[Any]]:
    """In version 1 of a grammar, a phrase lacked one role at most."""

    def slot(role: str, type: str, inverse: bool, binds: str, *rest: Any) -> list[Any]:
        lacks, shares, *others = rest
        return [role, type, inverse, binds, [[lacks, shares]] if lacks else [], *others]

    for rule in rules if version == 1 else ():
        rule[3] = [each if isinstance(each, str) else slot(*each) for each in rule[3]]
    return rules


def optimiser_slot(key: str, group_sizes: Sequence[int]) -> tuple[int, str]:
    """The parameter's number and the moment's name, from a checkpoint's `GROUP/NUMBER/NAME`.

    Version 1 had an optimiser for each group, which numbered its own parameters.
    """
    group, number, name = key.split("/")
    return sum(group_sizes[: int(group)]) + int(number), name


def base_model(name: str, folder: Path) -> str:
    """An adapter of version 1 names its base as it was typed, mostly from above its own folder."""
    places = (above / name for above in (Path(), *folder.resolve().parents))
    return next((str(place) for place in places if (place / "config.json").is_file()), name)


def scored_by_earlier_method(version: int, metric: str, data: str) -> bool:
    """Whether a stored evaluation must not be averaged with new ones.

    Version 2 of an evaluation follows AMR's conventions in Smatch, scores SyntaxGym as its authors
    do, and corrects surprisal for a word's end. Reading times are fitted to that surprisal, and
    trimmed: their metric is `surprisal gain`.
    """
    changed = (
        "Smatch" in metric or "surprisal" in metric or data.startswith(("syntaxgym", "judge:"))
    )
    return version < 2 and changed
