"""The arguments that the English Resource Grammar's semantic interface gives each predicate."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec

ARGUMENT = re.compile(r"(\[ )?(ARG\d?) (\w)")
"""Whether it is optional, its role and its sort."""

_TABLES = Path(__file__).parent.parent / "models" / "en-mrs" / "tables.json"


class _Tables(msgspec.Struct):
    interface: dict[str, str]


@cache
def synopses(written: str) -> list[list[tuple[str, str, str]]]:
    """The arguments of each in `ARG0 e, ARG1 x, [ ARG2 x | ARG0 e, …`."""
    return [*map(ARGUMENT.findall, written.split("|"))]


def unexpressed(predicate: str, arguments: Mapping[str, str]) -> dict[str, str]:
    """The obligatory roles that a predication lacks, by the synopsis that suits it best.

    Each has the sort of its variable, which needs no quantifier and is no hole.
    """
    given = {role: value[0] for role, value in arguments.items() if role.startswith("ARG")}
    options = []
    for own in synopses(_interface().get(predicate, "")):
        sorts = {role: sort for _, role, sort in own}
        lacking = {role: sort for optional, role, sort in own if not (optional or role in given)}
        unlisted = len(given.keys() - sorts)
        unlike = sum(sorts.get(r) in (("x", "i") if s == "h" else ("h",)) for r, s in given.items())
        options.append((unlisted, unlike, len(lacking), "h" in lacking.values(), lacking))
    lacking = min(options, key=lambda option: option[:4])[4]
    return {role: {"h": "u", "u": "u", "p": "p"}.get(sort, "i") for role, sort in lacking.items()}


@cache
def _interface() -> dict[str, str]:
    return msgspec.json.decode(_TABLES.read_bytes(), type=_Tables).interface
