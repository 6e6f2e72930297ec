"""Gradient boosting of crosses (oblivious trees) over binned operands, compiled.

`odds` holds each row's state: its odds with two classes, else its probabilities. A step multiplies
them, so that no row needs an exponential. `lanes` holds four numbers a row, which one instruction
adds to a histogram: the loss's curvature, then its residual along up to three directions.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from model_core.compiling import compiled

Array = NDArray[Any]
# Unsigned, an index needs no check for counting from the end.
index, single = np.uintp, np.float32
_ZERO, _ONE, _TINY = single(0), single(1), single(1e-12)
# The expected share of the rows that choose a cross's tests, and the most that one row's chance is.
_SAMPLED, _MOST_CHANCE = single(0.4), single(0.7)
# Gains are multiplied by a random factor from 1 to 1 + this, so that crosses differ.
_JITTER = single(1.0)


def _add_lanes_code(typing: Any, target: Any, at: Any, source: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(place: int) -> Any:
            array = context.make_array(signature.args[place])(context, builder, arguments[place])
            vectors = builder.bitcast(array.data, ir.VectorType(ir.FloatType(), 4).as_pointer())
            return builder.gep(vectors, [arguments[place + 1]])

        total = builder.fadd(builder.load(address(0), align=4), builder.load(address(2), align=4))
        builder.store(total, address(0), align=4)

    return types.void(target, types.intp, source, types.intp), generate


_add_lanes: Any = intrinsic(_add_lanes_code)
"""target[at] += source[row]"""


@compiled
def _uniform(state: Array) -> Any:
    """Knuth's MMIX linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return single(np.int64(state[0] >> np.uint64(40))) * single(2.0**-24)


@compiled
def _sample_rows(
    odds: Array, labels: Array, weights: Array, axes: Array, state: Array, lanes: Array, rows: Array
) -> int:
    """Draw rows by the size of their gradients, weighted back. Gives how many were drawn."""
    count, units, total = len(rows), odds.shape[1], _TINY
    for row in range(count):
        weight, a, b, c = weights[row], _ZERO, _ZERO, _ZERO
        if units == 1:
            p = odds[row, 0] / (_ONE + odds[row, 0])
            h, a = p * (_ONE - p), single(labels[row]) - p
        else:
            h = _ZERO
            for unit in range(units):
                p = odds[row, unit]
                a, b, c = a + p * axes[0, unit], b + p * axes[1, unit], c + p * axes[2, unit]
                h += p * p
            label, h = index(labels[row]), max(_ONE - h, _ZERO) / single(units - 1)
            a, b, c = axes[0, label] - a, axes[1, label] - b, axes[2, label] - c
        lanes[row, 0], lanes[row, 1] = h * weight, a * weight
        lanes[row, 2], lanes[row, 3] = b * weight, c * weight
        total += (h + abs(a) + abs(b) + abs(c)) * weight
    scale, drawn = _SAMPLED * single(count) / total, 0
    for row in range(count):
        size = lanes[row, 0] + abs(lanes[row, 1]) + abs(lanes[row, 2]) + abs(lanes[row, 3])
        chance = min(size * scale + _TINY, _MOST_CHANCE)
        for lane in range(4):
            lanes[index(drawn), lane] = lanes[row, lane] / chance
        rows[index(drawn)] = row
        drawn += _uniform(state) < chance
    return drawn


@compiled
def _histogram(
    bins: Array, operands: Array, starts: Array, lanes: Array, rows: Array, members: Array,
    scratch: Array, sums: Array,
) -> None:  # fmt: skip
    """Fill `sums`, lanes × bins, with each operand's running totals over these members."""
    flat = scratch.reshape(-1)
    for cell in range(4 * starts[-1]):
        flat[cell] = 0
    for member in members:
        row = index(rows[index(member)])
        for place in range(len(operands)):
            _add_lanes(scratch, starts[place] + bins[row, index(operands[place])], lanes, member)
    for place in range(len(operands)):
        h = a = b = c = _ZERO
        for at in range(index(starts[place]), index(starts[place + 1])):
            h, a = h + scratch[at, 0], a + scratch[at, 1]
            sums[0, at], sums[1, at] = h, a
            if len(sums) > 2:
                b, c = b + scratch[at, 2], c + scratch[at, 3]
                sums[2, at], sums[3, at] = b, c


@compiled
def _add_gains(sums: Array, size: int, l2: Any, gains: Array) -> None:
    """Add the second-order gain of splitting one cell after each bin."""
    all_h, all_a = sums[0, size - 1], sums[1, size - 1]
    if len(sums) == 2:
        for at in range(size):
            h, a = sums[0, at], sums[1, at]
            gains[at] += a * a / (abs(h) + l2) + (all_a - a) * (all_a - a) / (abs(all_h - h) + l2)
        return
    all_b, all_c = sums[2, size - 1], sums[3, size - 1]
    for at in range(size):
        h, a, b, c = sums[0, at], sums[1, at], sums[2, at], sums[3, at]
        below = (a * a + b * b + c * c) / (abs(h) + l2)
        a, b, c = all_a - a, all_b - b, all_c - c
        gains[at] += below + (a * a + b * b + c * c) / (abs(all_h - h) + l2)


@compiled
def _pick_test(gains: Array, starts: Array, state: Array) -> tuple[int, int, Any]:
    """The place of the operand, the last bin that answers no, and the gain."""
    best, chosen = single(-np.inf), (0, 0, _ZERO)
    for place in range(len(starts) - 1):
        top, last = single(-np.inf), 0
        for at in range(starts[place], starts[place + 1] - 1):
            if gains[index(at)] > top:
                top, last = gains[index(at)], at - starts[place]
        gain = top - gains[starts[-1] - 1]
        jittered = gain * (_ONE + _JITTER * _uniform(state))
        if jittered > best:
            best, chosen = jittered, (place, last, gain)
    return chosen


@compiled
def _partition(members: Array, rows: Array, column: Array, last: int, spare: Array) -> int:
    """Put the members that answer no first, and count them."""
    noes = yeses = 0
    for place in range(len(members)):
        member = members[place]
        yes = column[index(rows[index(member)])] > last
        members[index(noes)], spare[index(yeses)] = member, member
        noes, yeses = noes + 1 - yes, yeses + yes
    for place in range(yeses):
        members[index(noes + place)] = spare[place]
    return noes


def _newton_step(
    cells: Array, odds: Array, labels: Array, weights: Array, trained: int, rate: Any, l2: Any,
    step: Array,
) -> float:  # fmt: skip
    """Fill `step`, cells × units, from the first `trained` rows. Gives the other rows' loss."""
    (count, units), loss = odds.shape, 0.0
    slopes, curvature = np.zeros(step.shape, single), np.zeros(step.shape, single)
    for row in range(trained):
        cell, weight = cells[row], weights[row]
        if units == 1:
            p = odds[row, 0] / (_ONE + odds[row, 0])
            slopes[cell, 0] += (single(labels[row]) - p) * weight
            curvature[cell, 0] += p * (_ONE - p) * weight
            continue
        for unit in range(units):
            p = odds[row, unit]
            slopes[cell, unit] -= p * weight
            curvature[cell, unit] += p * (_ONE - p) * weight
        slopes[cell, index(labels[row])] += weight
    factors = slopes
    for cell in range(len(step)):
        for unit in range(units):
            change = rate * slopes[cell, unit] / (curvature[cell, unit] + l2)
            step[cell, unit] = change = min(max(change, -_ONE), _ONE)
            factors[cell, unit] = math.exp(change)
    if units == 1:
        for row in range(count):
            odds[row, 0] = min(max(odds[row, 0] * factors[cells[row], 0], _TINY), _ONE / _TINY)
        for row in range(trained, count):
            own = odds[row, 0] if labels[row] else _ONE
            loss -= weights[row] * math.log(own / (_ONE + odds[row, 0]))
        return loss
    for row in range(count):
        cell, total = cells[row], _ZERO
        for unit in range(units):
            total += odds[row, unit] * factors[cell, unit]
        for unit in range(units):
            odds[row, unit] = max(odds[row, unit] * factors[cell, unit] / total, _TINY)
    for row in range(trained, count):
        loss -= weights[row] * math.log(odds[row, index(labels[row])])
    return loss


newton_step = compiled(_newton_step, "f8(u1[::1],f4[:,::1],i4[::1],f4[::1],i8,f4,f4,f4[:,::1])")


def _grow(
    by_row: Array, by_operand: Array, sizes: Array, odds: Array, labels: Array, weights: Array,
    offered: Array, axes: Array, rate: Any, l2: Any, state: Array, sums: Array,
    tests: Array, steps: Array, losses: Array, won: Array,
) -> None:  # fmt: skip
    """Add a cross for each row of `offered`, which lists the operands that it may test.

    The bins are given twice: of the training rows, and of those followed by the held-out rows.
    `sums` is room for each cell's histogram. The results are `tests` (operand and last bin),
    `steps`, held-out `losses`, and each operand's gain added to `won`.
    """
    trained, depth, room = len(by_row), tests.shape[1], sums.shape[2]
    rows, members = np.empty(trained, np.int32), np.empty(trained, np.int32)
    spare, cells = np.empty(trained, np.int32), np.empty(len(odds), np.uint8)
    lanes, scratch = np.empty((trained, 4), single), np.empty((room, 4), single)
    gains, spans = np.empty(room, single), np.empty((len(sums), 2), np.intp)
    starts = np.empty(offered.shape[1] + 1, np.intp)
    for cross in range(len(tests)):
        operands, starts[0] = offered[cross], 0
        for place in range(len(operands)):
            starts[place + 1] = starts[place] + sizes[operands[place]]
        size, filled = starts[-1], np.intp(1)
        drawn = _sample_rows(odds, labels, weights, axes[cross], state, lanes, rows)
        for member in range(drawn):
            members[member] = member
        for row in range(len(cells)):
            cells[row] = 0
        spans[0, 0], spans[0, 1] = 0, drawn
        _histogram(by_row, operands, starts, lanes, rows, members[:drawn], scratch, sums[0])
        for level in range(depth):
            for at in range(size):
                gains[at] = 0
            for cell in range(filled):
                _add_gains(sums[cell], size, l2, gains)
            place, last, gain = _pick_test(gains, starts, state)
            tests[cross, level, 0], tests[cross, level, 1] = operands[place], last
            won[operands[place]] += max(gain, _ZERO)
            column, cut, bit = by_operand[operands[place]], np.uint8(last), np.uint8(1 << level)
            for row in range(len(cells)):
                cells[row] |= bit if column[row] > cut else np.uint8(0)
            for cell in range(filled if level < depth - 1 else 0):
                low, high = spans[cell, 0], spans[cell, 1]
                middle = low + _partition(members[low:high], rows, column, last, spare)
                if middle in (low, high):
                    continue
                # Only the smaller side is added up. The larger is what is left of the parent.
                if high - middle < middle - low:
                    spans[cell, 1], low = middle, middle
                else:
                    spans[cell, 0], high = middle, middle
                spans[filled, 0], spans[filled, 1] = low, high
                small, large, filled = sums[filled], sums[cell], filled + 1
                _histogram(by_row, operands, starts, lanes, rows, members[low:high], scratch, small)
                for lane in range(len(small)):
                    for at in range(size):
                        large[lane, at] -= small[lane, at]
        losses[cross] = newton_step(cells, odds, labels, weights, trained, rate, l2, steps[cross])


grow = compiled(
    _grow,
    "void(u1[:,::1],u1[:,::1],i8[::1],f4[:,::1],i4[::1],f4[::1],i8[:,::1],f4[:,:,::1],f4,f4,"
    "u8[::1],f4[:,:,::1],i8[:,:,::1],f4[:,:,::1],f8[::1],f8[::1])",
)


def _find_bins(values: Array, cuts: Array, bins: Array) -> None:
    """Count the cuts below each value, for each operand. `cuts` are padded with infinity."""
    for operand in range(len(values)):
        own, found = values[operand], bins[operand]
        for first in range(0, len(own), 2048):
            # Many comparisons at once beat a binary search, as long as the rows stay in cache.
            part, counts = own[first : first + 2048], found[first : first + 2048]
            for cut in cuts[operand]:
                for row in range(len(part) if cut < np.inf else 0):
                    counts[row] += np.uint8(part[row] > cut)


def _sum_bins(bins: Array, lanes: Array, sums: Array) -> None:
    """Add each row's lanes to its bin of each operand."""
    for operand in range(len(bins)):
        own = sums[operand]
        for row in range(len(lanes)):
            _add_lanes(own, np.intp(bins[operand, row]), lanes, row)


find_bins = compiled(_find_bins, "void(f8[:,::1],f8[:,::1],u1[:,::1])")
sum_bins = compiled(_sum_bins, "void(u1[:,::1],f4[:,::1],f4[:,:,::1])")
