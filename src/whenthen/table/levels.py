"""A variable's values as a sensor tells them apart. 80 and 80.0000001, which interpolation and
single precision make of one reading, are one level, and no cut falls between them."""

import math
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Floats

_DIGITS = 5  # A 16-bit sensor resolves fewer decimal digits of its range.
_FEWEST_DECIMALS = 3  # One wild value widens the range, but makes no dust of the others.
_MOAT = 0.2  # Dust lies within this share of a last digit; real values fill the rest of it too.
_SINGLE = 1e-6  # The relative error that single precision gathers in a few operations.


class Level(NamedTuple):
    """The places `first` to `end` (not included) among the sorted values, and bounds that hold
    both those values and the number that they stand for."""

    first: int
    end: int
    low: float
    high: float


class Levels:
    """Sorted values without NaN.

    >>> Levels(np.array([0, 79.9999999, 80, 80.0000001, 100])).at(2)[:2]
    (1, 4)
    """

    def __init__(self, values: Floats) -> None:
        ordered = np.sort(values)
        self.ordered = ordered[: np.searchsorted(ordered, np.nan)]
        span = float(self.ordered[-1]) - float(self.ordered[0]) if len(self) else 0
        scale = math.floor(math.log10(span)) if 0 < span < math.inf else 0
        self._decimals = max(_DIGITS - scale, _FEWEST_DECIMALS)

    def __len__(self) -> int:
        return len(self.ordered)

    def at(self, place: int) -> Level:
        """The level of the value at a place."""
        value = float(self.ordered[place])
        meant, digit = round(value, self._decimals), 10.0**-self._decimals
        first, end = self._places(meant - digit / 2, meant + digit / 2)
        if first <= place < end:
            low, high = float(self.ordered[first]), float(self.ordered[end - 1])
            dust, exact = max(meant - low, high - meant), self._places(meant, meant)
            alike = exact[0] < exact[1] or dust <= _SINGLE * abs(meant)
            if low < high and alike and dust <= _MOAT * digit:
                return Level(
                    first, end, math.nextafter(min(low, meant), -math.inf), max(high, meant)
                )
        return Level(*self._places(value, value), value, value)

    def _places(self, low: float, high: float) -> tuple[int, int]:
        return int(self.ordered.searchsorted(low)), int(self.ordered.searchsorted(high, "right"))
