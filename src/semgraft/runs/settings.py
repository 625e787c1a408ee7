"""Settings: a Struct's defaults, then a preset, then the user's overrides."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from semgraft.errors import InputError, unknown_name

Count = Annotated[int, msgspec.Meta(ge=1)]
Rate = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]

Settings = TypeVar("Settings", bound=msgspec.Struct)


def read_presets(beside: str) -> dict[str, dict[str, Any]]:
    """The tables of the `presets.toml` beside a module's file. The first is the default."""
    return tomllib.loads(Path(beside).with_name("presets.toml").read_text("utf-8"))


def resolve(
    schema: type[Settings],
    overrides: Mapping[str, Any],
    presets: Mapping[str, Mapping[str, Any]] | None = None,
    preset: str | None = None,
) -> Settings:
    """Build checked settings. Overrides may be strings, as `--set` gives them."""
    presets = presets or {"default": {}}
    if preset is not None and preset not in presets:
        raise unknown_name("preset", preset, list(presets))
    values = {**presets[preset or next(iter(presets))], **overrides}
    types = {field.name: field.type for field in msgspec.structs.fields(schema)}
    for key, value in values.items():
        if key not in types:
            raise unknown_name("setting", key, list(types))
        try:
            values[key] = msgspec.convert(value, types[key], strict=False)
        except msgspec.ValidationError as error:
            choices = getattr(msgspec.inspect.type_info(types[key]), "values", ())
            fix = f"Choose from: {', '.join(map(str, choices))}." if choices else f"{error}."
            raise InputError(f"'{value}' is no value for the setting '{key}'", fix) from None
    return schema(**values)


def parse_assignments(assignments: list[str]) -> dict[str, str]:
    """Split the `KEY=VALUE` arguments of `--set`."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value", "Write it as --set KEY=VALUE.")
        values[key.strip().replace("-", "_")] = value.strip()
    return values
