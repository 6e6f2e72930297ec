"""One epoch of SGD, compiled. numba's cache sees edits to this file alone, so all of it is here."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from model_core.arrays import Codes, Floats, Indices
from model_core.compiling import compiled

LOGISTIC, HINGE, PERCEPTRON, SOFTMAX = range(4)


def _prefetch_code(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *map(int32, (0, 3, 1))])

    return types.void(types.intp), generate


_prefetch = intrinsic(_prefetch_code)


def _epoch(
    numbers: Floats,
    term_indices: Codes,
    indptr: Indices,
    indices: Codes,
    values: Floats,
    labels: Indices,
    row_weights: Floats,
    order: Indices,
    centre: Floats,
    factor: Floats,
    units: Indices,
    loss: int,
    batch: int,
    first_rate: float,
    last_rate: float,
    l2: float,
    clock: int,
    theta: Floats,
    lag: Floats,
    mistakes: Indices,
) -> None:
    """Update `theta` over the rows in `order`, with the rate moving evenly from first to last.

    Under the perceptron's rule, `lag` gathers each change times its step number (from `clock`),
    from which the average of the weights follows, and `mistakes` counts each unit's errors.

    `indptr`, `indices` and `values` are the sparse terms, scaled but not centred; all are empty
    if there are none. Centring would move every weight at each step, so those moves are deferred.
    """
    count, dense = len(order), numbers.shape[1]
    bias = theta.shape[1] - 1
    ahead = max(2, min(12, 1024 // (dense + 1)))
    lines = min((dense + 14) // 8, 128)  # Of the cache, that a row may touch.
    row_values = np.empty(dense)
    slopes = np.empty((batch, len(units)))
    fall = (last_rate - first_rate) / count
    # The true weights are `shrink` times those stored, which makes the penalty one multiplication.
    shrink = 1.0
    sparse = len(indptr) > 0
    # The weights are those stored less `deferred` times `offset`; `overlap` is stored · offset.
    offset = centre * factor
    offset[:dense] = 0
    offset_square = np.sum(offset * offset)
    deferred, deferred_lag = np.zeros(len(units)), np.zeros(len(units))
    overlap, row_overlaps = np.zeros(len(units)), np.zeros(batch)
    for unit in range(len(units)):
        for term in range(bias):
            overlap[unit] += theta[unit, term] * offset[term]
    for begin in range(0, count, batch):
        size = min(batch, count - begin)
        moved = False
        for place in range(size):
            if begin + place + ahead < count:
                coming = order[np.uintp(begin + place + ahead)]
                for line in range(lines):
                    _prefetch(np.intp(numbers.ctypes.data) + 8 * dense * coming + 64 * line)
                _prefetch(np.intp(labels.ctypes.data) + 8 * coming)
            # Unsigned, an index needs no check for counting from the end.
            row = np.uintp(order[np.uintp(begin + place)])
            label, score, top = labels[row], 0.0, -1e308
            # The first unit's sum shares the loop that waits for the row to arrive.
            for term in range(dense):
                row_values[term] = value = (numbers[row, term] - centre[term]) * factor[term]
                score += theta[0, term] * value
            for unit in range(len(units)):
                if unit:
                    score = 0.0
                    for term in range(dense):
                        score += theta[unit, term] * row_values[term]
                for column in range(term_indices.shape[1]):
                    score += theta[unit, term_indices[row, column]]
                if sparse:
                    row_overlap = 0.0
                    for entry in range(indptr[row], indptr[row + np.uintp(1)]):
                        score += theta[unit, indices[entry]] * values[entry]
                        row_overlap += offset[indices[entry]] * values[entry]
                    score += deferred[unit] * (offset_square - row_overlap) - overlap[unit]
                    row_overlaps[place] = row_overlap
                score = score * shrink + theta[unit, bias]
                sign = 1.0 if label == units[unit] else -1.0
                if loss == SOFTMAX:
                    slope, top = score, max(top, score)
                elif loss == LOGISTIC:
                    slope = -sign / (1 + math.exp(min(sign * score, 700.0)))
                elif loss == HINGE:
                    slope = -sign if sign * score < 1 else 0.0
                else:
                    slope = -sign if sign * score <= 0 else 0.0
                slopes[place, unit] = slope
                moved |= slope != 0
            if loss == SOFTMAX:
                moved, total = True, 0.0
                for unit in range(len(units)):
                    slopes[place, unit] = math.exp(slopes[place, unit] - top)
                    total += slopes[place, unit]
                for unit in range(len(units)):
                    slopes[place, unit] /= total
                slopes[place, label] -= 1

        rate = first_rate + fall * begin
        shrink *= max(1 - rate * l2, 0.0)
        if shrink < 1e-9:
            for unit in range(len(units)):
                for term in range(bias):
                    theta[unit, term] *= shrink
                deferred[unit] *= shrink
                overlap[unit] *= shrink
            shrink = 1.0
        for place in range(size if moved else 0):
            row = np.uintp(order[np.uintp(begin + place)])
            if size > 1:
                for term in range(dense):
                    row_values[term] = (numbers[row, term] - centre[term]) * factor[term]
            pace = -rate / size * (row_weights[row] if len(row_weights) else 1.0)
            for unit in range(len(units)):
                if slopes[place, unit] == 0:
                    continue
                step = pace * slopes[place, unit]
                stored = step / shrink
                for term in range(dense):
                    theta[unit, term] += stored * row_values[term]
                for column in range(term_indices.shape[1]):
                    theta[unit, term_indices[row, column]] += stored
                if sparse:
                    for entry in range(indptr[row], indptr[row + np.uintp(1)]):
                        theta[unit, indices[entry]] += stored * values[entry]
                    deferred[unit] += stored
                    overlap[unit] += stored * row_overlaps[place]
                theta[unit, bias] += step
                if loss == PERCEPTRON:
                    mistakes[unit] += 1
                    step *= clock + begin
                    for term in range(dense):
                        lag[unit, term] += step * row_values[term]
                    for column in range(term_indices.shape[1]):
                        lag[unit, term_indices[row, column]] += step
                    if sparse:
                        for entry in range(indptr[row], indptr[row + np.uintp(1)]):
                            lag[unit, indices[entry]] += step * values[entry]
                        deferred_lag[unit] += step
                    lag[unit, bias] += step
    for unit in range(len(units)):
        for term in range(bias):
            theta[unit, term] = (theta[unit, term] - deferred[unit] * offset[term]) * shrink
            lag[unit, term] -= deferred_lag[unit] * offset[term]


def _shuffle(order: Indices, luck: Floats) -> None:
    """Fisher and Yates's shuffle; several times as fast as NumPy's, which costs as much as SGD."""
    for last in range(len(order) - 1, 0, -1):
        other = min(int(luck[last] * (last + 1)), last)
        order[last], order[other] = order[other], order[last]


def _compile(function: Callable[..., None], *arguments: Any) -> Callable[..., None]:
    # With one signature, that takes read-only arrays too, there is one compile for an install.
    return compiled(function, types.void(*arguments))


def _given(kind: Any, dimensions: int = 1) -> Any:
    return types.Array(kind, dimensions, "C", readonly=True)


_real, _whole = types.float64, types.intp
run_epoch = _compile(
    _epoch,
    *(_given(_real, 2), _given(types.int32, 2), _given(_whole), _given(types.int32), _given(_real)),
    *(_given(_whole), _given(_real), _given(_whole)),
    *(_given(_real), _given(_real), _given(_whole), _whole, _whole, _real, _real, _real, _whole),
    *(_real[:, ::1], _real[:, ::1], _whole[::1]),
)
shuffle = _compile(_shuffle, _whole[::1], _given(_real))
