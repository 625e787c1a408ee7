"""Binary slices (B-SGS). A slice's *code* is an integer with a bit for each slot that is full."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from semgraft.errors import unknown_name
from semgraft.slices.relatives import SLOTS, Slice

_PARENT_BITS = ("parent", "sibling", "siblings", "grandparent", "aunt", "aunts")
BITS = (
    *_PARENT_BITS,
    *(f"{name}2" for name in _PARENT_BITS),
    *("child", "coparent", "child2", "coparent2", "continues"),
)
"""A name that ends in 2 stands for every parent or child but the first."""

_EMPTY = "none"
_DENSITY_COLUMNS = {
    "A": ("continues",),
    "P": ("parent",),
    "P+": ("parent2",),
    "O": ("grandparent", "grandparent2"),
    "S": ("sibling", "sibling2"),
    "T": ("aunt", "aunt2"),
    "C": ("child",),
    "R": ("coparent", "coparent2"),
}

Codes = NDArray[np.int32]


def codes_of(slices: Iterable[Slice]) -> Codes:
    """Each slice's code.

    Args:
        slices: As `slice_graph` gives them.

    Example:
        >>> codes_of([(), (semgraft.slices.Relative(BITS.index("sibling"), "ARG1", 1),)]).tolist()
        [0, 2]
    """
    codes = (sum({1 << relative.slot for relative in relatives}) for relatives in slices)
    return np.fromiter(codes, np.int32)


def bit_matrix(codes: ArrayLike) -> NDArray[np.int32]:
    """Binary slices, with a last dimension of 17 zeros and ones.

    Args:
        codes: Of any shape.

    Example:
        >>> bit_matrix([0, 2])[:, :3].tolist()
        [[0, 0, 0], [0, 1, 0]]
    """
    return (np.asarray(codes, np.int32)[..., None] >> np.arange(SLOTS, dtype=np.int32)) & 1


def pack(bits: ArrayLike) -> Codes:
    """The inverse of `bit_matrix`."""
    return np.asarray(np.asarray(bits, np.int32) @ (1 << np.arange(SLOTS)), np.int32)


def name_of(code: int) -> str:
    return "+".join(name for at, name in enumerate(BITS) if code >> at & 1) or _EMPTY


def parse_code(text: str) -> int:
    """Read `parent+sibling`, `none`, or 17 zeros and ones."""
    if re.fullmatch(rf"[01]{{{SLOTS}}}", digits := re.sub(r"[\s,\[\]]", "", text)):
        return int(digits[::-1], 2)
    code = 0
    for name in re.split(r"[+,\s]+", text.strip().lower()):
        if name not in (*BITS, _EMPTY):
            raise unknown_name("part of a slice", name, [*BITS, _EMPTY])
        code |= 0 if name == _EMPTY else 1 << BITS.index(name)
    return code


class Density:
    """The share of tokens that have each kind of relative: the paper's Table 1."""

    LEGEND = (
        "A continued anchor, P parent, P+ further parents, O grandparent, S sibling, T aunt, "
        "C child, R co-parent"
    )

    def __init__(self) -> None:
        self.tokens = 0
        self._masks = np.array([parse_code("+".join(bits)) for bits in _DENSITY_COLUMNS.values()])
        self._counts = np.zeros(len(self._masks))

    def add(self, slices: Sequence[Slice]) -> None:
        self._counts += (codes_of(slices)[:, None] & self._masks != 0).sum(0)
        self.tokens += len(slices)

    def shares(self) -> dict[str, float]:
        shares = (self._counts / max(self.tokens, 1)).tolist()
        return dict(zip(_DENSITY_COLUMNS, shares, strict=True))


class Quality(Struct, frozen=True):
    """How well slices match the gold ones, in percent."""

    macro_accuracy: float
    """Tokens with all 17 bits right."""
    micro_accuracy: float
    """Bits that are right."""
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, gold: Codes, found: Codes) -> Quality:
        wanted, given, shared = np.bitwise_count([gold, found, gold & found]).sum(1).tolist()
        return cls(
            macro_accuracy=100 * int((gold == found).sum()) / max(len(gold), 1),
            micro_accuracy=100 - 100 * (wanted + given - 2 * shared) / max(len(gold) * SLOTS, 1),
            precision=100 * shared / max(given, 1),
            recall=100 * shared / max(wanted, 1),
            f1=200 * shared / max(wanted + given, 1),
        )


def token_f1(gold: Codes, found: Codes) -> NDArray[np.float64]:
    """Each token's own F, in percent. Two empty slices agree fully."""
    sizes = np.bitwise_count(gold) + np.bitwise_count(found)
    return np.where(sizes, 200.0 * np.bitwise_count(gold & found) / np.maximum(sizes, 1), 100.0)
