"""Arguments as Python users pass them."""

from collections.abc import Iterable
from typing import Any


def several(value: Any) -> list[Any]:
    """Any collection as a list, with one string, path or number as a list of one."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [] if value is None else [value]
    return list(value)
