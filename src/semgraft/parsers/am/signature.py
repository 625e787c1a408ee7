"""The algebra's rules for a set of types, as the arrays that compiled decoders read.

A tree is well typed if each head's arguments fill a set of its sources that can go first, and each
dependent ends with the type that its operation asks for. So the order of evaluation drops out.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.algebra import Operation, Type
from semgraft.algebra.trees import IGNORE, ROOT
from semgraft.decoding.forest import Ints as Ints

MAX_SOURCES = 7
"""The chart has a row for each subset of a type's sources."""
IGNORED, ROOTED = 0, 1
"""The numbers of `IGNORE` and `ROOT`, both as operations and as links."""

Floats = NDArray[np.float32]


class Scores(NamedTuple):
    """What is ruled out has minus infinity."""

    types: Floats
    """`[words, types]`: each word's best constant of each type."""
    arcs: Floats
    """`[dependents, heads, operations]`. For `IGNORE` and `ROOT` a word is its own head."""


class Found(NamedTuple):
    score: float
    types: Ints
    heads: Ints
    operations: Ints


class Signature:
    """A *link* is an operation with the type that its dependent ends with. A *use* is a type with
    the sources that its arguments fill, which are bits in the order of `Type.sources`."""

    def __init__(self, types: Sequence[Type], operations: Sequence[Operation]) -> None:
        self.operations = [IGNORE, ROOT, *operations]
        applied = {each.source for each in operations if each.kind == "APP"}
        uses = [
            (number, bits, filled, left)
            for number, own in enumerate(types)
            for bits in range(1 << len(own.sources))
            for filled in [{name for at, name in enumerate(own.sources) if bits >> at & 1}]
            if filled <= applied and (left := own.without(filled)) is not None
        ]
        endings = sorted({Type(), *(left for *_, left in uses)})
        links = [(ROOTED, Type())] + [
            (number, ending)
            for number, operation in enumerate(operations, 2)
            for ending in endings
            if any(_fills(own, operation, ending) >= 0 for own in types)
        ]
        terms = {ending: at for at, ending in enumerate(dict.fromkeys(x for _, x in links), 1)}
        uses = [use for use in uses if use[3] in terms]

        self.link_operation = _ints([IGNORED, *(number for number, _ in links)])
        self.link_term = _ints([0, *(terms[ending] for _, ending in links)])
        self.fills = _ints(
            [[-1, *(_fills(own, self.operations[n], x) for n, x in links)] for own in types]
        )
        """`[types, links]`: the bit that the link fills, 0 if it modifies, or -1 if it cannot."""
        self.subsets = _ints([1 << len(own.sources) for own in types])
        self.use_type = _ints([-1, *(use[0] for use in uses)])
        """The first use is that of an ignored word."""
        self.use_bits = _ints([0, *(use[1] for use in uses)])
        self.use_term = _ints([0, *(terms[use[3]] for use in uses)])
        fills = self.fills[self.use_type]
        self.takes = (fills == 0) | ((fills > 0) & (fills & self.use_bits[:, None] > 0))
        self.takes[0] = False
        """`[uses, links]`: whether a dependent may join by the link."""
        applies = [source if kind == "APP" else None for kind, source in self.operations]
        sources = [set[str](), *(use[2] for use in uses)]
        self.needs = np.array([[source in filled for source in applies] for filled in sources])
        """`[uses, operations]`: whether exactly one dependent must join by the operation."""


def _fills(head: Type, operation: Operation, dependent: Type) -> int:
    kind, source = operation
    if kind == "MOD":
        return -1 if head.modify(source, dependent) is None else 0
    if kind == "APP" and source in head.sources and head.request(source) == dependent:
        return 1 << head.sources.index(source)
    return -1


def _ints(values: Sequence[object]) -> Ints:
    return np.array(values, np.int64)
