"""Compiled loops for training on small batches, where torch spends its time moving memory.

numba is slow to import, so this module is imported where it is first needed.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from semgraft.decoding import compiled_loosely

Floats = NDArray[np.floating[Any]]

_FEW_ROWS = 48


def add_few_rows(out: Tensor, rows: Tensor, matrix: Tensor) -> Tensor:
    """`out += rows @ matrix`, outside autograd. torch would first copy the matrix into blocks."""
    if len(rows) > _FEW_ROWS:
        return out.addmm_(rows, matrix)
    left, right = rows.numpy(), matrix.detach().numpy()
    if matrix.is_contiguous():
        add_product(left, right, out.numpy())
    else:
        add_transposed_product(left, right.T, out.numpy())
    return out


@compiled_loosely
def add_product(left: Floats, right: Floats, out: Floats) -> None:
    """`out += left @ right`, where the rows of `right` are a multiple of four."""
    for k in range(0, len(right), 4):
        first, second, third, fourth = right[k], right[k + 1], right[k + 2], right[k + 3]
        for row in range(len(left)):
            a, b, c, d = left[row, k], left[row, k + 1], left[row, k + 2], left[row, k + 3]
            sums = out[row]
            for n in range(len(sums)):
                sums[n] += a * first[n] + b * second[n] + c * third[n] + d * fourth[n]


@compiled_loosely
def add_transposed_product(left: Floats, right: Floats, out: Floats) -> None:
    """`out += left @ right.T`, likewise. Eight sums at a time stay in registers."""
    for n in range(0, len(right), 4):
        for upper in range(0, len(left), 2):
            lower = min(upper + 1, len(left) - 1)
            a, b, c, d = out[upper, n], out[upper, n + 1], out[upper, n + 2], out[upper, n + 3]
            e, f, g, h = out[lower, n], out[lower, n + 1], out[lower, n + 2], out[lower, n + 3]
            for k in range(left.shape[1]):
                x, y = left[upper, k], left[lower, k]
                p, q, r, s = right[n, k], right[n + 1, k], right[n + 2, k], right[n + 3, k]
                a, b, c, d = a + x * p, b + x * q, c + x * r, d + x * s
                e, f, g, h = e + y * p, f + y * q, g + y * r, h + y * s
            out[upper, n], out[upper, n + 1], out[upper, n + 2], out[upper, n + 3] = a, b, c, d
            out[lower, n], out[lower, n + 1], out[lower, n + 2], out[lower, n + 3] = e, f, g, h


@compiled_loosely
def adadelta(
    weights: Floats, gradient: Floats, squares: Floats, deltas: Floats, constants: Floats
) -> None:
    """One step on flat arrays. The `constants` are in their precision, so that it is kept."""
    rate, decay, rho, rest, eps = constants
    for at in range(len(weights)):
        step = gradient[at] + decay * weights[at]
        square = rho * squares[at] + rest * step * step
        step *= np.sqrt((deltas[at] + eps) / (square + eps))
        squares[at], deltas[at] = square, rho * deltas[at] + rest * step * step
        weights[at] -= rate * step
