"""One epoch of SGD, compiled. numba's cache sees edits to this file alone, so all of it is here."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from model_core.arrays import Floats, Indices
from model_core.compiling import compiled

LOSSES = ("logistic", "hinge", "perceptron", "softmax")
LOGISTIC, HINGE, PERCEPTRON, SOFTMAX = range(len(LOSSES))


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *map(int32, (0, 3, 1))])

    return types.void(types.intp), generate


def _epoch(
    rows: Any, method: Any, order: Indices, rates: Floats, clock: int, theta: Floats, errors: Any
) -> None:
    """Update `theta` over the rows in `order`, with the rate moving evenly between two `rates`.

    Under the perceptron's rule, `errors` counts each unit's, and a second row of `theta` for each
    unit gathers each change times its step number (from `clock`), which gives the average weights.

    `indptr`, `indices` and `values` are the sparse terms, scaled but not centred; all are empty
    if there are none. Centring would move every weight at each step, so those moves are deferred.
    """
    numbers, term_indices, indptr, indices, values, labels, row_weights = rows
    centre, factor, units, loss, batch, l2 = method
    count, dense = len(order), numbers.shape[1]
    bias = theta.shape[1] - 1
    ahead = max(2, min(12, 1024 // (dense + 1)))
    lines = min((dense + 14) // 8, 128)  # Of the cache, that a row may touch.
    row_values = np.empty(dense)
    slopes = np.empty((batch, len(units)))
    first_rate, fall = rates[0], (rates[1] - rates[0]) / count
    # The true weights are `shrink` times those stored, which makes the penalty one multiplication.
    shrink = 1.0
    sparse = len(indptr) > 0
    # The weights are those stored less `deferred` times `offset`; `overlap` is stored · offset.
    offset = centre * factor
    offset[:dense] = 0
    offset_square = np.sum(offset * offset)
    deferred, overlap, row_overlaps = np.zeros(len(theta)), np.zeros(len(theta)), np.zeros(batch)
    for unit in range(len(units)):
        for term in range(bias):
            overlap[unit] += theta[unit, term] * offset[term]

    def add_row(unit: int, row: Any, place: int, stored: float, step: float) -> None:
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
                if slopes[place, unit] != 0:
                    step = pace * slopes[place, unit]
                    add_row(unit, row, place, step / shrink, step)
                    if loss == PERCEPTRON:
                        errors[unit] += 1
                        step *= clock + begin
                        add_row(len(units) + unit, row, place, step, step)
    for unit in range(len(theta)):
        for term in range(bias):
            theta[unit, term] = (theta[unit, term] - deferred[unit] * offset[term]) * shrink


def _shuffle(order: Indices, draws: Floats) -> None:
    """Fisher and Yates's shuffle; several times as fast as NumPy's, which costs as much as SGD."""
    for last in range(len(order) - 1, 0, -1):
        other = min(int(draws[last] * (last + 1)), last)
        order[last], order[other] = order[other], order[last]


# With one signature, that takes read-only arrays too, there is one compile for an install.
_F8, _I8, _I4 = (f"Array({kind}, 1, 'C', True)" for kind in ("f8", "intp", "i4"))
_ROWS = f"Array(f8, 2, 'C', True), Array(i4, 2, 'C', True), {_I8}, {_I4}, {_F8}, {_I8}, {_F8}"
_FIXED = f"Tuple(({_ROWS})), Tuple(({_F8}, {_F8}, {_I8}, intp, intp, f8))"
run_epoch = compiled(_epoch, f"void({_FIXED}, {_I8}, {_F8}, intp, f8[:, ::1], intp[::1])")
shuffle = compiled(_shuffle, f"void(intp[::1], {_F8})")
