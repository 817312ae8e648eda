"""`log` and `exp`, within one unit in the last place.

The C library takes one number at a time, and NumPy only whole columns. These series have no branches, so
several rows are done at once.
"""

import math
import sys
from decimal import Decimal
from typing import Any

import numpy as np

from barb_notebook.engine.blocks.streams import computed
from barb_notebook.engine.kernels.elementwise import SHIFTER
from barb_notebook.engine.rows.scalars import finite
from barb_notebook.runtime.compiled import block_kernel, inlined
from barb_notebook.runtime.intrinsics import bits_of, multiply_add, nulled

# The logarithm of 2 in two parts. The first is short enough that its whole multiples are exact.
_LN2 = math.floor(math.log(2) * 2**32) / 2**32
_LN2_REST = float(Decimal(2).ln() - Decimal(_LN2))
_PER_LN2 = 1 / math.log(2)
_POINT = 52  # the bits of a number below its exponent
_SHIFTER_BITS, _ONE_BITS, _LOW_BITS = np.array([SHIFTER, 1.0, math.sqrt(0.5)]).view(np.uint64)
_SHIFT, _BIAS = np.uint64(_POINT), np.uint64(1023)
_LEAST_NORMAL, _LARGEST_PLAIN_POWER = sys.float_info.min, 700.0
# The odd powers' and then the even powers', highest first. They leave out under 1e-17 of the result.
_LOG_TERMS = tuple(2 / k for k in (*range(25, 1, -4), *range(23, 1, -4)))
_EXP_TERMS = tuple(1 / math.factorial(k) for k in (*range(13, 1, -2), *range(12, 1, -2)))


def logarithm(values: Any) -> Any:
    return computed(_log, values, cost=10)


def exponential(values: Any) -> Any:
    return computed(_exp, values, cost=10)


@inlined
def _series(terms: Any, x: float) -> float:
    """Twelve terms, as two chains that do not wait on each other."""
    return multiply_add(_six_terms(terms[:6], x * x), x, _six_terms(terms[6:], x * x))


@inlined
def _six_terms(terms: Any, x: float) -> float:
    a, b, c, d, e, f = terms
    return multiply_add(
        multiply_add(multiply_add(multiply_add(multiply_add(a, x, b), x, c), x, d), x, e), x, f
    )


@block_kernel
def _log(out: np.ndarray, values: np.ndarray) -> None:
    tiny = 0
    for row in range(len(out)):
        value = values[row]
        # The value is 2**twos * (1 + f), with 1 + f as near 1 as it can be. Then log(1 + f) is 2 * atanh(s).
        bits = bits_of(value)
        exponent = (bits + (_ONE_BITS - _LOW_BITS)) >> _SHIFT
        twos = np.uint64(exponent + (_SHIFTER_BITS - _BIAS)).view(np.float64) - SHIFTER
        f = np.uint64(bits + _ONE_BITS - (exponent << _SHIFT)).view(np.float64) - 1
        s, half_square = f / (2 + f), 0.5 * f * f
        small = s * (half_square + s * s * _series(_LOG_TERMS, s * s)) + twos * _LN2_REST
        out[row] = nulled(twos * _LN2 + (f - (half_square - small)), not value > 0)
        tiny += value < _LEAST_NORMAL
    for row in range(len(out) if tiny else 0):
        if 0 < values[row] < _LEAST_NORMAL:
            out[row] = np.log(values[row])


@block_kernel
def _exp(out: np.ndarray, values: np.ndarray) -> None:
    extreme = 0
    for row in range(len(out)):
        value = values[row]
        # The value is twos * log(2) + rest.
        shifted = value * _PER_LN2 + SHIFTER
        twos = shifted - SHIFTER
        near, correction = value - twos * _LN2, twos * _LN2_REST
        rest = near - correction
        scale = np.uint64((bits_of(shifted) + _BIAS) << _SHIFT).view(np.float64)
        head = 1 + near
        tail = (1 - head + near) + (rest * rest * _series(_EXP_TERMS, rest) - correction)
        out[row] = (head + tail) * scale
        extreme += abs(value) > _LARGEST_PLAIN_POWER
    for row in range(len(out) if extreme else 0):
        if abs(values[row]) > _LARGEST_PLAIN_POWER:
            out[row] = finite(np.exp(values[row]))
