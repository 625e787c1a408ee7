"""The AM algebra: graph constants with types, joined by `APP` and `MOD`. It needs no torch."""

from semgraft.algebra.decomposition import NoTree, decompose
from semgraft.algebra.trees import (
    Constant,
    IllTyped,
    Operation,
    Step,
    Tree,
    Type,
    evaluate,
    is_well_typed,
)

__all__ = [
    "Constant",
    "IllTyped",
    "NoTree",
    "Operation",
    "Step",
    "Tree",
    "Type",
    "decompose",
    "evaluate",
    "is_well_typed",
]
