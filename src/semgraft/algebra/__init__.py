"""The AM algebra: graph constants with types, joined by `APP` and `MOD`. It needs no torch."""

from semgraft.algebra.constants import Constant
from semgraft.algebra.decomposition import NoTree, decompose
from semgraft.algebra.trees import IllTyped, Operation, Step, Tree, evaluate, is_well_typed
from semgraft.algebra.types import Type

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
