"""Tree algorithms on plain arrays, and the means to compile their loops on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **options: Any) -> Function:
    import numba

    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # There is no folder that the machine code could be kept in.
        return cast(Function, numba.njit(**options)(function))


def compiled_loosely(function: Function) -> Function:
    """Sums may be reordered and division is not checked, so that loops can use vectors."""
    loose = {"contract", "reassoc"}
    return compiled(function, fastmath=loose, error_model="numpy", no_cfunc_wrapper=True)
