"""Settings: a Struct's defaults, then a preset, then the user's overrides.

A declaration says all that is checked. Its type gives the bounds. `only_when` and `unless` say
where it applies.
"""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec

from semgraft.errors import InputError, log, unknown_name

Count = Annotated[int, msgspec.Meta(ge=1, le=10**6)]
Whole = Annotated[int, msgspec.Meta(ge=0, le=10**6)]
Width = Annotated[int, msgspec.Meta(ge=1, le=8192)]
Layers = Annotated[int, msgspec.Meta(ge=1, le=64)]
Rate = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]

Settings = TypeVar("Settings", bound=msgspec.Struct)


@dataclass(eq=False)
class _Condition:
    values: dict[str, Any]
    wanted: bool

    def obstacles(self, facts: Mapping[str, Any]) -> list[str]:
        return [
            f"{key} is {str(facts[key]).lower()}"
            for key, value in self.values.items()
            if key in facts
            and (facts[key] in (value if isinstance(value, tuple) else [value])) != self.wanted
        ]


def only_when(**values: Any) -> _Condition:
    """Annotates a setting that applies only where other settings or facts have these values.

    A tuple stands for any of its items.
    """
    return _Condition(values, wanted=True)


def unless(**values: Any) -> _Condition:
    """Annotates a setting that does not apply where another setting or fact has such a value."""
    return _Condition(values, wanted=False)


def read_presets(beside: str) -> dict[str, dict[str, Any]]:
    """The tables of the `presets.toml` beside a module's file. The first is the default."""
    return tomllib.loads(Path(beside).with_name("presets.toml").read_text("utf-8"))


def resolve(
    schema: type[Settings],
    overrides: Mapping[str, Any],
    presets: Mapping[str, Mapping[str, Any]] | None = None,
    preset: str | None = None,
    facts: Mapping[str, Any] | None = None,
) -> Settings:
    """Build checked settings, and warn of overrides that do not apply, given the `facts`.

    Overrides may be strings, as `--set` gives them.
    """
    presets = presets or {"default": {}}
    if preset is not None and preset not in presets:
        raise unknown_name("preset", preset, list(presets))
    given = _convert(schema, overrides)
    settings = schema(**_convert(schema, presets[preset or next(iter(presets))]) | given)
    warn_of_unused(settings, msgspec.structs.asdict(settings) | dict(facts or {}), given)
    return settings


def warn_of_unused(
    settings: msgspec.Struct, facts: Mapping[str, Any], given: Iterable[str] | None = None
) -> None:
    """Name the `given` settings that the facts rule out; by default, those off their default."""
    fields = {field.name: field for field in msgspec.structs.fields(settings)}
    if given is None:
        given = [name for name, f in fields.items() if getattr(settings, name) != f.default]
    for name in given:
        conditions = [mark for mark in get_args(fields[name].type) if isinstance(mark, _Condition)]
        if obstacles := [each for mark in conditions for each in mark.obstacles(facts)]:
            log.warning("the setting '%s' is not used, as %s", name, " and ".join(obstacles))


def _convert(schema: type[msgspec.Struct], values: Mapping[str, Any]) -> dict[str, Any]:
    fields = {field.name: field for field in msgspec.structs.fields(schema)}
    converted: dict[str, Any] = {}
    for key, given in values.items():
        if key not in fields:
            raise unknown_name("setting", key, list(fields))
        field = fields[key]
        try:
            converted[key] = msgspec.convert(plain(given), field.type, strict=False)
        except msgspec.ValidationError as error:
            choices = getattr(msgspec.inspect.type_info(field.type), "values", ())
            fix = f"Choose from: {', '.join(map(str, choices))}." if choices else f"{error}."
            raise InputError(f"'{given}' is no value for the setting '{key}'", fix) from None
    return converted


def plain(value: Any) -> Any:
    """A path as a string, and a NumPy scalar as Python's own."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if getattr(value, "shape", None) == () else value


def with_epochs(overrides: Mapping[str, Any] | None, epochs: int | None) -> dict[str, Any]:
    """The overrides with the value of `--epochs`, which wins over `--set epochs`."""
    values = dict(overrides or {})
    if epochs is not None:
        if str(values.get("epochs", epochs)) != str(epochs):
            log.warning("--set epochs=%s is not used, as --epochs is %s", values["epochs"], epochs)
        values["epochs"] = epochs
    return values


def parse_assignments(assignments: list[str]) -> dict[str, str]:
    """Split the `KEY=VALUE` arguments of `--set`."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value", "Write it as --set KEY=VALUE.")
        values[key.strip().replace("-", "_")] = value.strip()
    return values


def several(value: Any) -> list[Any]:
    """Any collection as a list, with one string, path or number as a list of one."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [] if value is None else [value]
    return list(value)
