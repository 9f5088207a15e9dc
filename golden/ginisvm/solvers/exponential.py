"""The RBF kernel's exponential in vector instructions. NumPy has those only for AVX-512."""

import math

import numpy as np
from numba import njit

from ..arrays import Floats

_LOG2_E = 1 / math.log(2)
_TAYLOR = tuple(math.log(2) ** n / math.factorial(n) for n in range(12, -1, -1))  # of 2^x
_EXPONENT_BIAS, _MANTISSA_BITS = 1023, 52
# Adding this rounds to an integer, and leaves it, biased, in the low bits of the mantissa.
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS + _EXPONENT_BIAS
_FLOOR = -700.0  # 2^-700 counts for nothing, and keeps products clear of slow subnormal numbers


@njit(cache=True, nogil=True, fastmath={"contract"})
def decay(distances: Floats, gamma: float) -> None:
    """Replace each d of a flat array by exp(−gamma·max(d, 0)), to within rounding."""
    rate = -gamma * _LOG2_E
    for i in range(len(distances)):
        power = distances[i] * rate
        power = power if power > _FLOOR else _FLOOR
        power = power if power < 0.0 else 0.0
        rounded = power + _ROUNDER
        fraction = power - (rounded - _ROUNDER)
        value = _TAYLOR[0]
        for n in range(1, len(_TAYLOR)):
            value = value * fraction + _TAYLOR[n]
        scale = np.int64(np.float64(rounded).view(np.int64) << _MANTISSA_BITS).view(np.float64)
        distances[i] = value * scale
