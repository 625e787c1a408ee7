"""Roles that stand for more than one plain edge. The grammar treats them like any other."""

from __future__ import annotations

import re

_RUNS_ON = "…"
_THROUGH = re.compile(r"(.+)\((.+)\)→(.+)")
NUMBERED = re.compile(r"(\D+)(\d+)")


def counting(first: str, rightwards: bool) -> str:
    """The role of all of `op1`, `op2` and so on, which are numbered in the order of the text."""
    return first + _RUNS_ON if rightwards else _RUNS_ON + first


def is_counting(role: str) -> bool:
    return _RUNS_ON in role


def counts_leftwards(role: str) -> bool:
    return role.startswith(_RUNS_ON)


def stem(role: str) -> str:
    return role.strip(_RUNS_ON).rstrip("0123456789")


def count_out(role: str, fillers: int) -> list[str]:
    """The numbered roles of this many fillers, from left to right."""
    found = NUMBERED.fullmatch(role.strip(_RUNS_ON))
    assert found is not None
    roles = [f"{found[1]}{int(found[2]) + at}" for at in range(fillers)]
    return roles[::-1] if counts_leftwards(role) else roles


def through(label: str, head_role: str, role: str) -> str:
    """The role of a phrase that fills `role` of a wordless node, whose `head_role` is the head."""
    return f"{label}({head_role})→{role}"


def split_through(role: str) -> tuple[str, str, str] | None:
    """The inverse of `through`, or None for any other role."""
    found = _THROUGH.fullmatch(role) if "→" in role else None
    return (found[1], found[2], found[3]) if found else None
