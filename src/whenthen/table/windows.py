"""Looking back from each row, for signals and timings. No cost grows with a window's length."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Floats, Integers
from whenthen.errors import WhenThenError, unknown
from whenthen.rules.chains import Figure
from whenthen.rules.durations import Duration
from whenthen.table.axis import TimeAxis

_ROLLING = {"least": "min", "greatest": "max", "spread": "std"}
JITTER = 0.25  # Of a step: how far a row may be from its due time without hinting at a lost one.
BIN_BITS = 36  # Whole numbers of this size sum within 64 bits over the most rows that are read.
BIN_EDGE = 14  # With an edge at 2**14, two bins hold all the digits of most readings.


@dataclass(frozen=True, eq=False)
class Windows:
    """A table's rows as `rules.chains.Past` describes them."""

    frame: pl.DataFrame
    axis: TimeAxis

    def column(self, name: str) -> pl.Series:
        if name in self.frame:
            return self.frame[name]
        error = unknown("column", name, self.frame.columns)
        if any(name.startswith(f"{known} ") for known in self.frame.columns):
            raise WhenThenError(
                f"{error} A signal is written like 'x mean over 1h' (or total, least, greatest, "
                "spread, change) or 'x minus y'."
            )
        raise error

    def cycle_seconds(self, cycle: str) -> Floats:
        return self.axis.cycle_seconds(cycle)

    def whole_steps(self, span: Duration) -> Duration:
        return Duration(Fraction(self._steps(span)), in_steps=True)

    def earlier(self, values: Floats, span: Duration) -> Floats:
        steps = self._steps(span)
        if self.axis.regular:
            kept = max(0, len(values) - steps)
            return np.concatenate([np.full(len(values) - kept, np.nan), values[:kept]])
        rows = self.axis.partners(-steps)
        return np.where(rows >= 0, values[rows], np.nan)

    def window(self, values: Floats, figure: Figure, span: Duration) -> Floats:
        length = self._length(span)
        rows = -(-length // self.axis.step)
        if rows > 2 * len(values):
            return np.full(len(values), np.nan)
        half = (rows + 1) // 2
        if figure in ("total", "mean"):
            firsts, present = self._firsts(span), ~np.isnan(values)
            counts = _running(present, firsts)
            totals = _totals(np.where(present, values, 0), firsts)
            totals[counts < half] = np.nan
            return totals if figure == "total" else totals / counts.clip(1)
        cells = pl.lit(pl.Series(values, nan_to_null=True))
        rolling = f"rolling_{_ROLLING.get(figure, figure)}"
        if self.axis.regular:
            figures = getattr(cells, rolling)(rows, min_samples=half)
        else:
            ticks = pl.lit(pl.Series(self.axis.ticks).set_sorted())
            figures = getattr(cells, f"{rolling}_by")(ticks, f"{length}i", min_samples=half)
        return pl.select(figures).to_series().to_numpy()

    def any_within(self, marked: Flags, span: Duration) -> Flags:
        latest = np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))
        return np.asarray(latest >= self._firsts(span))

    def unbroken(self, span: Duration) -> Flags:
        axis = self.axis
        resumed = np.maximum.accumulate(np.where(axis.follows, 0, np.arange(len(axis))))
        # The window must not reach the row that would have come before the log resumed.
        elapsed = axis.ticks - axis.ticks[resumed]
        whole = elapsed + (1 + JITTER) * axis.step >= self._length(span)
        return np.asarray(whole & (resumed <= self._firsts(span)))

    def _steps(self, span: Duration) -> int:
        return max(1, span.steps(self.axis.step_seconds, trading=self.axis.kind == "trading"))

    def _length(self, span: Duration) -> int:
        """A span in the axis's ticks: exact on a clock, and whole steps otherwise."""
        axis = self.axis
        steps = span.exact_steps(axis.step_seconds) if axis.kind == "clock" else self._steps(span)
        return min(max(1, math.ceil(steps * axis.step)), 2**61)

    def _firsts(self, span: Duration) -> Integers:
        """The first row of each row's window."""
        axis, length = self.axis, self._length(span)
        if axis.regular:
            return (np.arange(len(axis)) - (length - 1) // axis.step).clip(0)
        return np.searchsorted(axis.ticks, axis.ticks - length, side="right")


def _running(numbers: Integers | Flags, firsts: Integers) -> Integers:
    """For each row, the sum from its first row to itself."""
    sums = np.zeros(len(numbers) + 1, np.int64)
    np.cumsum(numbers, out=sums[1:])
    return sums[1:] - sums[firsts]


def _totals(values: Floats, firsts: Integers) -> Floats:
    """The same for floats, with no trace of the rows before the window.

    A running float sum's last digits depend on where it began, and a stream begins anywhere. So
    each value is split over fixed bins of binary digits, and each bin is summed as integers: the
    idea of Demmel and Nguyen's reproducible summation.
    """
    totals = np.zeros(len(values))
    while largest := np.abs(values).max(initial=0):
        top = math.frexp(largest)[1] - 1
        unit = math.ldexp(1, max(top - (top - BIN_EDGE) % BIN_BITS, -1074))
        digits = (values / unit).astype(np.int64)
        values = values - digits * unit
        totals += _running(digits, firsts) * unit
    return totals
