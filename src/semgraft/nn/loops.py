"""Compiled loops for training on small batches, where torch spends its time moving memory.

In the steps of the LSTM and the Tree-LSTM, each inner loop writes one row, so that the compiler can
rule out overlaps and use vectors. Sizes must be multiples of four.

numba is slow to import, so this module is imported where it is first needed.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from semgraft.decoding import compiled_loosely
from semgraft.decoding.forest import Ints

Floats = NDArray[np.floating[Any]]

_FEW_ROWS = 48
Tables = tuple[Floats, Floats, Floats, Floats]
"""States' products as heads and as dependents, their cells, and the dropout masks."""
_WORK_ROWS = 13
# Single precision, as a plain number would make all arithmetic double.
_ONE, _TWO, _LIMIT, _SHRINK = np.float32(1), np.float32(2), np.float32(24), np.float32(1 / 32)
_C2, _C3, _C4, _C5, _C6, _C7 = 1 / np.array([2, 6, 24, 120, 720, 5040], np.float32)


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


@compiled_loosely
def _expm1(x: Any) -> Any:
    """By Taylor's series at x / 32, doubled five times. The library's does not use vectors."""
    x = (_LIMIT if x > _LIMIT else -_LIMIT if x < -_LIMIT else x) * _SHRINK
    y = x + x * x * (_C2 + x * (_C3 + x * (_C4 + x * (_C5 + x * (_C6 + x * _C7)))))
    for _ in range(5):
        y *= y + _TWO
    return y


@compiled_loosely
def _sigmoid(values: Floats, out: Floats) -> None:
    for at in range(len(values)):
        out[at] = _ONE / (_TWO + _expm1(-values[at]))


@compiled_loosely
def _tanh(values: Floats, out: Floats) -> None:
    for at in range(len(values)):
        grown = _expm1(_TWO * values[at])
        out[at] = grown / (grown + _TWO)


@compiled_loosely
def _add(out: Floats, values: Floats) -> None:
    for at in range(len(out)):
        out[at] += values[at]


@compiled_loosely
def _add_times(out: Floats, first: Floats, second: Floats) -> None:
    for at in range(len(out)):
        out[at] += first[at] * second[at]


@compiled_loosely
def _add_sigmoid_slope(out: Floats, gate: Floats, first: Floats, second: Floats) -> None:
    for at in range(len(out)):
        out[at] += gate[at] * (_ONE - gate[at]) * first[at] * second[at]


@compiled_loosely
def _add_tanh_slope(out: Floats, value: Floats, first: Floats, second: Floats) -> None:
    for at in range(len(out)):
        out[at] += (_ONE - value[at] * value[at]) * first[at] * second[at]


@compiled_loosely
def read(inputs: Floats, weight: Floats, starts: Ints, gates: Floats, states: Floats) -> None:
    """One direction of an LSTM, over tokens in order of step. `starts` bounds each step's tokens.

    The `inputs` are overwritten. `states` begins as zeros: hidden parts, cells, and their tanh.
    """
    size, hidden, cell, squashed = len(weight), states[0], states[1], states[2]
    for step in range(len(starts) - 1):
        start, end = starts[step], starts[step + 1]
        back = start - starts[step - 1] if step else 0
        if back:
            add_product(hidden[start - back : end - back], weight, inputs[start:end])
        for at in range(start, end):
            _sigmoid(inputs[at, : 3 * size], gates[at, : 3 * size])
            _tanh(inputs[at, 3 * size :], gates[at, 3 * size :])
            enter, forget, output, candidate = _quarters(gates[at])
            _add_times(cell[at], enter, candidate)
            if back:
                _add_times(cell[at], forget, cell[at - back])
            _tanh(cell[at], squashed[at])
            _add_times(hidden[at], output, squashed[at])


@compiled_loosely
def read_back(
    to_states: Floats, weight: Floats, starts: Ints, gates: Floats, states: Floats, to_gates: Floats
) -> None:
    """The gradient of `read`'s gates, from those of the hidden parts and cells in `to_states`."""
    to_hidden, to_cell, cell, squashed = to_states[0], to_states[1], states[1], states[2]
    for step in range(len(starts) - 2, -1, -1):
        start, end = starts[step], starts[step + 1]
        back = start - starts[step - 1] if step else 0
        for at in range(start, end):
            enter, forget, output, candidate = _quarters(gates[at])
            to_enter, to_forget, to_output, to_candidate = _quarters(to_gates[at])
            _add_tanh_slope(to_cell[at], squashed[at], output, to_hidden[at])
            _add_sigmoid_slope(to_enter, enter, candidate, to_cell[at])
            _add_sigmoid_slope(to_output, output, squashed[at], to_hidden[at])
            _add_tanh_slope(to_candidate, candidate, enter, to_cell[at])
            if back:
                _add_sigmoid_slope(to_forget, forget, cell[at - back], to_cell[at])
                _add_times(to_cell[at - back], forget, to_cell[at])
        if back:
            add_transposed_product(
                to_gates[start:end], weight, to_hidden[start - back : end - back]
            )


@compiled_loosely
def _quarters(row: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    size = len(row) // 4
    return row[:size], row[size : 2 * size], row[2 * size : 3 * size], row[3 * size :]


@compiled_loosely
def _compose_one(tables: Tables, pair: Ints, work: Floats) -> None:
    """Rows 0 to 4 of `work` get the gates; then the kept candidate, the cell and its tanh.

    The last five are for the gates' sums.
    """
    as_head, as_dependent, cells, keep = tables
    size, flat = cells.shape[1], work.reshape(-1)
    first, second, sums = as_head[pair[0]], as_dependent[pair[1]], flat[8 * size :]
    for at in range(len(sums)):
        sums[at] = first[at] + second[at]
    _sigmoid(sums[: 4 * size], flat[: 4 * size])
    _tanh(sums[4 * size :], work[4])
    work[5:7] = 0
    _add_times(work[5], work[4], keep[pair[4]])
    _add_times(work[6], work[0], work[5])
    _add_times(work[6], work[1], cells[pair[2]])
    _add_times(work[6], work[2], cells[pair[3]])
    _tanh(work[6], work[7])


@compiled_loosely
def compose(tables: Tables, pairs: Ints, hidden: Floats, cell: Floats) -> None:
    """Add each pair's parent to `hidden` and `cell`.

    A pair is its two rows of products, its two states, and its row of dropout masks.
    """
    work = np.empty((_WORK_ROWS, cell.shape[1]), cell.dtype)
    for at in range(len(pairs)):
        _compose_one(tables, pairs[at], work)
        _add_times(hidden[at], work[3], work[7])
        _add(cell[at], work[6])


@compiled_loosely
def compose_back(
    tables: Tables, pairs: Ints, to_parents: Floats, to_products: Floats, to_cells: Floats
) -> None:
    """From the `[2, pairs, size]` gradients of the parents' hidden parts and cells, add to those of
    the states' `[2, states, 5 * size]` products and of their cells. The parents' hidden parts take
    the place of their gradients."""
    cells, keep = tables[2], tables[3]
    size = cells.shape[1]
    work, to_gates = np.empty((_WORK_ROWS, size), cells.dtype), np.empty((6, size), cells.dtype)
    for at in range(len(pairs)):
        pair, to_hidden, to_cell = pairs[at], to_parents[0, at], to_parents[1, at]
        _compose_one(tables, pair, work)
        to_gates[:] = 0
        _add_tanh_slope(to_cell, work[7], work[3], to_hidden)
        _add_sigmoid_slope(to_gates[0], work[0], work[5], to_cell)
        _add_sigmoid_slope(to_gates[3], work[3], work[7], to_hidden)
        _add_times(to_gates[5], keep[pair[4]], to_cell)
        _add_tanh_slope(to_gates[4], work[4], work[0], to_gates[5])
        for side in range(2):
            _add_sigmoid_slope(to_gates[1 + side], work[1 + side], cells[pair[2 + side]], to_cell)
            _add_times(to_cells[pair[2 + side]], work[1 + side], to_cell)
        for side in range(2):
            _add(to_products[side, pair[2 + side]], to_gates.reshape(-1)[: 5 * size])
        to_hidden[:] = 0
        _add_times(to_hidden, work[3], work[7])
