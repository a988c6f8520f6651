"""Arithmetic that comes out as a reader's would: 1000.3 - 1000.1 is 0.2, which a bound may be."""

import numpy as np

from whenthen.arrays import Floats

DIGITS = 13  # Of a float's 15 to 17, those that a few operations leave sure.
_LEAST, _MOST = -30, 44  # Between these powers of two, each scale is an exact float.
_SCALES = np.array(
    [float(10 ** max(0, DIGITS - int(power * 0.30103))) for power in range(_LEAST, _MOST + 1)]
)


def rounded(values: Floats, sizes: Floats) -> Floats:
    """Each value to as many decimals as give its size `DIGITS` digits."""
    # The binary exponent gives the decimal one to within a digit, far faster than a logarithm.
    scale = _SCALES[np.frexp(sizes)[1].clip(_LEAST, _MOST) - _LEAST]
    return np.where(sizes < 2.0**_LEAST, values, np.rint(values * scale) / scale + 0.0)


def difference(now: Floats, before: Floats) -> Floats:
    """Its error scales with the operands, so it is rounded at their last sure digit."""
    return rounded(now - before, np.maximum(np.abs(now), np.abs(before)))


def percent_of(now: Floats, before: Floats) -> Floats:
    """The difference as a percentage of the size of `before`."""
    percent = 100 * difference(now, before) / np.abs(before)
    return rounded(percent, np.abs(percent))
